-- A cursor in the order of a column starts with the best blocks.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CALL make('t', 'k int, gone int, v int, few int, f float8, s text COLLATE "C"', 'k', $$, splits '{3000}'$$);
CALL run('ALTER TABLE t DROP COLUMN gone');
CALL run($$INSERT INTO t SELECT i, CASE WHEN i % 40 > 0 THEN i / 3 + i * 7 % 11 END, i % 3,
                                i * 37 % 1009 - 500, 'same rank ' || i * 13 % 5003
           FROM generate_series(1, 9000) i$$);
CALL flush();
CALL run('UPDATE t SET v = v + 2000 WHERE k % 700 = 1');
CALL run('DELETE FROM t WHERE k BETWEEN 8900 AND 8950');

CREATE FUNCTION twin.fetched(side text, query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    r record;
    result text[];
BEGIN
    PERFORM set_config('search_path', side || ', twin', true);
    EXECUTE 'DECLARE c CURSOR FOR ' || query;
    FOR r IN EXECUTE 'FETCH ALL c' LOOP
        result = array_append(result, r::text);
    END LOOP;
    EXECUTE 'CLOSE c';
    RETURN result;
END $$;
CREATE FUNCTION twin.best_first(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) DECLARE c CURSOR FOR ' || query INTO plan;
    RETURN plan ~ 'Sorted Best First';
END $$;

EXPLAIN (COSTS OFF) DECLARE c CURSOR FOR SELECT v FROM t WHERE v IS NOT NULL ORDER BY v DESC;

SELECT query, fetched('heap', query) = fetched('hb', query) AS same, best_first(query)
FROM (VALUES ('SELECT v FROM t ORDER BY v'),
             ('SELECT v FROM t ORDER BY v DESC'),
             ('SELECT v FROM t WHERE s LIKE ''%1%'' ORDER BY v DESC NULLS LAST'),
             ('SELECT few FROM t WHERE k > 100 ORDER BY few DESC'),
             ('SELECT t FROM t ORDER BY few, s DESC, k'),
             ('SELECT s, k + 1 FROM t ORDER BY s DESC, k'),
             ('SELECT f, v FROM t ORDER BY f, v NULLS FIRST'),
             ('SELECT v FROM t WHERE v < 40 OR s = '''' ORDER BY v'),
             ('SELECT v FROM t WHERE random() < 2 ORDER BY v'),
             ('SELECT v FROM t WHERE v > length(current_user) ORDER BY v'),
             ('SELECT v FROM t ORDER BY v, -k')) q (query);

-- Among rows that tie, none is lost and none comes twice.
SELECT count(*), count(DISTINCT row) FROM unnest(fetched('hb', 'SELECT k FROM t ORDER BY few')) row;

-- The first fetch looks at few of the rows.
CREATE FUNCTION twin.seen(int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN true; END';
BEGIN;
SET LOCAL track_functions = pl;
DECLARE c CURSOR FOR SELECT v FROM t WHERE v IS NOT NULL AND seen(k) ORDER BY v DESC;
MOVE 100 FROM c;
SELECT calls BETWEEN 100 AND 3000 AS few FROM pg_stat_xact_user_functions WHERE funcname = 'seen';
COMMIT;

-- Later rounds see what the first did.
BEGIN;
DECLARE c CURSOR FOR SELECT v FROM t WHERE v IS NOT NULL ORDER BY v DESC;
FETCH 2 FROM c;
UPDATE t SET v = -v;
SELECT hbase.major_compact('t');
MOVE 8700 FROM c;
FETCH 2 FROM c;
ROLLBACK;

-- A condition that changes its mind between fetches leaves the order intact.
BEGIN;
SET LOCAL twin.parity = 0;
DECLARE c CURSOR FOR SELECT v FROM t WHERE v % 2 <> current_setting('twin.parity')::int ORDER BY v;
MOVE 126 FROM c;
SET LOCAL twin.parity = 1;
FETCH 4 FROM c;
ROLLBACK;

CALL finish();
