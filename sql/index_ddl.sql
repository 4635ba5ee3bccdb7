-- Creating, changing and dropping secondary indexes.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA index_ddl;
SET search_path = index_ddl;
CREATE FOREIGN TABLE t (k int PRIMARY KEY, a int, b varchar(9) COLLATE "C", j json,
                        rest jsonb OPTIONS (qualifier '*')) SERVER hbase;
RESET client_min_messages;
\pset format unaligned
\pset tuples_only on
INSERT INTO t SELECT i, i % 3, 'b' || i FROM generate_series(1, 4) i;
CREATE VIEW indexes AS
    SELECT option_value AS definition, option_name AS option
    FROM pg_foreign_table, pg_options_to_table(ftoptions)
    WHERE ftrelid = 't'::regclass AND option_name LIKE 'index%' ORDER BY option_value COLLATE "C";

-- Names
CREATE INDEX ON t (a);
CREATE INDEX ON t (a);
CREATE INDEX "odd "" one" ON t (b COLLATE "C" DESC, a NULLS FIRST) INCLUDE (j);
CREATE INDEX t_a_idx ON t (b);
CREATE INDEX IF NOT EXISTS t_a_idx ON t (b);
CREATE INDEX t_store ON t (b);
ALTER INDEX t_a_idx1 RENAME TO t;
ALTER INDEX t_a_idx1 RENAME TO second;
SELECT definition FROM indexes;
CREATE TABLE heap (x int);
CREATE INDEX second ON heap (x);
DROP INDEX second;
DROP TABLE heap;
CREATE TABLE heap (x int);
CREATE INDEX ON heap (x);
DROP INDEX IF EXISTS index_ddl.second, heap_x_idx, missing;
DROP INDEX second;

-- Refusals
CREATE UNIQUE INDEX ON t (a);
CREATE INDEX CONCURRENTLY ON t (a);
DROP INDEX CONCURRENTLY t_a_idx;
REINDEX INDEX CONCURRENTLY t_a_idx;
CREATE INDEX ON t USING hash (a);
CREATE INDEX ON t ((a + 1));
CREATE INDEX ON t (a) WHERE a > 0;
CREATE INDEX ON t (b text_pattern_ops);
CREATE INDEX ON t (b COLLATE "default");
CREATE INDEX ON t (a) WITH (fillfactor = 50);
CREATE INDEX ON t (a) TABLESPACE pg_default;
CREATE INDEX ON t (a) INCLUDE (b DESC);
CREATE INDEX ON t (j);
CREATE INDEX ON t (a) INCLUDE (rest);
CREATE INDEX ON t (ctid);
BEGIN READ ONLY;
DROP INDEX t_a_idx;
ROLLBACK;
CREATE FOREIGN TABLE long (k int PRIMARY KEY, v text) SERVER hbase;
CREATE INDEX ON long (v);
INSERT INTO long VALUES (1, repeat('x', 70000));

CREATE FOREIGN TABLE wide (rowkey text COLLATE "C", a int, rest jsonb OPTIONS (qualifier '*')) SERVER hbase;
SELECT hbase.put('wide', 'r', 'cf:x', '1', ttl => '1 hour'), hbase.put('wide', 'r', 'cf:y', '2');
CREATE INDEX ON wide (a);

-- Nor can a member with a ttl of its own be loaded or uncovered later.
CREATE FOREIGN TABLE hidden (rowkey text COLLATE "C", a int, rest jsonb OPTIONS (qualifier '*'))
    SERVER hbase OPTIONS (versions '2');
SELECT hbase.put('hidden', 'h', 'cf:x', '1', now() - interval '1 s', ttl => '1 hour'), hbase.put('hidden', 'h', 'cf:x', '2');
CREATE INDEX ON hidden (a);
SELECT hbase.delete('hidden', 'h', 'cf:x', exact => true);
INSERT INTO hidden_store SELECT * FROM wide_store;
DROP FOREIGN TABLE hidden;

