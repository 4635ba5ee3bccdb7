-- hbase.flush, compact, major_compact and regions; vacuuming and moving a store.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA maintenance_test;
SET search_path = maintenance_test;

CREATE FOREIGN TABLE t (k int, v int, note text OPTIONS (family 'extra'))
    SERVER hbase OPTIONS (rowkey 'k', splits '{100,200}', auto_maintenance 'false');
CREATE TABLE twin (k int PRIMARY KEY, v int, note text);
CREATE VIEW differences AS
    SELECT count(*) FROM ((TABLE t EXCEPT ALL TABLE twin) UNION ALL (TABLE twin EXCEPT ALL TABLE t)) d;
CREATE VIEW regions AS
    SELECT start_key_text, store_files, store_bytes > 0 AS on_disk, memstore_bytes > 0 AS in_memory
    FROM hbase.regions('t');
CREATE PROCEDURE on_both(command text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(command, 't');
    EXECUTE format(command, 'twin');
END $$;

-- A table that was never written to
SELECT hbase.flush('t'), hbase.compact('t'), hbase.major_compact('t');
VACUUM (ANALYZE) t_store;
VACUUM FULL t_store;
SELECT start_key, end_key, start_key_text, end_key_text, store_files, store_bytes, memstore_bytes
    FROM hbase.regions('t');
SELECT count(DISTINCT region_id) FROM hbase.regions('t');

-- Flush moves rows from memory to files
CALL on_both($$INSERT INTO %I SELECT i, i, 'n' || i FROM generate_series(95, 104) i$$);
TABLE regions;
SELECT hbase.flush('t');
TABLE regions;
TABLE differences;

-- Compaction merges them
DO $$
BEGIN
    FOR i IN 1..4 LOOP
        CALL on_both($q$UPDATE %I SET v = v + 1, note = note || '+' WHERE k < 100$q$);
        PERFORM hbase.flush('t');
    END LOOP;
END $$;
SELECT sum(store_files) AS files FROM regions \gset
SELECT hbase.compact('t', 'extra');
SELECT sum(store_files) < :files AS fewer FROM regions;
CALL on_both('DELETE FROM %I WHERE k >= 100');
SELECT hbase.flush('t');
SELECT hbase.major_compact(tbl => 't', family => NULL);
TABLE regions;
TABLE differences;

-- Flushing a transaction's rows does not commit them
BEGIN;
INSERT INTO t VALUES (250, 1, 'undone');
SELECT hbase.flush('t'), hbase.major_compact('t');
SELECT note FROM t WHERE k = 250;
ROLLBACK;
TABLE differences;

-- Reads and writes are counted by region
SELECT reads, writes FROM hbase.regions('t') WHERE end_key IS NULL \gset
CALL on_both($$INSERT INTO %I VALUES (300, 1, 'counted')$$);
SELECT v FROM t WHERE k = 300;
SELECT reads > :reads AS read, writes > :writes AS written FROM hbase.regions('t') WHERE end_key IS NULL;

-- Bad arguments
SELECT hbase.flush(NULL) IS NULL AS flush, hbase.compact(NULL) IS NULL AS compact,
       (SELECT count(*) FROM hbase.regions(NULL));
SELECT hbase.flush(0);
SELECT hbase.flush('twin');
SELECT hbase.compact('twin_pkey');
SELECT hbase.regions('t_store');
SELECT hbase.compact('t', 'nope');
SELECT hbase.major_compact('t', 'EXTRA');
SET default_transaction_read_only = on;
SELECT hbase.flush('t');
SELECT hbase.compact('t');
SELECT hbase.major_compact('t');
SELECT count(*) FROM hbase.regions('t');
RESET default_transaction_read_only;

-- A partitioned table stands for its hbase partitions
CREATE TABLE parent (k int NOT NULL, v int) PARTITION BY RANGE (k);
SELECT hbase.flush('parent');
CREATE TABLE plain PARTITION OF parent FOR VALUES FROM (0) TO (10);
CREATE FOREIGN TABLE near PARTITION OF parent FOR VALUES FROM (10) TO (20)
    SERVER hbase OPTIONS (rowkey 'k', auto_maintenance 'false');
CREATE TABLE middle PARTITION OF parent FOR VALUES FROM (20) TO (30) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE far PARTITION OF middle DEFAULT
    SERVER hbase OPTIONS (rowkey 'k', auto_maintenance 'false');
INSERT INTO parent VALUES (5, 1), (15, 2), (25, 3);
SELECT hbase.flush('parent'), hbase.major_compact('parent', 'cf');
SELECT p, store_files, memstore_bytes FROM unnest('{near,far}'::regclass[]) p, hbase.regions(p);
SELECT * FROM parent ORDER BY k;
SELECT hbase.compact('parent', 'extra');
SELECT hbase.regions('parent');

-- Maintenance is for the owner; regions are for those who may read keys
CREATE ROLE regress_maintainer;
GRANT USAGE ON SCHEMA maintenance_test TO regress_maintainer;
GRANT INSERT, UPDATE, DELETE, TRUNCATE, SELECT (v, note) ON t TO regress_maintainer;
ALTER TABLE middle OWNER TO regress_maintainer;
ALTER FOREIGN TABLE near OWNER TO regress_maintainer;
SET ROLE regress_maintainer;
SELECT hbase.flush('t');
SELECT hbase.compact('t');
SELECT hbase.major_compact('t');
SELECT hbase.flush('parent');
SELECT hbase.flush('middle');
SELECT hbase.flush('near');
SELECT count(*) FROM hbase.regions('t');
RESET ROLE;
GRANT SELECT (k) ON t TO regress_maintainer;
SET ROLE regress_maintainer;
SELECT count(*) FROM hbase.regions('t');
RESET ROLE;

-- VACUUM flushes, counts rows and advances relfrozenxid; ANALYZE keeps the count
CREATE VIEW store AS SELECT * FROM pg_class WHERE oid = 't_store'::regclass;
SELECT relfrozenxid AS frozen FROM store \gset
CALL on_both($$INSERT INTO %I SELECT i, i, md5(i::text) FROM generate_series(1000, 20993) i$$);
VACUUM t_store;
SELECT age(relfrozenxid) < age(:'frozen'::xid) AS advanced, relminmxid, reltoastrelid,
       reltuples BETWEEN 20000 AND 20100 AS counted, relpages = pg_relation_size(oid) / 8192 AS sized
    FROM store;
SELECT sum(memstore_bytes), pg_stat_get_vacuum_count('t_store'::regclass) FROM hbase.regions('t');
ANALYZE t_store;
SELECT reltuples BETWEEN 20000 AND 20100 AS counted FROM store;
SELECT count(*) FROM pg_statistic WHERE starelid = 't_store'::regclass;

-- Another tablespace, with rows in files and in memory
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_maintenance LOCATION '';
CALL on_both('UPDATE %I SET v = -v WHERE k < 1010');
BEGIN;
ALTER TABLE t_store SET TABLESPACE regress_maintenance;
DELETE FROM t WHERE k < 1005;
ROLLBACK;
TABLE differences;
ALTER TABLE t_store SET TABLESPACE regress_maintenance;
CALL on_both('DELETE FROM %I WHERE k < 1005');
SELECT reltablespace <> 0 AS moved FROM store;
TABLE differences;

-- VACUUM FULL gives space back, and keeps the regions
SELECT pg_relation_size('t_store') AS size \gset
CALL on_both('DELETE FROM %I WHERE k > 2000');
VACUUM (TRUNCATE false) t_store;
SELECT pg_relation_size('t_store') >= :size AS kept;
VACUUM FULL t_store;
SELECT pg_relation_size(oid) < :size AS smaller, reltuples, relminmxid FROM store;
TABLE regions;
TABLE differences;

-- Plain VACUUM gives back a free tail
CALL on_both($$INSERT INTO %I SELECT i, i, md5(i::text) FROM generate_series(3000, 22999) i$$);
SELECT hbase.flush('t');
SELECT pg_relation_size('t_store') AS size \gset
CALL on_both('DELETE FROM %I');
VACUUM t_store;
SELECT pg_relation_size(oid) < :size AS smaller, reltuples FROM store;
TABLE differences;

-- A table that is new in this transaction is truncated in place
BEGIN;
CREATE FOREIGN TABLE fresh (k int) SERVER hbase OPTIONS (rowkey 'k');
INSERT INTO fresh VALUES (1), (2);
TRUNCATE fresh_store;
INSERT INTO fresh VALUES (2);
COMMIT;
TABLE fresh;

DROP SCHEMA maintenance_test CASCADE;
DROP TABLESPACE regress_maintenance;
DROP ROLE regress_maintainer;
