-- What a query does not name is not read: other values of a later key column,
-- and other qualifiers of a wide row.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all

CALL make('plain', 'site int, at int, v int', 'site, at', $$, blocksize '1kB'$$);
CALL make('fancy', 'site text COLLATE "C", at text COLLATE "C", v int', 'salt(2, site), site, at desc', $$, blocksize '1kB'$$);
CALL make('short', 'site int, at int, v int', 'site, at', $$, blocksize '1kB'$$);
CALL run('INSERT INTO plain SELECT s, i, i FROM unnest(ARRAY[-1, 5, 2147483647]) s, generate_series(1, 8000) i');
CALL run($$INSERT INTO fancy SELECT site, 'the same start ' || lpad(at::text, 4, '0'), v FROM plain$$);
CALL run('INSERT INTO short SELECT i / 4, i % 4, i FROM generate_series(1, 8000) i');

INSERT INTO queries
SELECT format('SELECT * FROM %s %s', condition, ordering)
FROM unnest(ARRAY[
    'plain WHERE at = 4000', 'plain WHERE at IN (1, 3000, 3001, 8000)', 'plain WHERE at > 7990',
    'plain WHERE at BETWEEN 2000 AND 6000 AND v % 1000 = 0', 'plain WHERE at < 0', 'plain WHERE site > 0 AND at < 3',
    $$fancy WHERE at = 'the same start 4000'$$, $$fancy WHERE at LIKE 'the same start 700%'$$,
    'short WHERE at = 7']) condition,
    unnest(ARRAY['', 'ORDER BY site DESC, at DESC', 'ORDER BY site DESC, at', 'ORDER BY v, site LIMIT 4']) ordering;
INSERT INTO queries VALUES
    ('SELECT count(*), max(v) FROM plain WHERE at BETWEEN 100 AND 200'),
    ('SELECT DISTINCT ON (site) * FROM plain WHERE at > 5000 ORDER BY site, at');
TABLE differences;
SELECT (n ->> 'Memstore Rows')::int < 1000 AS few FROM nodes('SELECT * FROM plain WHERE at = 4000') n;
CALL flush();
TABLE differences;

-- The block index cannot tell the strings of "fancy" apart.  Short prefixes cause no seeks.
SELECT query, blocks(query), (SELECT n ->> 'Skip Seeks' FROM nodes(query) n LIMIT 1) AS seeks
FROM unnest(ARRAY[
    'SELECT * FROM plain WHERE at = 4000',
    'SELECT * FROM plain WHERE at = 4000 ORDER BY site DESC',
    $$SELECT * FROM fancy WHERE at = 'the same start 4000'$$,
    'SELECT * FROM fancy',
    'SELECT * FROM short WHERE at = 7']) query;
CALL run('DELETE FROM plain WHERE at % 1000 = 0 AND site = 5');
CALL run('UPDATE plain SET v = -v WHERE at % 50 = 1');
TABLE differences;

-- Wide rows
CREATE TABLE heap.wide (k int, cells jsonb) PARTITION BY LIST (k);
CREATE TABLE heap.wide_rows PARTITION OF heap.wide DEFAULT;
CREATE TABLE hb.wide (k int, cells jsonb) PARTITION BY LIST (k);
CREATE FOREIGN TABLE hb.wide_rows (cells jsonb OPTIONS (qualifier '*'), k int) SERVER hbase
    OPTIONS (rowkey 'salt(2), k', auto_maintenance 'false');
ALTER TABLE hb.wide ATTACH PARTITION hb.wide_rows DEFAULT;
CALL run($$INSERT INTO wide SELECT 1, jsonb_object_agg('q' || i, i::text) FROM generate_series(1, 50000) i$$);
CALL run($$INSERT INTO wide VALUES (2, '{"other": "x", "\\xFF": "y"}'), (3, NULL), (4, '{"q7": "q8", "q8": "z"}')$$);
DELETE FROM queries;
INSERT INTO queries VALUES
    ($$SELECT k, cells ->> 'q7', cells -> 'q49999', cells ? 'q7', cells ->> '\xFF' FROM wide ORDER BY k$$),
    ($$SELECT k FROM wide_rows WHERE NOT cells ? 'q7'$$),
    ($$SELECT max(cells ->> 'q8') FROM wide WHERE cells ? 'q7'$$),
    ($$SELECT cells ->> 'q7', cells FROM wide WHERE k > 1$$),
    ($$SELECT cells ->> 'q7', to_jsonb(w) FROM wide w WHERE k > 1$$),
    ($$SELECT cells ->> (cells ->> 'q7') FROM wide$$),
    ($$SELECT cells ->> 'q7', (SELECT count(*) FROM jsonb_each(cells)) FROM wide WHERE k > 1$$),
    ($$SELECT cells ->> 'q7', n FROM wide, LATERAL (SELECT count(*) FROM jsonb_each(cells)) s (n) WHERE k > 1$$),
    ($$SELECT cells ->> 'q7' FROM wide WHERE cells ? ANY (SELECT 'other')$$),
    ($$SELECT c ->> 'q7', c ->> 'q8' FROM (SELECT cells FROM wide UNION ALL SELECT cells FROM wide_rows) u (c)$$),
    ($$SELECT a.cells ->> 'q7', b.cells ->> 'q8' FROM wide a LEFT JOIN wide b ON a.k = b.k + 3$$);
TABLE differences;
CALL flush();
TABLE differences;
EXPLAIN (COSTS OFF) SELECT cells ->> 'q7' FROM wide WHERE k = 1 AND cells ? 'q40000';
SELECT blocks($$SELECT cells ->> 'q7' FROM wide WHERE k = 1 AND cells ? 'q40000'$$) AS some,
       blocks($$SELECT cells FROM wide WHERE k = 1$$) AS "all";

SET plan_cache_mode = force_generic_plan;
PREPARE member(text) AS SELECT cells ->> $1 AS value, cells ? $1 AS found FROM wide_rows WHERE k = 1;
EXECUTE member('q123');
EXECUTE member('absent');
EXECUTE member(NULL);
SELECT blocks($$EXECUTE member('q123')$$);

CALL finish();
