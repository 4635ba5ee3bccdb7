-- Salts and reversal change where rows are stored, and nothing that a query can see.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
\set SHOW_CONTEXT never

-- Sequential keys spread evenly, over a region per bucket.
CALL make('events', 'id int8, v int', 'salt(8), id', $$, blocksize '4kB'$$);
CALL make('calls', 'phone text COLLATE "C", n int, v int', 'salt(4), phone, n desc', $$, blocksize '4kB'$$);
CALL make('homes', 'phone text COLLATE "C", n int, v int', 'salt(4, phone), phone, n desc', $$, blocksize '4kB'$$);
CALL make('tails', 'a int, b int, v int', 'salt(4, b), a, b');
CALL make('hosts', 'name text COLLATE "C", v int', 'reverse(name)', $$, blocksize '1kB'$$);
CALL make('ids', 'id int, v int', 'reverse(id)', $$, splits '{64,128,192}'$$);
CALL make('bytes', 'k bytea, v int', 'salt(256), k');
CALL run('INSERT INTO events SELECT i, i % 97 FROM generate_series(1, 16000) i');
CALL run('INSERT INTO calls SELECT 13000 + i / 100, i % 100, i FROM generate_series(0, 15999) i');
CALL run('INSERT INTO homes SELECT * FROM calls');
CALL run('INSERT INTO tails SELECT i / 20, i % 20, i FROM generate_series(0, 399) i');
CALL run($$INSERT INTO hosts SELECT 'h' || i || '.d' || i % 40 || '.org', i FROM generate_series(1, 4000) i$$);
CALL run($$INSERT INTO hosts VALUES ('', 0), ('100%', 0), ('a_b', 0), ('axb', 0), ('a\b', 0)$$);
CALL run('INSERT INTO ids SELECT i, i FROM generate_series(-512, 511) i');
CALL run($$INSERT INTO bytes VALUES ('\x05', 1), ('\x0500', 2), ('\x0501', 3), ('', 4), ('\xffff', 5)$$);

CREATE FUNCTION twin.spread(tbl regclass) RETURNS TABLE (start_key bytea, "rows" bigint)
LANGUAGE sql AS $$
    SELECT r.start_key, (SELECT count(DISTINCT rowkey) FROM hbase.scan(tbl, start => r.start_key, stop => r.end_key))
    FROM hbase.regions(tbl) r
$$;
SELECT * FROM spread('events');
SELECT * FROM spread('ids');

-- The stored form must never change.
SELECT hbase.rowkey('events', 1), hbase.rowkey('events', 2), hbase.rowkey('calls', 'ab', 1),
       hbase.rowkey('homes', 'ab'), hbase.rowkey('hosts', 'abc'), hbase.rowkey('ids', 258);

INSERT INTO queries VALUES
    ('SELECT * FROM events WHERE id = 77'),
    ('SELECT * FROM events WHERE id IN (9, 3, 16001, 500) ORDER BY id DESC'),
    ('SELECT * FROM events WHERE id > 15000 AND v < 50 ORDER BY id'),
    ('SELECT * FROM events WHERE id % 1000 = 1 ORDER BY id DESC LIMIT 9 OFFSET 2'),
    ('SELECT min(id), max(id), count(*) FROM events WHERE id < 9000'),
    ('SELECT max(id) FROM events'),
    ('SELECT id / 4000, count(*) FROM events GROUP BY 1'),
    ('SELECT i, (SELECT id FROM events WHERE id > i * 4000 ORDER BY id LIMIT 1) FROM generate_series(0, 5) i'),
    ('SELECT count(*) FROM events WHERE id = ANY (ARRAY(SELECT generate_series(1, 70000, 3)))'),
    ($$SELECT * FROM bytes WHERE k LIKE ANY (ARRAY(SELECT int4send(i) || '%' FROM generate_series(1, 5000) i) || '\005%'::bytea)$$),
    ('SELECT * FROM bytes ORDER BY k'),
    ('SELECT * FROM bytes ORDER BY k DESC'),
    ($$SELECT * FROM bytes WHERE k = '\x05'$$),
    ($$SELECT * FROM bytes WHERE k = '\x0500'$$),
    ($$SELECT * FROM bytes WHERE k = ''$$),
    ('SELECT * FROM tails WHERE b = 7 ORDER BY a DESC'),
    ('SELECT * FROM tails WHERE b IN (7, 8) AND a > 3 ORDER BY a, b'),
    ('SELECT * FROM ids WHERE id IN (-1, 0, 256) OR id = 7'),
    ('SELECT * FROM ids WHERE id BETWEEN -3 AND 300 AND id <> 5 ORDER BY id'),
    ('SELECT min(id), max(id), sum(id) FROM ids WHERE id <> 5000000000'),
    ('SELECT * FROM hosts ORDER BY name LIMIT 9'),
    ($$SELECT * FROM hosts WHERE name ^@ 'h39' OR name ~ '^a'$$);
