-- Shared by the tests of reading.  Each table exists twice, as hb.NAME and as
-- heap.NAME, and a statement is run against either by setting search_path.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
SET timezone = 'UTC';
SET datestyle = 'ISO, YMD';
SET intervalstyle = postgres;
SET jit = off;
CREATE SCHEMA hb;
CREATE SCHEMA heap;
CREATE SCHEMA twin;
SET search_path = hb, twin;

-- An order that is not that of the bytes, where the database's encoding has one.
DO $$ BEGIN
    CREATE COLLATION twin.linguistic FROM "und-x-icu";
EXCEPTION WHEN undefined_object THEN
    CREATE COLLATION twin.linguistic FROM "C";
END $$;

CREATE PROCEDURE twin.make(name text, columns text, rowkey text, options text = '')
LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format('CREATE TABLE heap.%I (%s)', name, columns);
    EXECUTE format('CREATE FOREIGN TABLE hb.%I (%s) SERVER hbase
                    OPTIONS (rowkey %L, auto_maintenance ''false'' %s)',
                   name, columns, rowkey, options);
END $$;

CREATE PROCEDURE twin.run(statement text) LANGUAGE plpgsql SET search_path = heap, twin AS $$
BEGIN
    EXECUTE statement;
    SET LOCAL search_path = hb, twin;
    EXECUTE statement;
END $$;

-- Flush every table, and perhaps leave it with one file in each region.
CREATE PROCEDURE twin.flush(compact bool = false) LANGUAGE plpgsql AS $$
DECLARE
    tbl regclass;
BEGIN
    FOR tbl IN SELECT oid FROM pg_class WHERE relnamespace = 'hb'::regnamespace AND relkind = 'f' LOOP
        PERFORM hbase.flush(tbl);
        PERFORM hbase.major_compact(tbl) WHERE compact;
    END LOOP;
END $$;

-- The order of the rows counts if the query has an ORDER BY.
CREATE FUNCTION twin.answer(side text, query text) RETURNS text[]
LANGUAGE plpgsql SET search_path = twin AS $$
DECLARE
    r record;
    result text[] = '{}';
BEGIN
    PERFORM set_config('search_path', side || ', twin', true);

    -- A loop over a query's rows has no parallel workers.
    IF current_setting('twin.at_once', true) = 'on' THEN
        EXECUTE format('SELECT ARRAY(SELECT answer::text FROM (%s) answer)', query) INTO result;
    ELSE
        FOR r IN EXECUTE query LOOP
            result = result || r::text;
        END LOOP;
    END IF;
    RETURN CASE WHEN query ~ 'ORDER BY' THEN result
                ELSE ARRAY(SELECT x FROM unnest(result) x ORDER BY x COLLATE "C") END;
END $$;

CREATE TABLE twin.queries (query text);

-- No rows are the right result.
CREATE VIEW twin.differences AS
    WITH answers AS MATERIALIZED (
        SELECT query, twin.answer('hb', query) AS got, twin.answer('heap', query) AS expected
        FROM twin.queries)
    SELECT query, left(got::text, 200) AS got, left(expected::text, 200) AS expected
    FROM answers WHERE got <> expected;

-- EXPLAIN ANALYZE's nodes, from the top.
CREATE FUNCTION twin.nodes(query text) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN QUERY SELECT jsonb_path_query(plan, 'strict $.** ? (exists(@."Node Type"))');
END $$;

CREATE FUNCTION twin.shape(query text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(n ->> 'Node Type', ' > ') FROM twin.nodes(query) n
$$;

-- NULL if the rows were not in blocks to begin with.
CREATE FUNCTION twin.blocks(query text) RETURNS bigint LANGUAGE sql AS $$
    SELECT sum((n ->> 'Blocks Read')::int) FROM twin.nodes(query) n
    HAVING sum((n ->> 'Memstore Rows')::int) = 0
$$;

CREATE FUNCTION twin.estimate(query text) RETURNS numeric LANGUAGE sql AS $$
    SELECT (n ->> 'Plan Rows')::numeric FROM twin.nodes(query) n LIMIT 1
$$;

CREATE PROCEDURE twin.finish() LANGUAGE sql AS $$
    DROP SCHEMA hb, heap, twin CASCADE
$$;
