-- Values of every kind of type, in the memstore and in store files, against a heap twin.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA types;
SET search_path = types;

CREATE TYPE mood AS ENUM ('sad', 'happy');
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'happy';
CREATE TYPE pair AS (n float8, s text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN words AS text[];

-- The rows, and their minimum and maximum where the type has them.
CREATE FUNCTION contents(tbl regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rows text;
    extremes text;
BEGIN
    EXECUTE format('SELECT array_agg(r ORDER BY rowkey) FROM %s r', tbl) INTO rows;
    BEGIN
        EXECUTE format('SELECT (min(v), max(v)) FROM %s', tbl) INTO extremes;
    EXCEPTION WHEN undefined_function OR undefined_column THEN
    END;
    RETURN concat(rows, extremes);
END $$;

-- Each value comes three times in a row.  Each is flushed to a file of its own,
-- so that MIN and MAX have to choose between blocks.
CREATE FUNCTION check_type(type text, literals text[], OUT memstore bool, OUT files bool,
                           OUT compacted bool) LANGUAGE plpgsql AS $$
DECLARE
    tbl text;
BEGIN
    EXECUTE format('CREATE TABLE twin (rowkey int, v %s)', type);
    EXECUTE format($q$CREATE FOREIGN TABLE t (rowkey int, v %s) SERVER hbase
                      OPTIONS (auto_maintenance 'false')$q$, type);
    memstore = true;
    FOR i IN 1 .. cardinality(literals) + 1 LOOP
        FOREACH tbl IN ARRAY '{t,twin}'::text[] LOOP
            EXECUTE format('INSERT INTO %s SELECT generate_series(%s, %s), %L',
                           tbl, 3 * i, 3 * i + 2, literals[i]);
        END LOOP;
        memstore = memstore AND contents('t') = contents('twin');
        PERFORM hbase.flush('t');
    END LOOP;
    files = contents('t') = contents('twin');
    PERFORM hbase.major_compact('t');
    compacted = contents('t') = contents('twin');
    DROP TABLE twin;
    DROP FOREIGN TABLE t;
END $$;

SELECT type, result.* FROM (VALUES
    ('bool', '{t,f}'::text[]),
    ('"char"', ARRAY['a', '', '\377']),
    ('int2', '{-32768,32767,0}'),
    ('int4', '{-2147483648,2147483647,0}'),
    ('int8', '{-9223372036854775808,9223372036854775807,0}'),
    ('oid', '{1,4294967295,2147483647}'),
    ('money', '{-5,12}'),
    ('float4', '{1.5,-0,1e-45,-Infinity,NaN,Infinity}'),
    ('float8', '{1.5,-0,5e-324,-Infinity,NaN,Infinity}'),
    ('numeric', '{1.50,0.000,-1,-1.5,1e-70,1e300,12345678901234567.1,12345678901234567.2}'),
    ('numeric', '{1,NaN,-Infinity,Infinity}'),
    ('numeric(6,2)', '{1,-20.5}'),
    ('date', '{2024-02-29,infinity,-infinity}'),
    ('time', '{00:00,24:00}'),
    ('timetz', '{12:00+05,12:00-05}'),
    ('timestamp', '{1999-12-31,infinity}'),
    ('timestamptz', '{2030-01-01,-infinity}'),
    ('interval', '{"1 mon","31 days","-1 s"}'),
    ('pg_lsn', '{0/1,FFFFFFFF/0}'),
    ('mood', '{happy,calm,sad}'),
    ('positive', '{2,1}'),
    ('text', ARRAY['', 'a', 'B', repeat('x', 126), repeat('x', 127)]),
    ('text COLLATE "C"', '{a,B,abcdefgh2,abcdefgh1}'),
    ('varchar(3)', '{abc,""}'),
    ('char(3) COLLATE "C"', ARRAY['a', E'a\t']),
    ('name', ARRAY['', 'pg_class', repeat('n', 63)]),
    ('bytea', ARRAY['', '\x00', '\xff00']),
    ('varbit', '{"",101}'),
    ('uuid', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'),
    ('inet', '{10.0.0.1/8,::1}'),
    ('macaddr', '{08:00:2b:01:02:03}'),
    ('tid', '{"(1,2)"}'),
    ('point', '{"(1,-2.5)"}'),
    ('polygon', '{"((0,0),(1,1),(2,0))"}'),
    ('json', ARRAY['{"a":  1}', 'null']),
    ('jsonb', ARRAY['{"a": [1.0, {"b": null}]}', '"s"']),
    ('tsvector', '{"a:1 b:2"}'),
    ('tsquery', '{"a & !b"}'),
    ('int2vector', '{"1 2 3"}'),
    ('int8[]', ARRAY['{}', '{1,NULL}', '[0:1][1:1]={{1},{2}}']),
    ('mood[]', ARRAY['{sad,calm}']),
    ('words', ARRAY['{a,""}']),
    ('numrange', '{empty,"[1.0,2)"}'),
    ('int4multirange', ARRAY['{[1,2),[5,)}']),
    ('pair', '{"(1.5,x)","(,)"}')
) cases (type, literals), check_type(type, literals) result;

-- Whole blocks of mixed lengths, with runs, repeats and gaps.
CREATE TABLE twin AS
    SELECT i AS rowkey, nullif(i / 50 % 4, 0) * 1.25 AS v, repeat('x', nullif(i % 200, 7)) AS s,
           CASE WHEN i % 3 > 0 THEN ARRAY[i % 5 / 4.0::float8] END AS a, md5((i / 9)::text)::uuid AS u
    FROM generate_series(1, 3000) i;
CREATE FOREIGN TABLE t (rowkey int, v numeric, s text, a float8[], u uuid) SERVER hbase;
INSERT INTO t SELECT * FROM twin;
SELECT contents('t') = contents('twin') AS memstore;
SELECT FROM hbase.flush('t');
SELECT contents('t') = contents('twin') AS files;
DROP TABLE twin;
DROP FOREIGN TABLE t;

-- Toasted inputs are copied, also from inside arrays and composites: they
-- outlive the table that they came from.
CREATE TABLE source (packed text, outside text);
ALTER TABLE source ALTER outside SET STORAGE EXTERNAL;
INSERT INTO source SELECT repeat('abc', 10000), string_agg(md5(i::text), '') FROM generate_series(1, 40000) i;
CREATE FOREIGN TABLE t (rowkey text COLLATE "C", a text, b text, c pair, d text[], e source) SERVER hbase;
CREATE TABLE twin (LIKE t);
CREATE VIEW input AS
    SELECT packed AS rowkey, packed, outside, (1, outside)::pair, ARRAY[packed, outside], source FROM source;
INSERT INTO t SELECT * FROM input;
INSERT INTO twin SELECT * FROM input;

-- PL/pgSQL passes arrays and records in their expanded form.
DO $$
DECLARE
    list text[] = '{a}';
    rec pair;
BEGIN
    list[2] = 'b';
    SELECT 2, outside INTO rec FROM source;
    rec.n = 3;
    INSERT INTO t (rowkey, c, d) VALUES ('expanded', rec, list);
    INSERT INTO twin (rowkey, c, d) VALUES ('expanded', rec, list);
END $$;
TRUNCATE source;

SELECT length(a) AS a, length(b) AS b, length((c).s) AS c, length(d[2]) AS d FROM t ORDER BY rowkey;
SELECT contents('t') = contents('twin') AS memstore;
SELECT FROM hbase.flush('t');
SELECT contents('t') = contents('twin') AS files;

DROP SCHEMA types CASCADE;
