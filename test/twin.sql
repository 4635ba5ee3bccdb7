-- Included by tests that compare an hbase_fdw table with a heap table.  They
-- keep one in each of the schemas hb and heap, both named t, and end with
-- CALL twin.drop().

SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA twin;
CREATE SCHEMA heap;
CREATE SCHEMA hb;
GRANT USAGE ON SCHEMA twin, heap, hb TO PUBLIC;

-- What triggers have seen during the statement.
CREATE TABLE twin.events (n serial, event text);

CREATE FUNCTION twin.record() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO twin.events (event)
    VALUES (concat_ws(' ', lower(TG_WHEN), lower(TG_OP), OLD::text, NEW::text));
    RETURN coalesce(NEW, OLD);
END $$;

-- Run DDL in both schemas.  For the heap, FOREIGN and SERVER are left out.
CREATE PROCEDURE twin.ddl(commands text) LANGUAGE plpgsql
SET search_path = hb AS $$
BEGIN
    EXECUTE commands;
    SET LOCAL search_path = heap;
    EXECUTE regexp_replace(commands, 'FOREIGN | SERVER hbase( OPTIONS \([^)]*\))?', '', 'g');
END $$;

-- A statement's result or SQLSTATE, the triggers' events, and the rows of t.
CREATE FUNCTION twin.outcome(side text, command text) RETURNS text LANGUAGE plpgsql
SET search_path = hb AS $$
DECLARE
    lines text[];
    result record;
    n bigint;
    contents text;
BEGIN
    PERFORM set_config('search_path', side, true);
    DELETE FROM twin.events;
    BEGIN
        IF command ~ '^SELECT|RETURNING' THEN
            FOR result IN EXECUTE command LOOP
                lines := lines || ('returns ' || result::text);
            END LOOP;
            lines := ARRAY(SELECT l FROM unnest(lines) l ORDER BY l COLLATE "C");
        ELSE
            EXECUTE command;
            GET DIAGNOSTICS n = ROW_COUNT;
            lines := ARRAY['count ' || n];
        END IF;
    EXCEPTION WHEN OTHERS THEN
        lines := ARRAY['error ' || SQLSTATE];
    END;
    lines := lines || ARRAY(SELECT event FROM twin.events e ORDER BY e.n);

    SELECT count(*), string_agg(t::text, ' ' ORDER BY t::text COLLATE "C") INTO n, contents FROM t;
    IF n > 12 THEN
        contents := n || ' rows, ' || md5(contents);
    END IF;
    RETURN array_to_string(lines || concat_ws(' ', 'table', contents), E'\n');
END $$;

-- The outcome that both agree on.  The heap may be given its own statement.
CREATE FUNCTION twin.run(command text, on_heap text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    expected text := twin.outcome('heap', coalesce(on_heap, command));
    actual text := twin.outcome('hb', command);
BEGIN
    IF actual <> expected THEN
        RAISE E'the twins differ\n-- heap\n%\n-- hbase_fdw\n%', expected, actual;
    END IF;
    RETURN actual;
END $$;

CREATE PROCEDURE twin.drop() LANGUAGE sql AS 'DROP SCHEMA hb, heap, twin CASCADE';

\pset format unaligned
\pset tuples_only on
