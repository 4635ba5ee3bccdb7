-- Aggregates inside the scan: MIN and MAX by branch and bound, counts and sums.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CREATE TYPE twin.mood AS ENUM ('sad', 'ok', 'happy');
CREATE DOMAIN twin.small AS int2;
CALL make('t', 'p text COLLATE "C", k int, v int, big int8, f float8, n numeric, s varchar COLLATE "C",
                w text COLLATE linguistic, m mood, d small, a int[], span interval, b bool',
          'p, k desc', $$, splits '{b,c,x}'$$);
INSERT INTO queries
SELECT format('SELECT %s FROM t WHERE %s', aggs, condition)
FROM unnest(ARRAY[
        'max(v)', 'min(v)', 'max(f), min(f)', 'max(n)', 'min(n)', 'max(s)', 'min(s)', 'max(w)',
        'max(w COLLATE "C")', 'max(m), min(a), max(span)', 'min(d)', 'bool_and(b), bool_or(b)',
        'max(p)', 'min(p)', 'max(k)', 'min(k)', 'max(v) - min(v), max(v)::text',
        'count(*), count(v), count(1), count(a), count(k)', 'sum(v), avg(v), sum(big), avg(big), avg(d)',
        'sum(k)', 'count(DISTINCT v)', 'max(v) FILTER (WHERE v < 100)',
        'max(k) FILTER (WHERE b), count(*) FILTER (WHERE f > 0), min(s) FILTER (WHERE false)']) aggs,
     unnest(ARRAY['true', $$p = 'b1'$$, $$p LIKE 'a%' AND v % 2 = 0$$, $$p LIKE (SELECT '%1')$$,
                  'v < 50 AND b', $$p = 'none'$$, 'now() IS NULL']) condition;
INSERT INTO queries VALUES
    ('SELECT max(v) FROM t HAVING count(*) > 10'),
    ('SELECT count(*) FROM t GROUP BY GROUPING SETS ((), ())'),
    ('SELECT count(t), max(v), rank() OVER () FROM t WHERE t IS NOT NULL'),
    ('SELECT max(v) FILTER (WHERE v IN (SELECT k FROM t WHERE k < 9)) FROM t WHERE (SELECT true)'),
    ('SELECT max(v), min(k) FROM (SELECT k, v FROM t UNION ALL SELECT v, k FROM t) u WHERE k > 5'),
    ('SELECT 1 FROM t HAVING min(v) > 10'),
    ('SELECT (SELECT max(t.v) + i FROM generate_series(1, 1) i) FROM t'),
    ('SELECT i, (SELECT max(v) FILTER (WHERE v < i) FROM t HAVING min(v) < i) FROM generate_series(-2, 9) i'),
    ('SELECT max(v) FROM t WHERE k IN (SELECT 5) OR EXISTS (SELECT FROM generate_series(1, 3) i WHERE i = k)');
TABLE differences;
CALL run($$INSERT INTO t SELECT p, k, nullif(h % 1000, 7), 9223372036854775807 - h,
    CASE k WHEN 5 THEN 'NaN' WHEN 6 THEN 'Infinity' WHEN 7 THEN NULL ELSE h / 3.0::float8 END,
    1 + h * 1e-25, 'same prefix ' || h, ('{a,B,/x/1}'::text[])[h % 3 + 1],
    (enum_range(NULL::mood))[h % 3 + 1], h % 30, ARRAY[h % 5, h], h * interval '1 min', h % 5 > 0
    FROM unnest('{a1,a2,b1}'::text[]) p, generate_series(1, 900) k,
         LATERAL (SELECT (k * 7919 + ascii(p) * 31) % 10007 AS h) x$$);
TABLE differences;
CALL flush();
TABLE differences;
CALL run('DELETE FROM t WHERE v > 990 OR k = 900');
CALL run('UPDATE t SET v = NULL, s = NULL WHERE v < 3');
TABLE differences;
CALL flush(compact => true);
TABLE differences;

EXPLAIN (COSTS OFF) SELECT max(v) FROM t WHERE p LIKE 'a%';
EXPLAIN (COSTS OFF) SELECT min(p), max(p) FROM t;
EXPLAIN (COSTS OFF) SELECT max(k) FROM t WHERE p = 'a1';
EXPLAIN (COSTS OFF) SELECT count(*), max(v) FROM t WHERE b AND v % 2 = 0 HAVING sum(v) > 0;
EXPLAIN (COSTS OFF) SELECT max(v) FROM t WHERE random() < 2;

