-- GROUP BY inside the scan, and aggregates that run by their own functions.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CREATE FUNCTION twin.longer(text, text) RETURNS text LANGUAGE sql STRICT
    AS 'SELECT CASE WHEN (length($2), $2 COLLATE "C") > (length($1), $1) THEN $2 ELSE $1 END';
CREATE AGGREGATE twin.longest(text) (sfunc = longer, stype = text, combinefunc = longer);
CREATE FUNCTION twin.keep_three(state anyarray, value anyelement) RETURNS anyarray LANGUAGE plpgsql
    AS $$ BEGIN state[1 + coalesce(cardinality(state), 0) % 3] = value; RETURN state; END $$;
CREATE FUNCTION twin.how_many(anyarray, anyelement) RETURNS int LANGUAGE sql AS 'SELECT cardinality($1)';
CREATE AGGREGATE twin.up_to_three(anyelement)
    (sfunc = keep_three, stype = anyarray, finalfunc = how_many, finalfunc_extra);

CALL make('t', 'p text COLLATE "C", q int2, k int, v int, big int8, f float8, r float4, n numeric,
                s text, w text COLLATE linguistic, span interval, b bool', 'p, q desc, k',
          $$, splits '{a15,b}', blocksize '4kB'$$);
INSERT INTO queries
SELECT format('SELECT %s, %s FROM t WHERE %s GROUP BY %1$s', keys, aggs, condition)
FROM unnest('{p,"p, q","q, p, k",q,s,"b, w, v / 300",upper(s)}'::text[]) keys,
     unnest(ARRAY[
        'count(*), count(v), sum(v), avg(v), sum(big), avg(big), avg(q), min(q), max(v), bool_and(b)',
        'sum(f), avg(f), sum(r), min(f), sum(n), avg(n), max(n), sum(span), min(w), var_pop(v)',
        'sum(100 / v) FILTER (WHERE v <> 0), count(*) FILTER (WHERE b), regr_count(v, f), longest(s)']) aggs,
     unnest(ARRAY['true', $$p = 'a1' AND v % 2 = 0$$, 'q = 2 AND v < 500']) condition;
