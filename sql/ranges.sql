-- Conditions on the row key become key ranges.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CALL make('ints', 'k int, v int', 'k');
CALL run('INSERT INTO ints SELECT k, 1 FROM unnest(ARRAY[-2147483648, -2, -1, 0, 1, 2, 255, 256, 2147483647]) k');
CALL make('words', 'k text COLLATE linguistic', 'k');
CALL run($$INSERT INTO words SELECT unnest(ARRAY['', '/x/1', 'B', 'a', 'a%', 'a_1', 'a\', 'a1', 'ab', 'b1'])$$);
CALL make('bytes', 'k bytea', 'k');
CALL run($$INSERT INTO bytes SELECT unnest('{\\x,\\x01ff,\\x01ff00,\\x02,\\x05,\\x0500,\\x0501,\\xff,\\xffff}'::bytea[])$$);
CALL make('days', 'k date', 'k desc');
CALL run($$INSERT INTO days SELECT unnest('{-infinity,2011-12-29,2011-12-30,2011-12-31,2024-03-01,2024-03-02,500000-01-01,infinity}'::date[])$$);
CALL make('clock', 'k timestamp', 'k');
CALL run($$INSERT INTO clock SELECT day + i * interval '30 min'
           FROM unnest('{2024-03-10,2024-07-01,2024-11-03}'::date[]) day, generate_series(0, 8) i$$);
CALL make('floats', 'k real', 'k');
CALL run($$INSERT INTO floats SELECT unnest('{-Infinity,-1,-0,0.1,3e38,Infinity,NaN}'::real[])$$);
CALL make('pairs', 'a varchar(9) COLLATE "C", b int, c bool', 'a desc, b, c');
CALL run($$INSERT INTO pairs SELECT a, b, c FROM unnest('{"",a,ab,b}'::text[]) a,
           generate_series(1, 3) b, unnest('{t,f}'::bool[]) c$$);

INSERT INTO queries
SELECT format('SELECT * FROM %s WHERE k %s %s', tbl, op, arg)
FROM (VALUES
    ('ints', ARRAY['0', '255', '2147483647', '-2147483648', '5000000000', '-5000000000',
                   '1::int2', '1.5', '(SELECT NULL::int)']),
    ('words', ARRAY[$$'a'$$, $$''$$, $$'a' COLLATE "C"$$, $$'B'::name COLLATE "C"$$]),
    ('bytes', ARRAY[$$'\x05'$$, $$'\x'$$, $$'\xffff'$$]),
    ('days', ARRAY[$$'2024-03-01'$$, $$timestamptz '2024-03-01 12:00'$$, $$timestamp '2024-03-01'$$,
                   $$timestamp '2024-03-01 12:00'$$, $$timestamptz '2011-12-30 10:00+00'$$,
                   $$timestamp 'infinity'$$, $$timestamptz '294276-12-31 00:00+00'$$]),
    ('clock', ARRAY[$$timestamptz '2024-03-10 07:00+00'$$, $$timestamptz '2024-07-01 06:00+00'$$,
                    $$timestamptz '2024-11-03 05:30+00'$$, $$date '2024-07-01'$$, $$date '500000-01-01'$$]),
    ('floats', ARRAY['0', '0.1', '0.1::real', '1e300', '-1e300', '1e-300', $$'NaN'::float8$$])
    ) cases (tbl, args), unnest(args) arg, unnest('{<,<=,=,>=,>,<>}'::text[]) op;
INSERT INTO queries
SELECT format('SELECT * FROM %s WHERE k LIKE (SELECT %L::text)', 'words', pattern)
FROM unnest(ARRAY['/x/%', 'a%', '%1', 'a_', 'a\%', 'a\_%', 'a\\', 'a', '', '%', 'a%%', 'a%1', NULL]) pattern;
INSERT INTO queries
SELECT 'SELECT * FROM ' || unnest(ARRAY[
    $$ints WHERE k BETWEEN -1 AND 1$$, $$ints WHERE k > 1 AND k < 1$$, $$ints WHERE 1 > k$$,
    $$ints WHERE k IN (2, 1, 2, NULL, 7)$$, $$ints WHERE k = ANY ('{}')$$, $$ints WHERE k IS NULL$$,
    $$ints WHERE k = ANY ('{1,5000000000}'::int8[])$$, $$ints WHERE k < ANY ('{0,2}')$$,
    $$ints WHERE k <> ALL ('{0,2}')$$, $$ints WHERE k = 1 OR k > 200 OR k BETWEEN 0 AND 255$$,
    $$ints WHERE k = 1 OR v = 1$$, $$ints WHERE k::oid > 5$$,
    $$words WHERE k ^@ 'a'$$, $$words WHERE starts_with(k, 'a%')$$, $$words WHERE starts_with('ab', k)$$,
    $$words WHERE k ~ '^a.$'$$, $$words WHERE k ~ '^a|1'$$, $$words WHERE k LIKE ANY ('{a_,b%}')$$,
    $$words WHERE 'a1' LIKE rtrim(k, '\')$$, $$words WHERE k NOT LIKE 'a%'$$, $$words WHERE k LIKE 'a#%' ESCAPE '#'$$,
    $$bytes WHERE k LIKE '\x01ff25'$$, $$bytes WHERE k LIKE '\xff25'$$, $$bytes WHERE k LIKE '\x055f'$$,
    $$pairs WHERE a = 'a' AND b > 1$$, $$pairs WHERE a LIKE 'a%' AND b = 2$$, $$pairs WHERE b = 2 AND NOT c$$,
    $$pairs WHERE a IN ('a', 'b') AND b IN (1, 3) AND c$$, $$pairs WHERE a::bpchar = 'a '::bpchar$$,
    $$pairs WHERE (a, b) > ('a', 2)$$, $$pairs WHERE (a, b) <= ('ab', 2) AND (a, b) >= ('', 3)$$,
    $$pairs WHERE (a, b) > ('a', NULL)$$, $$pairs WHERE (a, c) >= ('a', true)$$,
    $$pairs WHERE (a, b + 0) > ('a', 2)$$, $$pairs WHERE ('a', 2) < (a, b)$$,
    $$pairs WHERE a = 'b' AND (b, c) > (2, false)$$, $$pairs WHERE (a, b) IN (('a', 1), ('b', 2))$$,
    $$pairs WHERE (a = 'a' OR a = 'b') AND b = 2$$, $$pairs WHERE a = 'a' AND c OR a > 'ab'$$,
    $$pairs WHERE a = ANY (ARRAY(SELECT chr(i) FROM generate_series(1, 127) i))
              AND b = ANY (ARRAY(SELECT generate_series(3, 1000)))$$]);

TABLE differences;
CALL flush();
TABLE differences;
CALL flush(compact => true);
TABLE differences;

-- Where the clocks change, local times are out of order.
SET timezone = 'America/New_York';
TABLE differences;
SET timezone = 'Pacific/Apia';
TABLE differences;
SET timezone = 'UTC';

-- What the ranges enforce exactly is not checked again.
EXPLAIN (COSTS OFF) SELECT * FROM ints WHERE k BETWEEN -1 AND 1;
EXPLAIN (COSTS OFF) SELECT * FROM pairs WHERE a IN ('a', 'b') AND b > 1 AND c;
EXPLAIN (COSTS OFF) SELECT * FROM pairs WHERE (a, b) > ('a', 2);
EXPLAIN (COSTS OFF) SELECT * FROM words WHERE k LIKE 'a%';
EXPLAIN (COSTS OFF) SELECT * FROM words WHERE k LIKE 'a%1';
EXPLAIN (COSTS OFF) SELECT * FROM words WHERE k ~ '^a[0-9]';
EXPLAIN (COSTS OFF) SELECT * FROM clock WHERE k > now() - interval '1 day';

-- Only the blocks of the ranges are read.
CREATE FOREIGN TABLE calls (phone text COLLATE "C", n int, v int) SERVER hbase
    OPTIONS (rowkey 'phone, n desc', splits '{2,3}', auto_maintenance 'false');
INSERT INTO calls SELECT p::text, n, n FROM generate_series(100, 399) p, generate_series(1, 200) n;
CALL flush(compact => true);
EXPLAIN (COSTS OFF) SELECT * FROM calls WHERE phone LIKE '25%';
SELECT blocks('SELECT * FROM calls') >= 55 AS whole;
SELECT condition, blocks('SELECT * FROM calls WHERE ' || condition) <= most AS few
FROM (VALUES ($$phone = '250' AND n = 7$$, 1), ($$phone = '250'$$, 2), ($$phone ^@ '25'$$, 3),
             ($$phone ~ '^25[01]'$$, 3), ($$phone IN ('100', '399')$$, 4), ($$phone = '999'$$, 0),
             ($$phone < '101' OR phone > '398'$$, 4), ($$(phone, n) > ('398', 100)$$, 2),
             ($$phone = (SELECT '250')$$, 2)) cases (condition, most);

SET plan_cache_mode = force_generic_plan;
PREPARE matching (text) AS SELECT count(v + 0) FROM calls WHERE phone LIKE $1;
EXECUTE matching('25%');
EXECUTE matching('%1');
EXECUTE matching(NULL);
SELECT blocks($$EXECUTE matching('25%')$$) <= 3 AS few;

CALL finish();