-- The block index still has a value that was deleted.
CREATE FOREIGN TABLE few (k text, v int) SERVER hbase OPTIONS (rowkey 'k', splits '{b,c}');
INSERT INTO few VALUES ('a1', 1), ('a2', 2), ('b1', 7), ('b2', 9);
CALL flush();
BEGIN;
DECLARE older CURSOR FOR SELECT max(v) FROM few;
DELETE FROM few WHERE v = 9;
SELECT max(v) FROM few;
FETCH older;
COMMIT;
SELECT prefix, (SELECT max(v) FROM few WHERE k ^@ prefix) FROM unnest('{a,b,z,NULL,a}'::text[]) prefix;
TRUNCATE few;
INSERT INTO few VALUES ('b', -5);
SELECT max(v), max(v) FILTER (WHERE v > 0), pg_typeof(sum(v)), pg_typeof(avg(v)) FROM few;

-- Little is read, and nothing where the block index has the answer.
CREATE FOREIGN TABLE wide (k text COLLATE "C", v int, w int, s text COLLATE "C") SERVER hbase
    OPTIONS (rowkey 'k', auto_maintenance 'false');
INSERT INTO wide SELECT 'a long prefix ' || 100000 + i, i * 7919 % 60013, i % 10, 'kind' || i % 3
FROM generate_series(1, 60000) i;
CALL flush(compact => true);
SELECT query, blocks('SELECT ' || query) <= most AS few
FROM (VALUES ('max(v) FROM wide', 0), ('min(v), max(v), count(*), count(v), avg(v) FROM wide', 0),
             ('max(k) FROM wide', 1), ('max(k), count(*) FROM wide', 1), ('max(s) FROM wide', 1),
             ($$max(v) FROM wide WHERE k LIKE 'a long prefix 12%'$$, 2),
             ('max(v) FROM wide WHERE w < 8', 6), ('max(v) FROM wide WHERE w % 5 > 0', 6)) cases (query, most);

-- A count passes over groups of blocks, up to whatever the index cannot answer for.
CALL make('many', 'k int, s text', 'k', $$, blocksize '1kB'$$);
CALL run('INSERT INTO many SELECT i * 2, md5(i::text) FROM generate_series(1, 20000) i');
CALL flush(compact => true);
SELECT sum(blocks) > 5 * 64 AS groups FROM hbase.store_files('many');
TRUNCATE queries;
INSERT INTO queries SELECT 'SELECT count(*) FROM many WHERE ' || condition
FROM unnest(ARRAY['true', 'k BETWEEN 777 AND 33333', 'k < 15000 OR k > 17000', 'k % 3 = 0', $$s < '8'$$]) condition;
TABLE differences;
CALL run($$DELETE FROM many WHERE k = 22222; INSERT INTO many VALUES (31111); UPDATE many SET s = '' WHERE k = 9000$$);
TABLE differences;
CALL flush();
TABLE differences;
BEGIN;
CALL run('INSERT INTO many SELECT i, md5(i::text) FROM generate_series(50001, 60000) i');
DECLARE before CURSOR FOR SELECT count(*) FROM many;
CALL run('INSERT INTO many SELECT i, md5(i::text) FROM generate_series(60001, 80000) i; DELETE FROM many WHERE k = 12000');
CALL flush(compact => true);
FETCH before;
TABLE differences;
ROLLBACK;
TABLE differences;

-- Partitions, whose columns need not be in the same order.
CREATE TABLE parts (k int, v int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE part1 (k int, v int) SERVER hbase OPTIONS (rowkey 'k');
CREATE FOREIGN TABLE part2 (v int, k int) SERVER hbase OPTIONS (rowkey 'k');
ALTER TABLE parts ATTACH PARTITION part1 FOR VALUES FROM (0) TO (20000);
ALTER TABLE parts ATTACH PARTITION part2 DEFAULT;
INSERT INTO parts SELECT i, i * 7919 % 40009 FROM generate_series(1, 40000) i;
CALL flush(compact => true);
SELECT max(v), min(v), max(k) FROM parts;
SELECT blocks('SELECT max(v) FROM parts') <= 2 AS few;
SET enable_partitionwise_aggregate = on;
SELECT max(v), min(v), max(k), count(*), sum(v) FROM parts;
SELECT avg(v) FROM parts;
SELECT blocks('SELECT max(v), count(*) FROM parts') AS blocks;

CALL finish();
