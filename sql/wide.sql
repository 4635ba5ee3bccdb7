-- Columns with qualifier '*'.
\set ECHO none
\i test/cell_helpers.sql
\set ECHO all

CREATE FOREIGN TABLE w (rowkey text COLLATE "C", name text, rest jsonb OPTIONS (qualifier '*'))
    SERVER hbase OPTIONS (versions '3');

-- Values are strings, and null is no cell.
INSERT INTO w VALUES ('a', 'Ann', '{"n": 1.50, "b": true, "gone": null, "": "", "*": "star"}'),
    ('b', NULL, '{}'), ('c', NULL, '{"\\x00\\xFF": "\\x80", "dir": "C:\\x\\x4g", "esc": "\\x5Cx41", "lines": "1\n2"}')
RETURNING *;
SELECT * FROM w;
SELECT pg_temp.line(c) FROM hbase.scan('w') c;
SELECT hbase.flush('w');
SELECT * FROM w;

SELECT pg_temp.try(format($$INSERT INTO w VALUES ('x', NULL, %L)$$, j)) FROM unnest(ARRAY[
    '[1]', '"x"', 'null', '{"a": {}}', '{"a": [1]}', '{"name": "x"}', '{"name": null}', '{"\\x00A": 1, "\\x00\\x41": 2}']) j;
SELECT pg_temp.try(format('CREATE FOREIGN TABLE bad (rowkey text, %s) SERVER hbase', c)) FROM unnest(ARRAY[
    $$a json OPTIONS (qualifier '*')$$, $$a jsonb OPTIONS (qualifier '*'), b jsonb OPTIONS (qualifier '*')$$]) c;

-- Any bytes survive being read and written back.
SELECT count(hbase.put('w', 'bytes', 'cf:' || hbase.show(b), b || 'x41' || b))
FROM (SELECT set_byte('\x00', 0, i) AS b FROM generate_series(0, 255) i) s;
INSERT INTO w SELECT 'copy', NULL, rest FROM w WHERE rowkey = 'bytes';
SELECT count(*) FROM hbase.get('w', 'bytes') a JOIN hbase.get('w', 'copy') b USING (col, value);

-- Text is stored and read as it is written, unless it spells bytes that are not text.
CREATE TEMP TABLE strings AS SELECT s, 's' || i AS rowkey FROM unnest(ARRAY[
    '\x41', '\x5Cx41', '\x5C', 'C:\temp\xFF', '\xC3\xA9\', '\xff', '\xFF', '\x5CxFF', '\x5Cx5CxFF', '\x00\x2A',
    '\' || repeat('x5C', 20) || 'x41']) WITH ORDINALITY u (s, i);
INSERT INTO w SELECT rowkey, NULL, jsonb_build_object(s, s) FROM strings;
SELECT left(s, 20) AS written, rest = jsonb_build_object(s, s) AS same, left(hbase.show(value), 24) AS stored
FROM strings JOIN w USING (rowkey), hbase.get('w', w.rowkey::bytea) ORDER BY length(w.rowkey), w.rowkey;
SELECT rest ->> '\x41' AS escape, rest ->> 'A' AS letter FROM w WHERE rowkey = 's1';
DELETE FROM w WHERE rowkey IN ('bytes', 'copy', 'b', 'c') OR rowkey LIKE 's%';
DROP TABLE strings;

-- UPDATE writes only the keys that change.
UPDATE w SET rest = rest - '' - '*' || '{"n": 2, "new": "x"}';
SELECT pg_temp.line(c) FROM hbase.get('w', 'a', versions => 3) c;

-- A row that only cells made goes with the last of them.
SELECT hbase.put('w', 'd', 'cf:x', '1'), hbase.put('w', 'd', 'cf:y', '2'), hbase.delete('w', 'd', 'cf:x');
SELECT * FROM w WHERE rowkey = 'd';
SELECT hbase.delete('w', 'd', 'cf:y');
SELECT count(*), count(*) FILTER (WHERE rowkey = 'd') FROM w;

-- Constraints judge the object that will be read.
ALTER FOREIGN TABLE w ALTER rest SET NOT NULL, ADD CHECK (rest -> 'n' <> '"0"');
SELECT left(pg_temp.try(format($$INSERT INTO w VALUES ('x', NULL, %L)$$, j)), 5) FROM unnest(ARRAY['{}', '{"n": 0}']) j;
ALTER FOREIGN TABLE w ALTER rest DROP NOT NULL, DROP CONSTRAINT w_rest_check;

-- A new column takes over the cells of its name, with their versions, if they convert.
INSERT INTO w VALUES ('e', 'Eve', NULL);
SELECT hbase.put('w', 'f', 'cf:n', '7', pg_temp.day(1)), hbase.put('w', 'f', 'cf:n', '8', pg_temp.day(2));
SELECT pg_temp.try('ALTER FOREIGN TABLE w ' || a) FROM unnest(ARRAY[
    $$ADD n int$$, $$ADD n int OPTIONS (encoding 'string')$$, $$ALTER name OPTIONS (qualifier 'n')$$,
    $$ALTER rest OPTIONS (SET qualifier 'rest')$$, $$ADD n numeric OPTIONS (encoding 'string') CHECK (n < 8)$$,
    $$ADD n numeric OPTIONS (encoding 'string')$$, $$ADD b bool OPTIONS (encoding 'string') DEFAULT false$$,
    $$ADD other jsonb$$, $$ALTER other OPTIONS (family 'o', qualifier '*')$$]) a;
SELECT * FROM w;
SELECT pg_temp.line(c) FROM hbase.scan('w', columns => '{cf:n}', versions => 3) c;

-- Dropped cells do not come back as dynamic ones.
ALTER FOREIGN TABLE w DROP n, DROP b;
SELECT pg_temp.line(c) FROM hbase.scan('w') c;

TRUNCATE w;
ALTER FOREIGN TABLE w ALTER other OPTIONS (family 'o', qualifier '*');
INSERT INTO w (rowkey, other) SELECT 'big', jsonb_object_agg(i, i) FROM generate_series(1, 20000) i;
SELECT pg_temp.line(c) FROM hbase.get('w', 'big', '{o:19999,o:2,o:0}') c;
SELECT count(*) FROM w, jsonb_each(other);

-- A row that was only cells leaves nothing behind once they are all deleted.
TRUNCATE w;
SELECT count(hbase.put('w', r::bytea, c, 'v'))
FROM unnest(ARRAY['a', 'b']) r, unnest(ARRAY['cf:name', 'cf:x', 'cf:y', 'o:z']) c;
SELECT count(hbase.delete('w', rowkey, col)) FROM hbase.scan('w') WHERE (rowkey, col) <> ('b', 'o:z');
SELECT hbase.major_compact('w');
SELECT * FROM w;
SELECT hbase.delete('w', 'b', 'o:z');
SELECT hbase.major_compact('w');
SELECT count(*) FROM hbase.store_files('w');

DROP FOREIGN TABLE w;