-- Options by hand: only a new table can be given an index so.
ALTER FOREIGN TABLE t OPTIONS (index_8000000000000000 'mine (a)');
ALTER FOREIGN TABLE t OPTIONS (index_5 'mine (a)');
CREATE FOREIGN TABLE u (k int PRIMARY KEY, a int) SERVER hbase OPTIONS (index_8000000000000000 't_a_idx (a)');
CREATE FOREIGN TABLE u (k int PRIMARY KEY, a int) SERVER hbase OPTIONS (index_8000000000000000 'mine (a)');
ALTER FOREIGN TABLE u OPTIONS (SET index_8000000000000000 'mine (a DESC)');
ALTER FOREIGN TABLE u OPTIONS (DROP index_8000000000000000);

-- Only the owner
CREATE ROLE regress_index_user;
GRANT ALL ON SCHEMA index_ddl TO regress_index_user;
GRANT ALL ON t TO regress_index_user;
SET ROLE regress_index_user;
CREATE INDEX ON t (b);
DROP INDEX t_a_idx;
ALTER INDEX t_a_idx RENAME TO x;
REINDEX TABLE t;
RESET ROLE;

-- A cached plan follows, and so do indexes when columns change.
SET enable_sort = off;
PREPARE q AS SELECT a, k FROM t ORDER BY a;
EXPLAIN (COSTS OFF) EXECUTE q;
CREATE TABLE before AS TABLE indexes;
ALTER FOREIGN TABLE t RENAME b TO c;
ALTER FOREIGN TABLE t ALTER c TYPE text COLLATE "C", ADD d int DEFAULT 7;
SELECT definition, option IN (SELECT option FROM before) AS same_tree FROM indexes;
REINDEX INDEX t_a_idx;
SELECT definition, option IN (SELECT option FROM before) AS same_tree FROM indexes;
REINDEX TABLE t;
EXECUTE q;
ALTER FOREIGN TABLE t ALTER a TYPE numeric USING a / -2.0;
SELECT a, k FROM t ORDER BY a;
SELECT c, a, d FROM t ORDER BY c DESC;
ALTER FOREIGN TABLE t ALTER a TYPE point USING NULL;
ALTER FOREIGN TABLE t DROP j, ADD j json;
SELECT definition FROM indexes;
CREATE DOMAIN doomed AS int;
ALTER FOREIGN TABLE t ADD e doomed;
CREATE INDEX ON t (e);
DROP DOMAIN doomed CASCADE;
SELECT definition FROM indexes;

-- VACUUM frees the trees that are no longer named.
INSERT INTO t (k, a) SELECT i, random() FROM generate_series(5, 50000) i;
VACUUM t;
REINDEX TABLE t;
SELECT pg_relation_size('t_store') AS size \gset
VACUUM t;
REINDEX TABLE t;
VACUUM t;
REINDEX TABLE t;
SELECT pg_relation_size('t_store') < 1.2 * :size;
DROP INDEX t_a_idx;
EXPLAIN (COSTS OFF) SELECT c FROM t WHERE a = 1;

-- verify notices writes that an index has missed, and REINDEX mends it.
CREATE FOREIGN TABLE v (k int PRIMARY KEY, a int, b int) SERVER hbase;
INSERT INTO v SELECT i, i, i FROM generate_series(1, 9) i;
CREATE INDEX ON v (a) INCLUDE (b);
SELECT ftoptions AS options FROM pg_foreign_table WHERE ftrelid = 'v'::regclass \gset
BEGIN;
DROP INDEX v_a_b_idx;
UPDATE v SET a = 0 WHERE k <= 2;
UPDATE v SET b = 0 WHERE k >= 7;
UPDATE pg_foreign_table SET ftoptions = :'options' WHERE ftrelid = 'v'::regclass;
SELECT problem FROM hbase.verify('v');
REINDEX TABLE v;
SELECT problem FROM hbase.verify('v');
COMMIT;

-- A partitioned table's index leaves our partitions out, and says so.
CREATE TABLE parent (k int NOT NULL, v int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE part PARTITION OF parent DEFAULT SERVER hbase OPTIONS (rowkey 'k');
CREATE INDEX ON parent (v);
CREATE INDEX ON part (v);
EXPLAIN (COSTS OFF) SELECT * FROM parent WHERE v = 1;

SET client_min_messages = warning;
DROP SCHEMA index_ddl CASCADE;
DROP ROLE regress_index_user;