INSERT INTO queries
SELECT format(query, tbl) FROM unnest('{calls,homes}'::text[]) tbl, unnest(ARRAY[
    $$SELECT * FROM %s WHERE phone LIKE '1301%%' ORDER BY phone, n DESC$$,
    $$SELECT * FROM %s WHERE phone = '13007' ORDER BY n LIMIT 5$$,
    $$SELECT * FROM %s WHERE phone IN ('13007', '13100') AND n < 3 ORDER BY phone DESC, n$$,
    $$SELECT min(n), max(n) FROM %s WHERE phone = '13007'$$,
    $$SELECT phone, max(v), count(*) FROM %s GROUP BY phone ORDER BY phone$$,
    $$SELECT phone, min(n), sum(v) FROM %s WHERE phone > '13100' GROUP BY phone$$,
    $$SELECT DISTINCT phone FROM %s ORDER BY phone DESC$$,
    $$SELECT DISTINCT ON (phone) * FROM %s WHERE v %% 3 = 0 ORDER BY phone, n DESC$$]) query;
INSERT INTO queries
SELECT format(query, pattern) FROM unnest(ARRAY[
    'SELECT * FROM hosts WHERE name LIKE %L', 'SELECT * FROM hosts WHERE name LIKE (SELECT %L)']) query,
    unnest(ARRAY['%.d7.org', '%%7.org', 'h1%.d7.org', '_1.d1.org', '%.d_.org', 'h7.d7.org', 'h7%', '%', '',
                 '%\%', '%\_b', '%_b', 'a\_b', '%\\b']) pattern;
TABLE differences;
CALL flush();
TABLE differences;

-- What is read
EXPLAIN (COSTS OFF) SELECT * FROM events WHERE id > 100 ORDER BY id DESC LIMIT 3;
EXPLAIN (COSTS OFF) SELECT * FROM homes WHERE phone = '13007' ORDER BY n DESC;
SELECT query, shape(query), blocks(query),
       (SELECT n ->> 'Regions' FROM nodes(query) n WHERE n ? 'Regions') AS regions
FROM unnest(ARRAY[
    'SELECT * FROM events WHERE id = 77',
    'SELECT * FROM events WHERE id IN (1, 2)',
    'SELECT * FROM events ORDER BY id LIMIT 3',
    $$SELECT * FROM calls WHERE phone = '13007'$$,
    $$SELECT * FROM homes WHERE phone = '13007'$$,
    $$SELECT DISTINCT ON (phone) * FROM calls WHERE phone ^@ '1301' ORDER BY phone, n DESC$$,
    'SELECT * FROM tails WHERE b = 7',
    $$SELECT * FROM hosts WHERE name LIKE '%.d7.org'$$]) query;
SELECT n ->> 'Files Skipped by Bloom' AS skipped FROM nodes($$SELECT * FROM calls WHERE phone = '13007x'$$) n;

SET enable_hashjoin = off;
SET enable_nestloop = off;
INSERT INTO queries VALUES ('SELECT count(*), sum(a.v - b.v) FROM events a JOIN events b USING (id)');
SELECT shape('SELECT count(*), sum(a.v - b.v) FROM events a JOIN events b USING (id)');

-- Writes find the bucket, also when a row moves to another.
CALL run('UPDATE events SET id = -id WHERE id % 500 = 0');
CALL run($$DELETE FROM calls WHERE phone = '13011' OR n = 99$$);
CALL run($$UPDATE homes SET v = 0 WHERE phone = '13007' AND n > 50$$);
TABLE differences;
RESET enable_hashjoin;
RESET enable_nestloop;
CALL flush(compact => true);
TABLE differences;

INSERT INTO calls VALUES ('13000', 1, 0);
INSERT INTO hosts VALUES ('axb', 0);
INSERT INTO calls VALUES ('13000', 1, -1) ON CONFLICT (n, phone) DO UPDATE SET v = excluded.v RETURNING *;
SELECT hbase.put('events', hbase.rowkey('events', 20000), 'cf:v', hbase.to_bytes(5));
SELECT * FROM events WHERE id = 20000;
SELECT hbase.put('events', set_byte(hbase.rowkey('events', 20000), 0, 200), 'cf:v', hbase.to_bytes(5));
SELECT hbase.rowkey('calls', '13000');

