-- A table that is loaded from another's store cannot be told from it: not by
-- reading, not by dumping it again, and not by writing on.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA store_cells;
SET search_path = store_cells;
SET synchronous_commit = off;

-- Times to live end at noon, far from any timestamp.
CREATE TABLE start AS SELECT now() AS at;
CREATE FUNCTION day(n int) RETURNS timestamptz RETURN (TABLE start) + n * interval '24 hours';
CREATE FUNCTION any_of(VARIADIC items anycompatiblearray) RETURNS anycompatible LANGUAGE sql
    AS 'SELECT items[1 + floor(random() * cardinality(items))]';
CREATE FUNCTION any_day() RETURNS timestamptz RETURN day(any_of(-9, -8, -7, -4, -3, -2, -1, 2, 3));

-- Statements in which @ stands for the table
CREATE FUNCTION cell_write(wide bool) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    key text := format('hbase.rowkey(''@'', %s::numeric, day(%s))', any_of(1, 2, 3, 4, 5, 6), any_of(-1, -6));
    col text := CASE WHEN wide AND random() < 0.6 THEN any_of('f:p', 'f:', 'f:\x00\xFF"', 'h:p', 'h:q')
                     ELSE any_of('f:x', 'g:y') END;
    value bytea := any_of('', 'NULL', '\\x41', repeat('long', 9), floor(random() * 1000)::text);
BEGIN
    IF random() < 0.7 THEN
        RETURN format('SELECT hbase.put(''@'', %s, %L, %L, %L, %L)', key, col,
                      CASE WHEN col <> 'f:x' AND random() < 0.2 THEN value || '\x00ff' ELSE value END,
                      any_day(), any_of(NULL, NULL, NULL, '60 hours', '1000 hours'));
    END IF;
    col := any_of(col, col, col, left(col, 1), left(col, 1), NULL);
    RETURN format('SELECT hbase.delete(''@'', %s, %L, %L, %L)', key, col, any_day(),
                  col IS NOT NULL AND random() < 0.5);
END $$;

CREATE FUNCTION sql_write(wide bool) RETURNS text RETURN format(any_of(
    'INSERT INTO @ (k, t, x) VALUES (%s.0, day(-1), %L) ON CONFLICT DO NOTHING',
    'INSERT INTO @ (k, t) VALUES (%s, day(-6)) ON CONFLICT DO NOTHING',
    'UPDATE @ SET x = %2$L WHERE k = %1$s',
    'UPDATE @ SET y = NULL WHERE k = %s',
    'DELETE FROM @ WHERE k = %s',
    CASE WHEN wide THEN 'UPDATE @ SET f = ''{"p": "%2$s", "r": 1}'', h = NULL WHERE k = %1$s' ELSE 'SELECT' END),
    any_of(1, 2, 3), floor(random() * 1000));

CREATE FUNCTION expect_same(query text, stage text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    difference text;
BEGIN
    EXECUTE format($q$
        WITH a AS (SELECT r::text FROM (%s) r), b AS (SELECT r::text FROM (%s) r)
        SELECT concat_ws(E'\n',
            (SELECT string_agg('- ' || r, E'\n') FROM (TABLE a EXCEPT ALL TABLE b) d),
            (SELECT string_agg('+ ' || r, E'\n') FROM (TABLE b EXCEPT ALL TABLE a) d))$q$,
        replace(query, '@', 'original'), replace(query, '@', 'restored')) INTO difference;
    IF difference <> '' THEN
        RAISE '%: % differs', stage, query USING DETAIL = difference;
    END IF;
END $$;

CREATE FUNCTION expect_same_answers(stage text) RETURNS void LANGUAGE sql AS $$
    SELECT expect_same('TABLE @', stage);
    SELECT expect_same(format('SELECT * FROM hbase.scan(''@'', versions => 99, min_ts => %L, max_ts => %L)',
                              day(low), day(high)), stage)
        FROM (VALUES (NULL, NULL), (NULL, -7), (NULL, -3), (-4, -1), (NULL, 0), (-2, 3)) r (low, high);
$$;

CREATE TABLE kinds (kind text);

CREATE PROCEDURE round_trip(options text, wide bool, seed int) LANGUAGE plpgsql AS $$
DECLARE
    stage text := format('%s, wide %s, seed %s', options, wide, seed);
    command text;
BEGIN
    PERFORM setseed(seed / 1000.0);
    FOREACH command IN ARRAY '{original,restored}'::text[] LOOP
        EXECUTE format($q$CREATE FOREIGN TABLE %s (k numeric, t timestamptz,
                x text OPTIONS (family 'f'), y bytea OPTIONS (family 'g') %s)
            SERVER hbase OPTIONS (rowkey 'k, t desc', auto_maintenance 'false', %s)$q$, command,
            CASE WHEN wide THEN $q$, f jsonb OPTIONS (family 'f', qualifier '*'),
                                     h jsonb OPTIONS (family 'h', qualifier '*')$q$ END, options);
    END LOOP;

    FOR i IN 1..200 LOOP
        command := CASE WHEN random() < 0.85 THEN cell_write(wide)
                        WHEN random() < 0.8 THEN sql_write(wide)
                        ELSE format('SELECT hbase.%s(''@'')', any_of('flush', 'flush', 'compact', 'major_compact')) END;
        EXECUTE replace(command, '@', 'original');
        COMMIT;
    END LOOP;

    INSERT INTO restored_store TABLE original_store;
    INSERT INTO kinds SELECT m[1] FROM original_store, regexp_matches(lines, '^\w+', 'gn') m;
    COMMIT;
    PERFORM expect_same('TABLE @_store', stage);
    PERFORM expect_same_answers(stage);

    FOR i IN 1..80 LOOP
        command := cell_write(wide);
        EXECUTE replace(command, '@', 'original');
        EXECUTE replace(command, '@', 'restored');
    END LOOP;
    COMMIT;
    PERFORM expect_same_answers(stage || ', written on');

    FOR i IN 1..10 LOOP
        command := sql_write(wide);
        EXECUTE replace(command, '@', 'original');
        EXECUTE replace(command, '@', 'restored');
    END LOOP;
    PERFORM expect_same('TABLE @', stage || ', written on in SQL');
    DROP FOREIGN TABLE original, restored;
END $$;

CREATE PROCEDURE round_trips(first_seed int) LANGUAGE plpgsql AS $$
DECLARE
    seed int := first_seed;
    setup record;
BEGIN
    FOR setup IN
        SELECT format('new_version_behavior %L, keep_deleted_cells %L, %s', modern, keep, rest) AS options, wide
        FROM unnest('{true,false}'::text[]) modern, unnest('{false,true,ttl}'::text[]) keep,
             unnest('{false,true}'::bool[]) wide, unnest(ARRAY[
                $o$versions '1'$o$,
                $o$versions '3', is_mob 'true', mob_threshold '20'$o$,
                $o$versions '3', ttl '132 hours'$o$,
                $o$versions '3', "f.min_versions" '1', "f.ttl" '132 hours'$o$,
                $o$versions '2', ttl '132 hours', ttl_column 't'$o$]) rest
        WHERE keep <> 'ttl' OR rest LIKE '%hours'''
        ORDER BY 1, 2
    LOOP
        seed := seed + 1;
        CALL round_trip(setup.options, setup.wide, seed);
    END LOOP;
END $$;

CALL round_trips(0);
SELECT DISTINCT kind COLLATE "C" FROM kinds ORDER BY 1;

DROP SCHEMA store_cells CASCADE;
