-- Keys and values as bytes.
\set ECHO none
\i test/cell_helpers.sql
\set ECHO all

-- HBase's bytes for the types that it has, and text for the others.
SELECT hbase.to_bytes(true), hbase.to_bytes(false), hbase.to_bytes(-2::int2), hbase.to_bytes(258),
       hbase.to_bytes(-1::int8), hbase.to_bytes(-1.5::float4), hbase.to_bytes(1::float8),
       hbase.to_bytes('abc'), hbase.to_bytes('\x00ff'::bytea), hbase.to_bytes(NULL::int);
SELECT n, hbase.to_bytes(n), hbase.from_bytes(hbase.to_bytes(n), n)::text = n::text
FROM unnest('{0,0.00,1.27,1.28,-1.28,-1.29,-1,255,256,123456789012345678901234567890.5,NaN,-Infinity}'::numeric[]) n;
SELECT hbase.from_bytes('\xfffffffe05', NULL::numeric) AS negative_scale;
SELECT count(*) FROM (SELECT (-7.1) ^ i AS n FROM generate_series(-20, 300) i) s
WHERE hbase.from_bytes(hbase.to_bytes(n), n)::text <> n::text;

-- The session's settings have no say.
SET DateStyle = 'SQL, DMY';
SET TimeZone = 'Asia/Tokyo';
SET IntervalStyle = 'sql_standard';
SET extra_float_digits = -5;
SELECT hbase.show(b) FROM unnest(ARRAY[
    hbase.to_bytes(timestamptz '2026-02-03 04:05:06.000007+00'), hbase.to_bytes(timestamp '0044-03-15 BC'),
    hbase.to_bytes(timestamptz 'infinity'), hbase.to_bytes(date '2026-02-03'),
    hbase.to_bytes(interval '1 day 2 hours'), hbase.to_bytes(ARRAY[1 / 3::float8])]) b;
SELECT hbase.from_bytes('2026-02-03 04:05', NULL::timestamptz) = '2026-02-03 04:05+00';
SET DateStyle = 'ISO';
SET TimeZone = 'UTC';

-- HBase's milliseconds are understood.
SELECT hbase.from_bytes(hbase.to_bytes(ms), NULL::timestamptz) FROM unnest('{1700000000123,-1}'::int8[]) ms;

SELECT hbase.show('\x00207e7f5c41ff'), hbase.from_bytes('\x02', NULL::bool), hbase.from_bytes(NULL, NULL::int);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
SELECT pg_temp.try(format('SELECT hbase.from_bytes(%s)', a)) FROM unnest(ARRAY[
    $$'5', NULL::int$$, $$'1.5', NULL::numeric$$, $$'\x7fffffff01', NULL::numeric$$, $$'x', NULL::date$$,
    $$'\x00ffffffffffffff', NULL::timestamp$$, $$'\x00000000', NULL::positive$$]) a;

-- Keys are converted as INSERT would, and leading parts make a prefix.
CREATE FOREIGN TABLE b (phone varchar(4) COLLATE "C", n int8, v text) SERVER hbase OPTIONS (rowkey 'phone, n desc');
SELECT hbase.rowkey('b', '139', 1), hbase.rowkey('b', 139, '1'), hbase.rowkey('b', VARIADIC ARRAY[139, 1]),
       hbase.rowkey('b', '139'), hbase.rowkey('b', '139', NULL);
INSERT INTO b VALUES ('139', 1, 'x'), ('139', 2, 'y'), ('1390', 1, 'z');
SELECT pg_temp.line(c) FROM hbase.scan('b', prefix => hbase.rowkey('b', '139')) c;
SELECT n, pg_temp.line(c) FROM generate_series(0, 1) n, hbase.get('b', hbase.rowkey('b', '139', n)) c;
SELECT pg_temp.try(format('SELECT hbase.rowkey(%s)', a)) FROM unnest(ARRAY[
    $$'b', 'a', 1, 2$$, $$'b', 'a', now()$$, $$'b', 'abcde'$$, $$'b_store', 1$$]) a;

-- A key that no INSERT could have made is refused.
CREATE FUNCTION pg_temp.put_key(type text, key bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('CREATE FOREIGN TABLE k (rowkey %s, v text) SERVER hbase', type);
    result := pg_temp.try(format($q$SELECT hbase.put('k', %L, 'cf:v', 'x')$q$, key));
    IF result = 'ok' THEN
        result := pg_temp.try('SELECT rowkey FROM k');
    END IF;
    DROP FOREIGN TABLE k;
    RETURN result;
END $$;
SELECT type, pg_temp.put_key(type, key::bytea) FROM (VALUES
    ('int', '\x80000005'), ('int', '\x800005'), ('int', '\x8000000500'), ('positive', '\x80000000'),
    ('bool', '\x81'), ('bool', '\x82'), ('date', '\xfffffffe'), ('time', '\x7fffffffffffffff'),
    ('timestamp', '\xfffffffffffffffe'), ('timestamp(0)', '\x8000000000000001'),
    ('float8', '\x7fffffffffffffff'), ('varchar(2)', 'abc'), ('char(3)', '\x612000'), ('char(3)', '\x6100'),
    ('numeric', '\x0900'), ('inet', '\x0500')) t (type, key);
SELECT left(pg_temp.put_key('text', '\x6100'), 5), left(pg_temp.put_key('bytea', repeat('x', 65537)::bytea), 5);

-- So is a value that its column could not give back.
CREATE FOREIGN TABLE v (
    rowkey text, i int, p positive, s varchar(2), d numeric(4, 1), at timestamptz,
    si int OPTIONS (encoding 'string'), sb bool OPTIONS (encoding 'string')
) SERVER hbase;
SELECT col, pg_temp.try(format($$SELECT hbase.put('v', 'r', %L, %L)$$, 'cf:' || col, value)) FROM (VALUES
    ('i', '5'::bytea), ('i', hbase.to_bytes(5)), ('p', hbase.to_bytes(-5)), ('s', 'abc'), ('s', 'ab'),
    ('d', hbase.to_bytes(1.25)), ('d', hbase.to_bytes(1000.0)), ('d', hbase.to_bytes(2::numeric)),
    ('at', hbase.to_bytes(pg_temp.day(3))), ('si', 'five'), ('si', '5'), ('sb', 'true')) t (col, value);
SELECT * FROM v;
SELECT pg_temp.line(c) FROM hbase.get('v', 'r') c;

-- The encoding is only how a cell is shown.
ALTER FOREIGN TABLE v ALTER i OPTIONS (encoding 'string'), ALTER si OPTIONS (DROP encoding);
SELECT pg_temp.line(c) FROM hbase.get('v', 'r', '{cf:i,cf:si}') c;

DROP FOREIGN TABLE b, v;
DROP DOMAIN positive;
