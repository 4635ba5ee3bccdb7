-- Conditions on values are enforced on vectors, and skip blocks.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CALL make('t', 'k int, i int8, f float8, n numeric, s text COLLATE "C", w text COLLATE linguistic,
                c char(3) COLLATE "C", b bool, u uuid, y bytea', 'k');
CALL run($$INSERT INTO t SELECT k,
    (ARRAY[-9223372036854775808, 0, 5, 9223372036854775807, NULL]::int8[])[k % 5 + 1],
    ('{-Infinity,-0,0,1.5,Infinity,NaN,NULL}'::float8[])[k % 7 + 1],
    ('{1.0,1.00,-3,1.0000000000000000000001,NaN,NULL}'::numeric[])[k % 6 + 1],
    ('{"",a,longprefix1,longprefix2,NULL}'::text[])[k / 500 % 5 + 1],
    ('{a,B,b,NULL}'::text[])[k % 4 + 1], ('{a,"a ",ab}'::text[])[k % 3 + 1],
    nullif(k % 3, 2) = 1, md5((k % 9)::text)::uuid, ('{\\x,\\x00,\\xff}'::bytea[])[k % 3 + 1]
    FROM generate_series(1, 2500) k$$);

INSERT INTO queries
SELECT format('SELECT count(*), sum(k) FROM t WHERE %s %s %s', col, op, arg)
FROM (VALUES ('i', ARRAY['5', '9223372036854775807', $$'-9223372036854775808'$$]),
             ('f', ARRAY['0', $$'-0'$$, $$'NaN'$$, '1.5::real']),
             ('n', ARRAY['1', $$'NaN'$$]),
             ('s', ARRAY[$$''$$, $$'longprefix1'$$, $$'a' COLLATE linguistic$$]),
             ('w', ARRAY[$$'b'$$, $$'a' COLLATE "C"$$]),
             ('c', ARRAY[$$'a'$$]), ('b', ARRAY['true']), ('y', ARRAY[$$'\x00'$$]),
             ('u', ARRAY[$$md5('3')::uuid$$])) cases (col, args),
     unnest(args) arg, unnest('{<,<=,=,>=,>,<>}'::text[]) op;
INSERT INTO queries
SELECT 'SELECT * FROM t WHERE ' || unnest(ARRAY[
    'i IS NULL', 's IS NULL', 's IS NOT NULL AND NOT b', 'i IN (0, 5, NULL)', $$f IN (0, 'NaN')$$,
    'n IN (1, -3)', $$s IN ('a', 'longprefix2')$$, $$s LIKE 'long%'$$, $$s LIKE (SELECT 'l%2')$$,
    $$w ^@ 'b'$$, $$c LIKE 'a'$$, 'i <> ANY (ARRAY[0, 5])', 'i = (SELECT NULL::int)',
    'i = 5 AND f = 1.5 AND b AND k > 100']);
TABLE differences;
CALL flush();
TABLE differences;
CALL run($$UPDATE t SET i = 5, s = NULL WHERE k % 97 = 0$$);
TABLE differences;
CALL flush(compact => true);
TABLE differences;

EXPLAIN (COSTS OFF) SELECT k FROM t WHERE i > 3 AND s = 'a' AND n < 2 AND w > 'a' COLLATE "C";

-- The block index also serves a later key column, whatever the first one is.
CREATE FOREIGN TABLE log (host int, at int, v int, note text) SERVER hbase
    OPTIONS (rowkey 'host, at desc', auto_maintenance 'false');
INSERT INTO log SELECT h, i, h * 20000 + i, CASE WHEN i = 5 THEN 'rare' END
FROM generate_series(1, 3) h, generate_series(1, 20000) i;
CALL flush(compact => true);
SELECT condition, blocks('SELECT * FROM log WHERE ' || condition) <= most AS few
FROM (VALUES ('v = 30000', 2), ('v < 0', 0), ('v IN (30000, 70000)', 4), ('note IS NOT NULL', 3),
             ($$note = 'none'$$, 0), ('at = 7000', 5)) cases (condition, most);

CALL finish();