-- A key that was deleted and inserted again and again costs one block to look up.
DO $$ BEGIN
    FOR i IN 1..2000 LOOP
        DELETE FROM events WHERE id = 77;
        INSERT INTO events VALUES (77, i);
    END LOOP;
END $$;
CALL flush(compact => true);
SELECT v, blocks('SELECT * FROM events WHERE id = 77') FROM events WHERE id = 77;

-- DISTINCT on a descending part, one of whose values is a prefix of another
CREATE FOREIGN TABLE nested (a text COLLATE "C", b int) SERVER hbase OPTIONS (rowkey 'salt(2), a desc, b');
INSERT INTO nested VALUES ('a', 1), ('a', 2), ('ab', 1);
SELECT DISTINCT a FROM nested ORDER BY a DESC;

-- Every key type can be salted and reversed, and equal values stay one key.
DO $$
DECLARE
    t record;
BEGIN
    DELETE FROM queries;
    FOR t IN SELECT 't' || row_number() OVER () AS name, * FROM (VALUES
        ('bool', '{f,t}'::text[], 'true'), ('int2', '{-32768,-1,128,258}', '258'),
        ('float4', '{-0,1.5,NaN}', '0'), ('float8', '{-0,1.5,-Infinity}', '0'),
        ('numeric', '{1.50,-2,1e30}', '1.5'), ('char(4)', '{a,"b c",""}', 'a  '),
        ('varchar', ARRAY['', 'ab', chr(1), convert_from('\x61c3a9e282ac', getdatabaseencoding())], 'ab'),
        ('bytea', '{\\x,\\x0001,\\xff00}', '\x0001'), ('date', '{2026-01-01,infinity}', '2026-01-01'),
        ('time', '{00:00,24:00}', '24:00'), ('timestamptz', '{2026-01-01,-infinity}', '2026-01-01 01:00+01'),
        ('uuid', '{00010203-0405-0607-0809-0a0b0c0d0e0f}', '000102030405060708090a0b0c0d0e0f'),
        ('inet', '{10.0.0.1/8,::1}', '::1/128')) types (type, pool, probe) LOOP
        CALL make(t.name, format('a %1$s, b %1$s', t.type), 'salt(3), reverse(a) desc, reverse(b)');
        CALL run(format('INSERT INTO %s SELECT * FROM unnest(%2$L::%3$s[]) a, unnest(%2$L::%3$s[]) b',
                        t.name, t.pool, t.type));
        INSERT INTO queries VALUES (format('SELECT * FROM %s', t.name)),
            (format('SELECT * FROM %s WHERE a = %2$L AND b = %2$L', t.name, t.probe)),
            (format('SELECT * FROM %s WHERE b = %2$L AND a <> %2$L', t.name, t.probe));
    END LOOP;
END $$;
TABLE differences;
CALL flush();
TABLE differences;

-- The option follows a rename; splits apply in each bucket; a wide row stays whole.
CREATE FOREIGN TABLE mixed (salt int, reverse text, at date, more jsonb OPTIONS (qualifier '*')) SERVER hbase
    OPTIONS (rowkey 'SALT ( 2 , at, salt ), salt, reverse(reverse) desc, at', splits '{10}',
             ttl '100 years', ttl_column 'at');
ALTER TABLE mixed RENAME salt TO "Pepper";
SELECT option_value FROM pg_foreign_table, pg_options_to_table(ftoptions)
WHERE ftrelid = 'mixed'::regclass AND option_name = 'rowkey';
INSERT INTO mixed VALUES (1, 'ab', '2020-01-01', '{"x": "1"}'), (20, 'cd', '2020-01-01', '{"y": "2"}'),
                         (3, 'expired', '1800-01-01', '{"z": "3"}');
SELECT hbase.flush('mixed');
SELECT * FROM mixed ORDER BY 1;
SELECT start_key, start_key_text FROM hbase.regions('mixed');
ALTER FOREIGN TABLE mixed OPTIONS (SET rowkey 'salt(3, at, "Pepper"), "Pepper", reverse(reverse) desc, at');
CREATE FOREIGN TABLE bad (at date) SERVER hbase OPTIONS (rowkey 'reverse(at)', ttl '1 day', ttl_column 'at');

CALL finish();
