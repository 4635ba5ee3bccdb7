-- The cell functions.  test/t/conformance.pl has the rules for versions and deletes.
\set ECHO none
\i test/cell_helpers.sql
\set ECHO all

CREATE FOREIGN TABLE c (
    rowkey text COLLATE "C", name text, n int2, raw bytea,
    w jsonb OPTIONS (family 'w', qualifier '*'),
    s jsonb OPTIONS (family 's', qualifier '*', encoding 'string')
) SERVER hbase OPTIONS (versions '3', "w.keep_deleted_cells" 'true', "s.compression" 'gz', "s.ttl" '100 years');
SELECT * FROM hbase.describe('c');

-- Cells and rows are the same data.
INSERT INTO c (rowkey, name, w) VALUES ('a', 'Ann', '{"x": 1}'), ('none', NULL, NULL);
SELECT hbase.put('c', k::bytea, 'w:x', k::bytea, pg_temp.day(1)) FROM unnest('{b,ba,c}'::text[]) k;
SELECT * FROM c;
SELECT pg_temp.line(c) FROM hbase.scan('c') c;

-- Ranges.  max_rows counts the rows that give a cell.
SELECT a, pg_temp.try(format($$SELECT string_agg(hbase.show(rowkey), ' ') FROM hbase.scan('c', %s)$$, a))
FROM unnest(ARRAY[
    $$'b'$$, $$start => 'b', stop => 'c'$$, $$'b', 'b0', 'z'$$, $$start => '', stop => ''$$, $$start => 'c', stop => 'b'$$,
    $$reversed => true$$, $$start => 'ba', stop => 'a', reversed => true$$, $$'b', reversed => true$$,
    $$max_rows => 2$$, $$max_rows => 0$$, $$max_rows => 1, reversed => true$$, $$max_rows => 1, max_ts => '2002-01-01'$$,
    $$columns => '{cf}'$$, $$columns => '{w:x,w,w:x,w:y}'$$, $$columns => '{w:y,cf:name,w:y}'$$]) a;
SELECT count(*) FROM hbase.get('c', NULL);

SELECT pg_temp.try('SELECT ' || q) FROM unnest(ARRAY[
    $$hbase.scan('c', versions => 0)$$, $$hbase.scan('c', max_rows => -1)$$,
    $$hbase.scan('c', min_ts => 'infinity', max_ts => now())$$, $$hbase.scan('c', columns => '{w:x}', raw => true)$$,
    $$hbase.scan('c', columns => '{NULL}')$$, $$hbase.scan(NULL)$$, $$hbase.get('pg_class', 'a')$$,
    $$hbase.get('c', 'a', '{x:y}')$$, $$hbase.get('c', 'a', '{cf:nope}')$$, $$hbase.put('c', 'a', 'cf:nope', '')$$,
    $$hbase.put('c', 'a', 'cf:rowkey', '')$$, $$hbase.put('c', 'a', 'w', '')$$, $$hbase.put('c', 'a', 'w:x', NULL)$$,
    $$hbase.delete('c', NULL)$$, $$hbase.put('c', 'a', 'w:x', '', 'infinity')$$,
    $$hbase.put('c', 'a', 'w:x', '', ttl => '0')$$, $$hbase.put('c', 'a', 'w:' || repeat('q', 65537), '')$$,
    $$hbase.history(1, 'a')$$, $$hbase.history(NULL::c, 'a', 'b')$$]) q;

-- A raw scan shows the markers.
SELECT hbase.put('c', 'm', 'w:x', 'v', pg_temp.day(d)) FROM generate_series(1, 3) d;
SELECT hbase.delete('c', 'm', 'w:x', exact => true), hbase.delete('c', 'm', 'w:x', pg_temp.day(1)),
       hbase.delete('c', 'm', NULL, pg_temp.day(4), true), hbase.delete('c', 'm', 'w', pg_temp.day(1));
SELECT pg_temp.line(c) FROM hbase.scan('c', 'm', columns => '{w}', versions => 9, raw => true) c;
SELECT pg_temp.line(c) FROM hbase.get('c', 'm', versions => 9) c;

