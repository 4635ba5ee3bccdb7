-- Table and column options: what is accepted, and the errors for what is not.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;

-- Every option at once.  Values are in any letter case.
CREATE FOREIGN TABLE opt (
    k int,
    "Mixed, ""Case""" text COLLATE "C",
    a int OPTIONS (family 'my.extra', qualifier 'q', encoding 'Binary'),
    b int OPTIONS (qualifier 'q')
) SERVER hbase OPTIONS (
    rowkey ' K asc,"Mixed, ""Case"""DESC ', on_duplicate 'Overwrite', splits '{30,10,20}',
    "my.extra.versions" '5', versions '2', compression 'ZSTD', "cf.compression" 'snappy',
    data_block_encoding 'FAST_DIFF', blocksize '8192', "cf.blocksize" '16kB', bloomfilter 'NONE',
    max_filesize '10GB', memstore_flushsize '64kB', blocking_store_files '20',
    compaction_min '2', compaction_max '4', compaction_ratio '1.5', auto_maintenance 'off');
INSERT INTO opt VALUES (1, 'x', 1, 2), (1, 'x', 3, 4);
SELECT * FROM opt;
SELECT start_key, end_key FROM hbase.regions('opt');
DROP FOREIGN TABLE opt;

-- The message, hint and SQLSTATE for a definition.
CREATE FUNCTION pg_temp.try(options text, columns text DEFAULT 'rowkey int, v int')
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    EXECUTE format('CREATE FOREIGN TABLE opt (%s) SERVER hbase %s', columns, 'OPTIONS (' || options || ')');
    DROP FOREIGN TABLE opt;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(E'\n    ', SQLSTATE || ' ' || SQLERRM, nullif(detail, ''), nullif(hint, ''));
END $$;
\pset format unaligned
\pset tuples_only on

-- Names
SELECT pg_temp.try(o) FROM unnest(ARRAY[
    $$verions '2'$$, $$"VERSIONS" '2'$$, $$colour 'red'$$, $$"cf.blocksiz" '1'$$,
    $$"nope.versions" '2'$$, $$"cf.max_filesize" '1GB'$$, $$"cf.in_memory" 'true'$$]) o;
CREATE SERVER opt_server FOREIGN DATA WRAPPER hbase_fdw OPTIONS (host 'x');

-- Values
SELECT pg_temp.try(o) FROM unnest(ARRAY[
    $$versions '0'$$, $$versions '1.5'$$, $$versions ''$$, $$versions '99999999999'$$,
    $$compression 'rar'$$, $$bloomfilter 'rowcol'$$, $$on_duplicate 'ignore'$$,
    $$blocksize '64 apples'$$, $$blocksize '1GB'$$, $$memstore_flushsize '63kB'$$, $$max_filesize '-1'$$,
    $$compaction_ratio 'NaN'$$, $$compaction_ratio '0'$$, $$compaction_min '11'$$,
    $$auto_maintenance 'maybe'$$, $$store ''$$]) o;

-- The row key
SELECT pg_temp.try(format('rowkey %L', k), 'a int, "order" int, j jsonb') FROM unnest(ARRAY[
    'order desc, a', '', 'a,', 'a b', 'a desc desc', '"a', 'a, A', '"A"', 'ctid', 'j',
    'salt(4)', 'salt(0), a', 'salt(257), a', 'salt(x), a', 'a, salt(4)', 'salt(4, z), a', 'salt(4, a, a), a',
    'reverse(a, b)', 'reverse()', 'a, reverse(a)']) k;
SELECT pg_temp.try(NULL, 'k int');
SELECT pg_temp.try(format('rowkey %L', string_agg('c' || i, ',')), string_agg('c' || i || ' int', ','))
FROM (VALUES (32), (33)) parts (n), generate_series(1, n) i GROUP BY n ORDER BY n;

-- Nondeterministic collations exist only where ICU does.
DO $$
BEGIN
    BEGIN
        CREATE COLLATION opt_ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    EXCEPTION WHEN feature_not_supported THEN
        RETURN;
    END;
    ASSERT pg_temp.try(NULL, 'rowkey text COLLATE opt_ci') LIKE '0A000 %nondeterministic%';
    ASSERT pg_temp.try(NULL, 'rowkey int, v text COLLATE opt_ci') = 'accepted';
    DROP COLLATION opt_ci;
END $$;

-- Columns
SELECT pg_temp.try(NULL, c) FROM unnest(ARRAY[
    $$rowkey int OPTIONS (family 'f')$$,
    $$rowkey int, a int, b int OPTIONS (qualifier 'a')$$,
    $$rowkey int, a int, b int OPTIONS (qualifier 'a', family 'f')$$,
    $$rowkey int, a int OPTIONS (family 'a:b')$$,
    $$rowkey int, a int OPTIONS (famly 'f')$$,
    $$rowkey int, a text OPTIONS (qualifier '*')$$,
    $$rowkey int, a int OPTIONS (encoding 'ascii')$$]) c;
SELECT pg_temp.try(NULL, 'rowkey int, ' || string_agg(format('c%s int OPTIONS (family %L)', i, i), ','))
FROM (VALUES (100), (101)) families (n), generate_series(1, n) i GROUP BY n ORDER BY n;

-- Splits
SELECT pg_temp.try(format('splits %L', s), 'rowkey ' || t) FROM (VALUES
    ('{}', 'int'), ('{1,x}', 'int'), ('{1,NULL}', 'int'), ('{{1},{2}}', 'int'), ('{a,""}', 'text'),
    ('{"\\x"}', 'bytea'), ('{1.0,2,1.00}', 'numeric'), ('{Today}', 'date')) v (s, t);
SELECT left(pg_temp.try($$splits '1,2'$$), 5);
SELECT pg_temp.try(format('splits %L', array_agg(i))) FROM generate_series(1, 10000) i;

-- They mean the same whatever the session's settings, and leave those alone.
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'SQL, DMY';
CREATE FOREIGN TABLE opt (t timestamptz) SERVER hbase
    OPTIONS (rowkey 't', splits '{2000-01-01, 00-01-02}');
INSERT INTO opt VALUES ('2000-01-01');
SELECT start_key, end_key FROM hbase.regions('opt');
SELECT current_setting('TimeZone'), current_setting('DateStyle');
RESET TimeZone;
RESET DateStyle;
DROP FOREIGN TABLE opt;

-- A change of options takes effect at once, and rolls back.
CREATE FOREIGN TABLE opt (rowkey int, v int) SERVER hbase;
INSERT INTO opt VALUES (1, 1);
BEGIN;
ALTER FOREIGN TABLE opt OPTIONS (ADD on_duplicate 'overwrite');
INSERT INTO opt VALUES (1, 2);
SELECT * FROM opt;
ROLLBACK;
INSERT INTO opt VALUES (1, 3);
ALTER FOREIGN TABLE opt OPTIONS (ADD "nope.versions" '2');
SELECT * FROM opt;
DROP FOREIGN TABLE opt;
