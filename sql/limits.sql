-- Each limit of docs/limits.md on rows and tables: at it, and just past it.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;

-- Make the table t, run the statements, check it, and undo all that.
CREATE FUNCTION pg_temp.try(columns text, options text, statements text DEFAULT 'SELECT')
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE FOREIGN TABLE t (%s) SERVER hbase OPTIONS (%s)', columns, options);
    EXECUTE statements;
    PERFORM hbase.flush('t');
    RAISE SQLSTATE 'HB000' USING MESSAGE = format('%s rows, %s problems',
        (SELECT count(t) FROM t), (SELECT count(*) FROM hbase.verify('t')));
EXCEPTION
    WHEN SQLSTATE 'HB000' THEN RETURN SQLERRM;
    WHEN OTHERS THEN RETURN SQLSTATE || ' ' || left(SQLERRM, 90);
END $$;
CREATE FUNCTION pg_temp.list(pattern text, n int, separator text DEFAULT ', ') RETURNS text
    RETURN (SELECT string_agg(replace(pattern, '#', i::text), separator) FROM generate_series(1, n) i);
\pset format unaligned
\pset tuples_only on

-- Bytes in a key, in an index's key, and in a qualifier
SELECT n, pg_temp.try('k text', $$rowkey 'k'$$, format($$INSERT INTO t VALUES (repeat('k', %s))$$, n))
FROM generate_series(65536, 65537) n;
SELECT n, pg_temp.try('k text, v int', $$rowkey 'k'$$,
    format($$SELECT hbase.put('t', repeat('k', %s)::bytea, 'cf:v', hbase.to_bytes(1))$$, n))
FROM generate_series(65536, 65537) n;
SELECT n, pg_temp.try('k text, v int NOT NULL', $$rowkey 'k'$$,
    format($$CREATE INDEX ON t (v); INSERT INTO t VALUES (repeat('k', %s), 1)$$, n))
FROM generate_series(65531, 65532) n;
SELECT n, pg_temp.try($$k text, w jsonb OPTIONS (qualifier '*')$$, $$rowkey 'k'$$,
    format($$INSERT INTO t VALUES (repeat(chr(1), 65536), jsonb_build_object(repeat('q', %s), 1))$$, n))
FROM generate_series(65536, 65537) n;
SELECT n, pg_temp.try(format('k int, v int OPTIONS (qualifier %L)', repeat('q', n)), $$rowkey 'k'$$,
    'INSERT INTO t VALUES (1, 1)')
FROM generate_series(65536, 65537) n;

-- Years in a time to live
SELECT n, pg_temp.try('k int', format($$rowkey 'k', ttl '%s years'$$, n), 'INSERT INTO t VALUES (1)')
FROM generate_series(1000, 1001) n;

-- Columns in a key, in an index, and in a table
SELECT n, pg_temp.try(pg_temp.list('c# int DEFAULT #', n), format('rowkey %L', pg_temp.list('c#', n)),
    'INSERT INTO t DEFAULT VALUES')
FROM generate_series(32, 33) n;
SELECT n, pg_temp.try('k int, ' || pg_temp.list('c# int DEFAULT #', n - 1), $$rowkey 'k'$$,
    format('INSERT INTO t VALUES (1); CREATE INDEX ON t (%s)', pg_temp.list('c#', n - 1)))
FROM generate_series(32, 33) n;
SELECT n, pg_temp.try(pg_temp.list('c# int', n), $$rowkey 'c1'$$,
    format('INSERT INTO t VALUES (%s); UPDATE t SET c1600 = 0', pg_temp.list('#', n)))
FROM generate_series(1600, 1601) n;

-- Indexes, families, and bytes in a family's name
SELECT n, pg_temp.try('k int, v int', $$rowkey 'k'$$,
    pg_temp.list('CREATE INDEX i# ON t (v);', n, '') || 'INSERT INTO t VALUES (1, 1)')
FROM generate_series(100, 101) n;
SELECT n, pg_temp.try('k int, ' || pg_temp.list($$c# jsonb OPTIONS (family 'f#', qualifier '*')$$, n),
    $$rowkey 'k'$$, format('INSERT INTO t VALUES (1, %s)', pg_temp.list($$'{"q": #}'$$, n)))
FROM generate_series(100, 101) n;
SELECT n, pg_temp.try(format('k int, v int OPTIONS (family %L)', repeat('f', n)), $$rowkey 'k'$$,
    'INSERT INTO t VALUES (1, 1)')
FROM generate_series(127, 128) n;

-- Buckets, and regions in each way that there is to get them
SELECT n, pg_temp.try('k int', format($$rowkey 'salt(%s), k'$$, n), 'INSERT INTO t VALUES (1), (2)')
FROM generate_series(256, 257) n;
SELECT n, pg_temp.try('k int', format($$rowkey 'k', splits '{%s}'$$, pg_temp.list('#', n - 1)),
    'INSERT INTO t VALUES (0), (10000)')
FROM generate_series(10000, 10001) n;
SELECT n, pg_temp.try('k int', format($$rowkey 'k', numregions '%s'$$, n), 'INSERT INTO t VALUES (0)')
FROM generate_series(10000, 10001) n;
SELECT n, pg_temp.try('k int', format($$rowkey 'salt(100), k', numregions '%s'$$, n), 'INSERT INTO t VALUES (0)')
FROM generate_series(100, 101) n;
SELECT n + 1, pg_temp.try('k int', format($$rowkey 'k', numregions '%s'$$, n),
    $$SELECT hbase.split('t', hbase.rowkey('t', 7))$$)
FROM generate_series(9999, 10000) n;