INSERT INTO queries VALUES
    ('SELECT sum(f), avg(f), avg(r), sum(n), avg(n), sum(v * 2), longest(s), up_to_three(s) FROM t'),
    ('SELECT sum(f), avg(n), longest(s), up_to_three(v), max(v) FROM t WHERE v < 0'),
    ('SELECT p, up_to_three(n), cardinality(array_agg(v)), length(string_agg(s, p)) FROM t GROUP BY p'),
    ('SELECT sum(big::numeric), avg(v::numeric), avg(q::numeric), sum(v::numeric(9, 2)) FROM t'),
    ('SELECT s, sum(q::numeric), avg(big::numeric), sum(v::numeric) FILTER (WHERE b) FROM t GROUP BY s'),
    ('SELECT p, k, count(*) FROM t WHERE q = 1 GROUP BY p, k'),
    ('SELECT p, sum(v) FROM t GROUP BY p ORDER BY p LIMIT 2'),
    ('SELECT p, q, sum(v) FROM t GROUP BY p, q ORDER BY p DESC, q'),
    ('SELECT s FROM t GROUP BY s ORDER BY s'),
    ('SELECT count(*) FROM t WHERE s = ''none'' GROUP BY s'),
    ('SELECT count(*) FROM t WHERE p = ''none'' GROUP BY p'),
    ('SELECT upper(p), max(v) - min(v) FROM t GROUP BY p HAVING count(*) > 300 OR p = ''b1'''),
    ('SELECT v / 100 + 1, sum(v / 100) FILTER (WHERE v / 100 < 7) FROM t WHERE v / 100 > 2
      GROUP BY v / 100 HAVING sum(k) > v / 100'),
    ('SELECT v + 1, v, count(*) FROM t WHERE v + 1 = 5 GROUP BY v + 1, v, v'),
    ('SELECT w COLLATE "C", count(*), rank() OVER (ORDER BY w COLLATE "C") FROM t GROUP BY 1'),
    ('SELECT s, count(DISTINCT v) FROM t GROUP BY ROLLUP (s)'),
    ('SELECT s, count(*) FROM t WHERE (SELECT false) GROUP BY s'),
    ('SELECT i, x.* FROM generate_series(1, 3) i, LATERAL (SELECT v % i, avg(n) FROM t GROUP BY 1) x'),
    ('SELECT i, (SELECT sum(n + i) FROM t WHERE k > i GROUP BY p ORDER BY p LIMIT 1) FROM generate_series(1, 3) i');
TABLE differences;
CALL run($$INSERT INTO t SELECT p, k % 3, k, nullif(h % 1000, 7), (9223372036854775807 - h) * sign(h - 7000)::int,
    CASE WHEN p = 'a2' AND k = 5 THEN 'NaN' WHEN k = 6 THEN 'Infinity' WHEN k > 7 THEN h / 4.0::float8 END,
    h % 64, CASE WHEN p = 'b1' AND k = 5 THEN 'Infinity' ELSE round(h / 7.0, h % 4) + h * 1e-9 END,
    ('{voice,"",sms,SMS}'::text[])[h % 5], ('{a,B,/x/1}'::text[])[h % 3 + 1], h * interval '1 min', h % 5 > 0
    FROM unnest('{a1,a2,b1}'::text[]) p, generate_series(1, 400) k,
         LATERAL (SELECT (k * 7919 + ascii(p) * 31) % 10007 AS h) x WHERE k < 40 OR p <> 'b1'$$);
TABLE differences;
CALL flush();
CALL run('DELETE FROM t WHERE v > 990');
CALL run('UPDATE t SET v = NULL, s = NULL WHERE v < 20');
TABLE differences;
CALL flush(compact => true);
TABLE differences;

EXPLAIN (COSTS OFF) SELECT p, max(v), avg(n) FROM t GROUP BY p HAVING count(*) > 1 ORDER BY p;
EXPLAIN (COSTS OFF) SELECT s, count(*), sum(big) FROM t GROUP BY s;
EXPLAIN (COSTS OFF) SELECT count(*) FROM t WHERE v / 100 > 2 GROUP BY v / 100;
EXPLAIN (COSTS OFF) SELECT sum(f), longest(s) FROM t;

-- Errors are the aggregate's own, and so are privileges.
SELECT sum(v * 1e306::float8) FROM t WHERE v < 100;
CREATE ROLE regress_grouper;
GRANT USAGE ON SCHEMA hb, twin TO regress_grouper;
GRANT SELECT ON t TO regress_grouper;
REVOKE EXECUTE ON FUNCTION longest(text) FROM PUBLIC;
SET ROLE regress_grouper;
SELECT longest(s) FROM t;
RESET ROLE;
DROP OWNED BY regress_grouper;
DROP ROLE regress_grouper;

-- Values that are equal but stored differently make one group.
DO $$ BEGIN
    CREATE COLLATION twin.blind (provider = icu, locale = '@colStrength=secondary', deterministic = false);
EXCEPTION WHEN feature_not_supported THEN
    CREATE COLLATION twin.blind FROM "C";
END $$;
CALL make('alike', 'n numeric, k int, m numeric, f float8, s text COLLATE blind, c bpchar, i interval', 'n, k');
CALL run($$INSERT INTO alike SELECT x, k, x, ('{0,-0,NaN,-NaN}'::float8[])[k % 4 + 1], ('{a,A,b}'::text[])[k % 3 + 1],
    ('{a,"a "}'::bpchar[])[k % 2 + 1], ('{1 day,24 hours}'::interval[])[k % 2 + 1]
    FROM generate_series(1, 200) k, LATERAL (SELECT ('{1,1.0,1.00,2,NaN}'::numeric[])[k % 5 + 1] AS x) x$$);
TRUNCATE queries;
INSERT INTO queries SELECT format('SELECT count(*), sum(k), sum(n) FROM alike GROUP BY %s', key)
FROM unnest('{n,m,f,s,c,i,n + 0}'::text[]) key;
TABLE differences;
CALL flush();
TABLE differences;
SELECT query FROM queries WHERE NOT EXISTS (SELECT FROM nodes(query) n WHERE n ? 'Pushed Aggregates');

-- Time buckets, around changes of offset: at midnight, by half an hour, by a day, from local mean time.
CALL make('times', 'k int, at timestamptz, plain timestamp', 'k');
CALL run($$INSERT INTO times SELECT row_number() OVER (), at, at AT TIME ZONE 'UTC' FROM (
    SELECT day + i * interval '7 min 1.5 s' FROM generate_series(-250, 250) i,
        unnest('{2026-03-08,2026-11-01,2006-10-29,2011-12-30,2026-04-05,1883-11-18,2000-01-01}'::timestamptz[]) day
    UNION ALL SELECT timestamptz '2006-10-29 02:29Z' + i * interval '1 s' FROM generate_series(0, 200) i
    UNION ALL SELECT unnest('{infinity,-infinity,NULL,200000-01-01}'::timestamptz[]) FROM generate_series(1, 9)) x (at)$$);
CALL flush();
TRUNCATE queries;
INSERT INTO queries SELECT format('SELECT %s, count(*), sum(k) FROM times GROUP BY 1', bucket)
FROM (SELECT format(call, unit) FROM unnest('{minute,HOUR,day,week,year}'::text[]) unit,
          unnest(ARRAY['date_trunc(%L, at)', 'date_trunc(%L, plain)', 'date_trunc(%L, at, ''America/St_Johns'')']) call
      UNION ALL
      SELECT format(call, stride) FROM unnest('{90 min,3 days}'::text[]) stride,
          unnest(ARRAY['date_bin(%L, at, ''2011-01-01 00:07Z'')', 'date_bin(%L, plain, ''2011-01-01'')']) call) x (bucket);
SELECT count(*) FROM queries WHERE EXISTS (SELECT FROM nodes(query) n WHERE n ? 'Pushed Hash Key');
TABLE differences;
DELETE FROM queries WHERE query NOT LIKE '%, at)%';
SET timezone = 'America/New_York';
TABLE differences;
SET timezone = 'America/Havana';
TABLE differences;
SET timezone = 'Pacific/Apia';
TABLE differences;
SET timezone = 'Australia/Lord_Howe';
TABLE differences;
SET timezone = 'UTC';
SELECT date_trunc('fortnight', at) FROM times GROUP BY 1;

-- Statistics would have each time in a group of its own.
DELETE FROM times WHERE at IS NULL OR at NOT BETWEEN '2026-03-01' AND '2026-03-20';
ANALYZE times;
SELECT estimate($$SELECT count(*) FROM times GROUP BY date_trunc('hour', at)$$) AS hours;

-- More groups than fit in memory come in several rounds.
CALL make('big', 'p text COLLATE "C", k int, v int, s text', 'p, k');
CALL run($$INSERT INTO big SELECT 'device ' || i / 20000, i, i % 977, 'value ' || i % 4999 FROM generate_series(0, 59999) i$$);
CALL flush(compact => true);
TRUNCATE queries;
INSERT INTO queries VALUES ('SELECT s, count(*), avg(v), max(p) FROM big GROUP BY s');
SET work_mem = '64kB';
TABLE differences;
SELECT (n ->> 'Actual Rows')::numeric > 4999 AS repeated FROM queries, nodes(query) n WHERE n ? 'Pushed Hash Key';
RESET work_mem;

-- The block index answers for the blocks within a run.
SELECT p, count(*), sum(v), max(v) FROM big GROUP BY p ORDER BY p;
SELECT blocks('SELECT p, count(*), sum(v), max(v) FROM big GROUP BY p') AS blocks;

-- Few groups are summed in single words, as long as the numbers are small enough.
CALL make('edges', 'k int, g int, a int8, b int8', 'k');
CALL run($$INSERT INTO edges SELECT i, i / 1000 * 1000 * (i % 2) + i % (1 + i / 2500 * 20),
    ('{2199023255551,-2199023255552,2199023255552,-2199023255553}'::int8[])[i / 2100 % 4 + 1],
    nullif(i - 4000, 77) FROM generate_series(1, 9001) i$$);
CALL flush();
TRUNCATE queries;
INSERT INTO queries SELECT format('SELECT %s FROM edges WHERE %s GROUP BY %s', aggs, condition, key)
FROM unnest(ARRAY['count(*), sum(a), count(b)', 'avg(b), count(*), sum(a) FILTER (WHERE k < 5003)', 'count(*)']) aggs,
     unnest(ARRAY['true', 'k > 6', 'b <> 9']) condition, unnest(ARRAY['g', 'k % 3', 'k % 50', 'k % 1024 = 5']) key;
TABLE differences;

-- Partitions yield partial aggregates, or whole ones if the groups are theirs alone.
CREATE TABLE hb.parts (k int, v int8, n numeric) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE part1 (k int, v int8, n numeric) SERVER hbase OPTIONS (rowkey 'k');
CREATE FOREIGN TABLE part2 (n numeric, v int8, k int) SERVER hbase OPTIONS (rowkey 'v, k');
ALTER TABLE parts ATTACH PARTITION part1 FOR VALUES FROM (0) TO (2000);
ALTER TABLE parts ATTACH PARTITION part2 DEFAULT;
CREATE TABLE heap.parts (LIKE parts);
CALL run('INSERT INTO parts SELECT i, i % 7 - 4, i / 8.0 FROM generate_series(1, 4000) i');
SET enable_partitionwise_aggregate = on;
TRUNCATE queries;
INSERT INTO queries VALUES
    ('SELECT avg(k), sum(v), avg(v), avg(n), avg(k) FILTER (WHERE k < 0), sum(v) FILTER (WHERE v = 0) FROM parts'),
    ('SELECT v, avg(k), sum(v), avg(n) FROM parts GROUP BY v'),
    ('SELECT k, sum(v) FROM parts GROUP BY k HAVING avg(n) < 300');
TABLE differences;
SELECT query, count(*) FROM queries, nodes(query) n WHERE n ? 'Pushed Aggregates' GROUP BY 1 ORDER BY 1;

CALL finish();
