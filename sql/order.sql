-- Key order, and ORDER BY a value with a LIMIT.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CALL make('t', 'a text COLLATE "C", b int, v int, f float8, s text COLLATE "C", n numeric',
          'a, b desc', $$, splits '{b}'$$);
CALL run($$INSERT INTO t SELECT a, b, nullif(h % 300, 7), ('{0,-0,-1}'::float8[])[h % 3 + 1],
    'same prefix ' || h, CASE WHEN b < 3 THEN h END
    FROM unnest('{B,a,ab,b}'::text[]) a, generate_series(1, 700) b,
         LATERAL (SELECT (b * 7919 + ascii(a) * 31 + length(a)) % 10007 AS h) x$$);

INSERT INTO queries
SELECT format('SELECT %s FROM t WHERE %s ORDER BY %s %s',
              regexp_replace(sort, ' (DESC|NULLS \w+)', '', 'g'), condition, sort, bound)
FROM unnest(ARRAY['a, b DESC', 'a DESC, b', 'a, b', 'a COLLATE linguistic, b DESC', 'b', 'b DESC, a',
                  'v', 'v DESC', 'v NULLS FIRST', 'v DESC NULLS LAST', 'v DESC, a, b', 'v, b, a',
                  'f DESC, b, a', 's DESC', 'n', 'n DESC, s']) sort,
     unnest(ARRAY['true', $$a = 'a'$$, $$a IN ('b', 'B') AND v > 5$$, 'b % 2 = 0']) condition,
     unnest(ARRAY['LIMIT 3', 'LIMIT 20 OFFSET 5', 'FETCH FIRST 2 ROWS WITH TIES']) bound;
INSERT INTO queries VALUES
    ('SELECT * FROM t ORDER BY a DESC, b'),
    ('SELECT DISTINCT a FROM t ORDER BY a DESC'),
    ('SELECT DISTINCT ON (a) * FROM t ORDER BY a, b DESC'),
    ('SELECT DISTINCT ON (a) * FROM t WHERE v % 50 = 1 ORDER BY a DESC, b'),
    ('SELECT DISTINCT ON (a) * FROM t WHERE a IN (''B'', ''ab'', ''b'') AND b > 9 ORDER BY a DESC, b'),
    ('SELECT DISTINCT ON (a) * FROM t ORDER BY a, b'),
    ('SELECT DISTINCT ON (a) a, v FROM t ORDER BY a, v'),
    ('SELECT DISTINCT a, v % 2 FROM t'),
    ('SELECT i, ARRAY(SELECT DISTINCT a FROM t WHERE b > i ORDER BY a)::text FROM unnest(ARRAY[1, 700, 1]) i'),
    ('SELECT * FROM (SELECT b, v FROM t UNION ALL SELECT v, b FROM t) u ORDER BY v DESC, b LIMIT 7'),
    ('SELECT b, v FROM t WHERE b = v AND a = ''a'' ORDER BY v DESC'),
    ('SELECT v, generate_series(1, v - 3) FROM t WHERE v > 0 ORDER BY v LIMIT 3'),
    ('SELECT v FROM t WHERE b < 5 ORDER BY v LIMIT 2 FOR UPDATE'),
    ('SELECT DISTINCT v FROM t ORDER BY v LIMIT 5'),
    ('SELECT v, count(*) OVER () FROM t ORDER BY v LIMIT 5'),
    ('SELECT v FROM t, generate_series(1, 9) i WHERE b = i ORDER BY v LIMIT 5'),
    ('SELECT i, ARRAY(SELECT v FROM t ORDER BY v LIMIT i OFFSET i)::text
      FROM unnest(ARRAY[1, 30, 0, NULL, 200000]) i ORDER BY i');
TABLE differences;
CALL flush();
TABLE differences;
CALL run('DELETE FROM t WHERE v IN (0, 299)');
TABLE differences;
CALL flush(compact => true);
TABLE differences;

EXPLAIN (COSTS OFF) SELECT * FROM t ORDER BY a, b DESC;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE a = 'a' ORDER BY b LIMIT 10;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE b % 2 = 0 ORDER BY v DESC LIMIT 10;

CREATE FOREIGN TABLE wide (k int, v int) SERVER hbase OPTIONS (rowkey 'k', auto_maintenance 'false');
INSERT INTO wide SELECT i, i * 7919 % 60013 FROM generate_series(1, 60000) i;
CALL flush(compact => true);
SELECT query, blocks('SELECT * FROM wide ORDER BY ' || query) <= most AS few
FROM (VALUES ('k LIMIT 5', 1), ('k DESC LIMIT 5', 1), ('v LIMIT 5', 5), ('v DESC LIMIT 3 OFFSET 2', 5),
             ('v DESC, k LIMIT 5', 5)) cases (query, most);

CREATE FOREIGN TABLE log (host int, at int) SERVER hbase
    OPTIONS (rowkey 'host, at desc', auto_maintenance 'false');
INSERT INTO log SELECT h, i FROM unnest('{1,2,2147483647}'::int[]) h, generate_series(1, 20000) i;
CALL flush(compact => true);
EXPLAIN (COSTS OFF) SELECT DISTINCT ON (host) * FROM log ORDER BY host, at DESC;
SELECT DISTINCT ON (host) * FROM log ORDER BY host, at DESC;
SELECT DISTINCT ON (host) * FROM log ORDER BY host DESC, at;
SELECT blocks('SELECT DISTINCT host FROM log') <= 8 AS few;

-- A paging query keeps its generic plan.
CALL make('pages', 'k int, v int', 'k');
CALL run('INSERT INTO pages SELECT i, i % 10 FROM generate_series(1, 200000) i');
PREPARE page AS SELECT k FROM pages WHERE k >= $1 ORDER BY k LIMIT $2 OFFSET $3;
DO $$
BEGIN
    FOR i IN 1..8 LOOP
        EXECUTE 'EXECUTE page(10, 20, 0)';
    END LOOP;
END $$;
SELECT generic_plans, custom_plans FROM pg_prepared_statements;
CALL flush();
EXECUTE page(1023, 2, 1);
EXECUTE page(199999, NULL, NULL);
EXECUTE page(1, 0, 0);
EXECUTE page(1, -1, 0);
DEALLOCATE ALL;

-- Partitions with different column orders are merged.
CREATE TABLE parts (k int, v int) PARTITION BY HASH (k);
CREATE FOREIGN TABLE part1 (k int, v int) SERVER hbase OPTIONS (rowkey 'k');
CREATE FOREIGN TABLE part2 (v int, k int) SERVER hbase OPTIONS (rowkey 'k desc');
ALTER TABLE parts ATTACH PARTITION part1 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
ALTER TABLE parts ATTACH PARTITION part2 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parts SELECT i, -i FROM generate_series(1, 3000) i;
SELECT shape('SELECT * FROM parts ORDER BY k LIMIT 4');
SELECT * FROM parts ORDER BY k LIMIT 4;
SELECT * FROM parts ORDER BY v LIMIT 4;

CALL finish();
