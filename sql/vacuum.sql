SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA va;
SET search_path = va;
CREATE TABLE p (k int, v int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE t PARTITION OF p FOR VALUES FROM (0) TO (1000) SERVER hbase OPTIONS (rowkey 'k');
CREATE TABLE heap PARTITION OF p FOR VALUES FROM (1000) TO (2000) WITH (autovacuum_enabled = false);
ALTER TABLE t_store SET (autovacuum_enabled = false);
CREATE VIEW store AS SELECT relfrozenxid::text::bigint AS frozen, relfilenode FROM pg_class WHERE oid = 't_store'::regclass;
CREATE VIEW analyzed AS
SELECT tablename, string_agg(attname, ', ' ORDER BY attname) FROM pg_stats WHERE schemaname = 'va' GROUP BY 1 ORDER BY 1;
INSERT INTO p SELECT i, i % 10 FROM generate_series(0, 1499) i;

-- VACUUM goes to the store, without a warning
SELECT frozen FROM store \gset
VACUUM FREEZE t;
SELECT frozen > :frozen AS advanced FROM store;
TABLE analyzed;

-- ANALYZE goes to the table
VACUUM (ANALYZE) t (v);
TABLE analyzed;
SELECT reltuples FROM pg_class WHERE oid = 't'::regclass;

-- Both reach partitions
INSERT INTO p VALUES (1999, 0);
SELECT frozen FROM store \gset
VACUUM (FREEZE, ANALYZE) p;
SELECT frozen > :frozen AS advanced FROM store;
TABLE analyzed;

SELECT relfilenode FROM store \gset
VACUUM FULL t, heap;
SELECT relfilenode <> :relfilenode AS rewritten FROM store;
SELECT count(*), sum(v) FROM t;

-- A database-wide ANALYZE includes our tables
CREATE FOREIGN TABLE u (k int PRIMARY KEY) SERVER hbase;
INSERT INTO u VALUES (1), (2);
ANALYZE;
SELECT reltuples FROM pg_class WHERE oid = 'u'::regclass;
INSERT INTO u VALUES (3);
VACUUM ANALYZE;
SELECT reltuples FROM pg_class WHERE oid = 'u'::regclass;

-- PostgreSQL's own checks still apply
VACUUM t (v);
VACUUM t, missing;
BEGIN;
ANALYZE;
VACUUM ANALYZE t;
ROLLBACK;

RESET search_path;
DROP SCHEMA va CASCADE;
