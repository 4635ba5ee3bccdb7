-- Scans and aggregates in parallel workers.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CALL make('t', 'p text COLLATE "C", k int, v int8, n numeric, s text', 'p, k',
          $$, splits '{p2,p5}', blocksize '1kB'$$);
CALL run($$INSERT INTO t SELECT 'p' || i % 7, i, i * 7919 % 1009 - 600, i / 4.0, 's' || i % 5
           FROM generate_series(1, 30000) i$$);
CALL flush(compact => true);

-- An endpoint: any parallel-safe aggregate that can combine its states.
CREATE FUNCTION twin.tally(state int8[], value int8) RETURNS int8[] LANGUAGE sql STRICT PARALLEL SAFE
    AS 'SELECT ARRAY[state[1] + (value < 0)::int, state[2] + (value >= 0)::int]';
CREATE FUNCTION twin.add_tallies(a int8[], b int8[]) RETURNS int8[] LANGUAGE sql STRICT PARALLEL SAFE
    AS 'SELECT ARRAY[a[1] + b[1], a[2] + b[2]]';
CREATE AGGREGATE twin.signs(int8)
    (sfunc = tally, stype = int8[], initcond = '{0,0}', combinefunc = add_tallies, parallel = safe);

INSERT INTO queries VALUES
    ('SELECT k, s FROM t WHERE v < -590'),
    ('SELECT k FROM t WHERE p IN (''p1'', ''p4'', (SELECT ''p6'')) AND v % 500 = 0'),
    ('SELECT count(*), sum(v), avg(v), avg(k), avg(n), max(s), min(v) FROM t WHERE v <> 3'),
    ('SELECT signs(v) FROM t'),
    ('SELECT sum(v::numeric), avg(k::numeric), avg(v::numeric) FILTER (WHERE k < 0) FROM t WHERE v <> 3'),
    ('SELECT s, count(*), sum(v), avg(n) FROM t GROUP BY s'),
    ('SELECT p, max(v), sum(n) FROM t GROUP BY p ORDER BY p'),
    ('SELECT count(*), sum(b.v) FROM t a JOIN t b ON (b.p, b.k) = (a.p, a.k + 7) WHERE a.v % 100 = 0');
CREATE VIEW twin.serial AS
    SELECT query FROM queries WHERE NOT EXISTS (SELECT FROM nodes(query) n WHERE n @> '{"Parallel Aware": true}');

-- A small table is not worth workers.
SELECT count(*) FROM serial;

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 2;
TABLE serial;
SELECT count(*) FROM queries WHERE shape(format('SELECT ARRAY(SELECT x::text FROM (%s) x)', query)) ~ 'Gather';
EXPLAIN (COSTS OFF) SELECT signs(v) FROM t;

-- Nor is what the block index answers, or a short walk.
SELECT query, shape(query) FROM (VALUES ('SELECT count(*), avg(v) FROM t'), ('SELECT max(v) FROM t'),
    ('SELECT * FROM t WHERE p = ''p1'' AND k = 1')) x (query);

SET twin.at_once = on;
TABLE differences;

-- Every block is read once, and the workers' figures are counted.
SELECT blocks('SELECT sum(n) FROM t') AS shared \gset
SET max_parallel_workers_per_gather = 0;
SELECT blocks('SELECT sum(n) FROM t') = :shared AS same;
SET max_parallel_workers_per_gather = 2;

-- Workers see the memstores, and the transaction's own writes.
SET parallel_leader_participation = off;
BEGIN;
CALL run('DELETE FROM t WHERE v > 400');
CALL run('UPDATE t SET v = v - 1, s = NULL WHERE k % 100 = 0');
CALL run($$INSERT INTO t SELECT 'p' || i, -i, -595 FROM generate_series(0, 9) i$$);
TABLE differences;
ROLLBACK;
TABLE differences;

-- Also the rows that a statement which is still running has buffered.
CREATE FUNCTION twin.negatives() RETURNS int8 LANGUAGE plpgsql AS $$
DECLARE
    result int8;
BEGIN
    EXECUTE 'SELECT count(*) FROM t WHERE k < 0 AND n IS NULL' INTO result;
    RETURN result;
END $$;
CALL run($$INSERT INTO t SELECT 'p3', -i, negatives() FROM generate_series(1, 3) i$$);
SELECT k, v FROM t WHERE k < 0 ORDER BY k;
RESET parallel_leader_participation;

-- A rescan hands out all pieces again; without workers the leader reads them all.
SET enable_material = off;
SELECT * FROM (SELECT s, count(*) FROM t WHERE s < 's2' GROUP BY s) x RIGHT JOIN (VALUES (1), (2)) y ON true
ORDER BY 3, 1;
SET max_parallel_workers = 0;
TABLE differences;

-- Time buckets are few, however many times there are.
RESET max_parallel_workers;
RESET parallel_tuple_cost;
CALL make('times', 'at timestamp, v int', 'at');
CALL run($$INSERT INTO times SELECT timestamp '2026-01-01' + i * interval '9 s', i FROM generate_series(1, 30000) i$$);
CALL flush();
ANALYZE times;
TRUNCATE queries;
INSERT INTO queries VALUES ($$SELECT date_trunc('day', at), sum(v) FROM times GROUP BY 1 HAVING count(*) > 2000$$);
TABLE serial;
TABLE differences;

CALL finish();
