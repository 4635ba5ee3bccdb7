-- For the tests of the shell and of filter strings.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
\pset format unaligned
\pset tuples_only on

-- A script's output without the server's timestamps, or else its error.
CREATE FUNCTION pg_temp.sh(script text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    RETURN QUERY SELECT regexp_replace(line, 'timestamp=\d{13}\M', 'timestamp=NOW')
                 FROM hbase.shell(script) line;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN NEXT concat_ws(E'\n    ', SQLSTATE || ' ' || SQLERRM, nullif(detail, ''), nullif(hint, ''));
END $$;

-- Each line as a script of its own, after the line itself.
CREATE FUNCTION pg_temp.each(scripts text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT line
    FROM regexp_split_to_table(btrim(scripts, E'\n'), '\n') script,
         LATERAL (SELECT '> ' || script UNION ALL SELECT pg_temp.sh(script)) lines (line)
$$;

CREATE FUNCTION pg_temp.options(regclass) RETURNS text LANGUAGE sql AS
    $$ SELECT array_to_string(ftoptions, ' ') FROM pg_foreign_table WHERE ftrelid = $1 $$;

CREATE FUNCTION pg_temp.starts(regclass) RETURNS text LANGUAGE sql AS
    $$ SELECT concat('[', string_agg(hbase.show(start_key), ' '), ']') FROM hbase.regions($1) $$;
