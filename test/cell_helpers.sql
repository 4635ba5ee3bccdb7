-- Shared by the tests of the cell functions.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';

-- A time in 2001, by its day.
CREATE FUNCTION pg_temp.day(n int) RETURNS timestamptz
    RETURN timestamptz '2000-12-31' + n * interval '1 day';

-- A cell on one line, with its day if it is from 2001.
CREATE FUNCTION pg_temp.line(c hbase.cell) RETURNS text
    RETURN concat_ws(' ', hbase.show(c.rowkey), c.col, nullif(c.kind, 'Put'), hbase.show(c.value),
                     CASE WHEN c.ts < '2002-01-01' THEN to_char(c.ts, '@FMDDD') END);

-- The first value that a statement gives, or its error.
CREATE FUNCTION pg_temp.try(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    detail text;
BEGIN
    IF statement ~* '^select' THEN
        EXECUTE statement INTO result;
    ELSE
        EXECUTE statement;
    END IF;
    RETURN coalesce(nullif(result, ''), 'ok');
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(E'\n    ', SQLSTATE || ' ' || SQLERRM, nullif(detail, ''));
END $$;

\pset format unaligned
\pset tuples_only on
\pset null NULL
