-- Plain scans: which columns are read, system columns, rescans, ANALYZE.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CALL make('t', 'k int, gone int, v int, s text, j jsonb', 'k', $$, splits '{100,2000}'$$);
CALL run('ALTER TABLE t DROP COLUMN gone');
SELECT * FROM t;
CALL run($$INSERT INTO t SELECT i, nullif(i % 7, 0), repeat('x', i % 200), jsonb_build_array(i)
           FROM generate_series(1, 5000) i$$);

INSERT INTO queries VALUES
    ('SELECT * FROM t'),
    ('SELECT s, k, s FROM t'),
    ('SELECT 1 FROM t'),
    ('SELECT t FROM t WHERE k < 5'),
    ('SELECT k FROM t WHERE t::text LIKE ''(12,%'''),
    ('SELECT k + v FROM t WHERE length(s) = 3'),
    ('SELECT v, string_agg(s, '''' ORDER BY k) FROM t GROUP BY v ORDER BY v'),
    ('SELECT k, s FROM t WHERE k % 100 = 1 ORDER BY s, k'),
    ('SELECT tableoid::regclass, k FROM t WHERE k = 7'),
    ('SELECT k FROM t WHERE k < 9 AND now() IS NULL'),
    ('SELECT i, x FROM generate_series(4999, 5002) i
      LEFT JOIN (SELECT k, coalesce(v, -1) x FROM t) u ON k = i'),
    ('SELECT i, u.* FROM generate_series(1, 3) i
      LEFT JOIN LATERAL (SELECT k, i + v FROM t WHERE k BETWEEN i AND i + 1) u ON true'),
    ('SELECT i, (SELECT s FROM t WHERE k > i ORDER BY k LIMIT 1)
      FROM unnest(ARRAY[3, 9000, NULL, 3, 1500]) i ORDER BY i');
TABLE differences;
CALL flush();
TABLE differences;
CALL run('DELETE FROM t WHERE k % 500 = 0');
CALL run('UPDATE t SET v = -k WHERE k BETWEEN 1020 AND 1030');
TABLE differences;
CALL flush(compact => true);
TABLE differences;

-- Rows have no transaction columns.
SELECT cmin FROM t;
SELECT k FROM t WHERE xmin::text = '1';
DELETE FROM t WHERE xmax::text = '0';
CREATE TABLE parent (k int, v int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE child PARTITION OF parent DEFAULT SERVER hbase OPTIONS (rowkey 'k');
SELECT xmin FROM parent;

-- A cursor keeps its snapshot, and can scroll.
BEGIN;
DECLARE c SCROLL CURSOR FOR SELECT k, v FROM t WHERE k < 5;
FETCH 2 FROM c;
DELETE FROM t WHERE k = 3;
FETCH ALL FROM c;
FETCH BACKWARD 2 FROM c;
ROLLBACK;

-- EXPLAIN, and the setting.
EXPLAIN (COSTS OFF) SELECT s FROM t WHERE k < 50 AND v = 3 AND length(s) > 2;
SELECT key, jsonb_typeof(value) FROM nodes('SELECT v FROM t') n, jsonb_each(n)
WHERE key ~ '^(Blocks|Files|Memstore|Regions)' ORDER BY key COLLATE "C";
SET hbase.enable_pushdown = off;
EXPLAIN (COSTS OFF) SELECT max(v) FROM t WHERE k < 50;
TABLE differences;
RESET hbase.enable_pushdown;

-- Sizes are known before ANALYZE, and the rest after it.
SELECT estimate('SELECT * FROM t') BETWEEN 4900 AND 5100 AS whole,
       estimate('SELECT * FROM t WHERE k > 2000') BETWEEN 2000 AND 4000 AS range,
       estimate('SELECT * FROM t WHERE k = 5') AS one,
       estimate('SELECT * FROM t WHERE k IN (1, 2, 3)') AS three;
ANALYZE t;
SELECT reltuples FROM pg_class WHERE oid = 't'::regclass;
SELECT attname, round(null_frac::numeric, 2) AS null_frac, n_distinct FROM pg_stats
WHERE schemaname = 'hb' AND tablename = 't' AND attname IN ('k', 'v') ORDER BY attname;
SET default_statistics_target = 2;
ANALYZE t;
SELECT reltuples, correlation, n_distinct FROM pg_class c, pg_stats
WHERE c.oid = 't'::regclass AND schemaname = 'hb' AND tablename = 't' AND attname = 'k';

-- Privileges hold through pushdown.
CREATE ROLE regress_hb_reader;
GRANT USAGE ON SCHEMA hb, twin TO regress_hb_reader;
GRANT SELECT (k) ON t TO regress_hb_reader;
CREATE VIEW low WITH (security_barrier) AS SELECT k, v FROM t WHERE k % 1000 = 1;
GRANT SELECT ON low TO regress_hb_reader;
CREATE FUNCTION leak(int) RETURNS bool STABLE COST 0.0001 LANGUAGE plpgsql
    AS $$ BEGIN RAISE WARNING 'saw %', $1; RETURN true; END $$;
INSERT INTO parent VALUES (1, 10), (2, 20), (3, 30);
ALTER TABLE parent ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON parent USING (k % 2 = 1);
GRANT SELECT ON parent TO regress_hb_reader;
SET ROLE regress_hb_reader;
SELECT max(k), count(*) FROM t;
SELECT max(v) FROM t;
SELECT count(*) FROM t WHERE v = 1;
SELECT count(*) FROM low WHERE leak(k) AND k < 1500;
SELECT v FROM parent WHERE leak(v) ORDER BY v DESC LIMIT 1;
SET enable_partitionwise_aggregate = on;
SELECT count(*) FROM parent WHERE leak(v);
RESET ROLE;

-- Of a table with many blocks for the size of the sample, ANALYZE reads one in four.
CREATE FOREIGN TABLE sampled (k int, block int, v int) SERVER hbase OPTIONS (rowkey 'k', auto_maintenance 'false');
INSERT INTO sampled SELECT i, i / 1024, nullif(i % 3, 0) FROM generate_series(0, 48 * 1024 - 1) i;
CALL flush(compact => true);
SET default_statistics_target = 1;
ANALYZE sampled;
RESET default_statistics_target;
SELECT reltuples FROM pg_class WHERE oid = 'sampled'::regclass;
SELECT attname, n_distinct BETWEEN 10 AND 13 AS a_quarter, null_frac BETWEEN 0.15 AND 0.55 AS some_null,
       correlation > 0.99 AS in_order
FROM pg_stats WHERE tablename = 'sampled' ORDER BY attname;

CALL finish();
DROP ROLE regress_hb_reader;