-- Calls see each other, but their statement does not see them.
SELECT hbase.increment('c', 'i', 'cf:n', i), (SELECT count(*) FROM c WHERE rowkey = 'i') FROM generate_series(1, 3) i;
SELECT hbase.put('c', 'i', 'w:x', 'new'), (SELECT pg_temp.line(c) FROM hbase.get('c', 'i', '{w:x}') c);
BEGIN;
SAVEPOINT s;
SELECT hbase.increment('c', 'i', 'cf:n', 100);
ROLLBACK TO s;
SELECT hbase.increment('c', 'i', 'cf:n', 0);
ROLLBACK;
BEGIN READ ONLY;
SELECT pg_temp.try($$SELECT hbase.increment('c', 'i', 'cf:n')$$), count(*) FROM hbase.get('c', 'i');
ROLLBACK;

-- Counters: an integer column overflows as in SQL, and 8 bare bytes wrap.
SELECT hbase.increment('c', 'i', 'w:n', 9223372036854775807), hbase.increment('c', 'i', 'w:n'),
       hbase.increment('c', 'i', 'cf:raw', -2), hbase.increment('c', 'i', 's:n', 41), hbase.increment('c', 'i', 's:n');
SELECT n, raw, w, s FROM c WHERE rowkey = 'i';
SELECT hbase.put('c', 'i', 'w:empty', '');
SELECT pg_temp.try(format($$SELECT hbase.increment('c', 'i', %s)$$, a))
FROM unnest(ARRAY[$$'cf:n', 32767$$, $$'w:x'$$, $$'w:empty'$$, $$'cf:name'$$, $$'w:n', NULL$$]) a;

-- The new version is the newest, even after one from the future.
SELECT hbase.put('c', 'f', 'w:n', hbase.to_bytes(5::int8), '2200-01-01'), hbase.increment('c', 'f', 'w:n'),
       hbase.append('c', 'f', 'w:n', '!');
SELECT ts, value FROM hbase.get('c', 'f', versions => 3);
SELECT hbase.check_and_put('c', 'f', 'w:n', '\x000000000000000621', 'w:m', 'x'),
       (SELECT ts FROM hbase.get('c', 'f', '{w:m}'));

SELECT hbase.show(hbase.append('c', 'p', 'cf:name', s::bytea)) FROM unnest('{ab,"",c}'::text[]) s;
SELECT pg_temp.try($$SELECT hbase.append('c', 'i', 'cf:n', 'x')$$);

-- Checks: NULL or nothing expects a cell that is missing or empty.
SELECT checked, expected, hbase.check_and_put('c', 'i', checked, expected::bytea, 'w:out', 'x') FROM (VALUES
    ('w:x', 'new'), ('w:x', 'ne'), ('w:x', NULL), ('w:x', ''), ('w:missing', NULL), ('w:missing', ''),
    ('w:missing', 'x'), ('w:empty', NULL), ('cf:n', '\x0006')) t (checked, expected);
SELECT hbase.check_and_put('c', 'q', 'cf:name', NULL, 'cf:name', v::bytea) FROM unnest('{first,second}'::text[]) v;
SELECT hbase.check_and_put('c', 'r', 'cf:name', 'x', 'cf:name', 'y');
SELECT rowkey, name FROM c WHERE rowkey IN ('q', 'r');
SELECT hbase.check_and_delete('c', 'i', 'w:x', 'old', 'w:x'), hbase.check_and_delete('c', 'i', 'w:x', 'new', 'w:out'),
       hbase.check_and_delete('c', 'i', 'w:x', 'new', 'cf');
SELECT col FROM hbase.get('c', 'i');
SELECT hbase.check_and_delete('c', 'i', 'w:x', 'new');
SELECT count(*) FROM c WHERE rowkey = 'i';

-- A row's history, with and without kept deletes.
CREATE FOREIGN TABLE h (k numeric, a text, b int, w jsonb OPTIONS (qualifier '*'))
    SERVER hbase OPTIONS (rowkey 'k', versions '5', keep_deleted_cells 'true');
INSERT INTO h VALUES (1.50);
UPDATE h SET a = 'one', b = 1;
UPDATE h SET b = 2, w = '{"x": "y"}';
UPDATE h SET a = NULL;
SELECT "row" FROM hbase.history(NULL::h, 1.5) ORDER BY ts;
DELETE FROM h;
SELECT (r."row").b, r."row" IS NULL FROM hbase.history(NULL::h, 1.5) r LIMIT 2;
SELECT hbase.put('c', 'h', 'cf:name', ('v' || d)::bytea, pg_temp.day(d)) FROM generate_series(1, 4) d;
SELECT ts, ("row").name FROM hbase.history(NULL::c, 'h');
SELECT count(*) FROM hbase.history(NULL::c, 'nobody');

DROP FOREIGN TABLE c, h;
