-- Row keys of every type, in both directions, against a heap twin.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA keys;
SET search_path = keys;

-- Raise an error unless a query prints the same on tables t and twin.
CREATE PROCEDURE same(query text) LANGUAGE plpgsql AS $$
DECLARE
    wrapped text = 'SELECT array_agg(q::text) FROM (' || query || ') q';
    ours text[];
    heaps text[];
BEGIN
    EXECUTE replace(wrapped, '@t', 't') INTO ours;
    EXECUTE replace(wrapped, '@t', 'twin') INTO heaps;
    IF ours IS DISTINCT FROM heaps THEN
        RAISE '% gives %, not %', query, ours, heaps;
    END IF;
END $$;

-- Each value is also tried as a bound, which shows that keys sort as SQL does.
CREATE PROCEDURE compare(type text, literals text[]) LANGUAGE plpgsql AS $$
DECLARE
    literal text;
    op text;
BEGIN
    CALL same('SELECT * FROM @t ORDER BY k');
    IF type NOT IN ('bool', 'bytea', 'uuid') THEN
        CALL same('SELECT min(k), max(k) FROM @t');
    END IF;
    FOREACH literal IN ARRAY literals LOOP
        FOREACH op IN ARRAY '{=,<,>=}'::text[] LOOP
            CALL same(format('SELECT * FROM @t WHERE k %s %L ORDER BY k', op, literal));
        END LOOP;
    END LOOP;
END $$;

-- The literals may hold equal values, of which the first is kept.  Returns the
-- number of distinct keys.
CREATE FUNCTION check_key(type text, literals text[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    rowkey text;
    literal text;
    keys bigint;
BEGIN
    FOREACH rowkey IN ARRAY ARRAY['k', 'k desc', 'k, n', 'k desc, n desc'] LOOP
        EXECUTE format('CREATE TABLE twin (k %s PRIMARY KEY, n int)', type);
        EXECUTE format('CREATE FOREIGN TABLE t (k %s, n int) SERVER hbase OPTIONS (rowkey %L)', type, rowkey);
        FOREACH literal IN ARRAY literals LOOP
            EXECUTE format('INSERT INTO twin VALUES (%L, 7) ON CONFLICT DO NOTHING', literal);
            EXECUTE format('INSERT INTO t VALUES (%L, 7) ON CONFLICT DO NOTHING', literal);
        END LOOP;
        CALL compare(type, literals);
        PERFORM hbase.flush('t');
        CALL compare(type, literals);
        SELECT count(*) INTO keys FROM t;
        DROP TABLE twin;
        DROP FOREIGN TABLE t;
    END LOOP;
    RETURN keys;
END $$;

CREATE DOMAIN price AS numeric(8, 3);
CREATE DOMAIN code AS char(3) COLLATE "C";

SELECT type, check_key(type, literals) AS keys FROM (VALUES
    ('bool', '{t,f}'::text[]),
    ('int2', '{0,-1,1,255,256,-32768,32767}'),
    ('int4', '{0,-1,1,65536,-2147483648,2147483647}'),
    ('int8', '{0,-1,1,4294967296,-9223372036854775808,9223372036854775807}'),
    ('float4', '{0,-0,1.5,-1.5,1e-45,-1e-45,Infinity,-Infinity,NaN,-NaN}'),
    ('float8', '{-0,0,1.5,-1.5,5e-324,-5e-324,1e308,Infinity,-Infinity,NaN}'),
    ('numeric', '{0.00,0,1.0,1,1.5,1.50,-1,-1.5,-1.00001,10000,9999.9999,0.0001,-0.0001,1e-70,1e300,-1e300,
                  123456789012345678901234567890.1,123456789012345678901234567890.2,NaN,Infinity,-Infinity}'),
    ('numeric(10,2)', '{0,1,1.001,1.5,-1.5,-100,99999999.99,NaN}'),
    ('numeric(5,-2)', '{0,100,149,-12300}'),
    ('numeric(100,80)', '{0,1,-0.5}'),
    ('price', '{0,2.5,-2.5}'),
    ('date', '{2000-01-01,1999-12-31,2024-02-29,"4000-01-01 BC",infinity,-infinity}'),
    ('time', '{00:00,00:00:00.000001,12:00,24:00}'),
    ('timestamp', '{2000-01-01,"1999-12-31 23:59:59.999999",2030-06-01,infinity,-infinity}'),
    ('timestamptz', '{"2000-01-01 00:00+00","2000-01-01 01:00+01","1970-01-01 00:00+00",infinity,-infinity}'),
    ('text COLLATE "C"', ARRAY['', 'a', 'ab', 'a ', 'B', E'a\x01', E'a\x01b', E'a\x02',
                               repeat('x', 125), repeat('x', 126), repeat('x', 127), repeat('x', 2000)]),
    ('text', '{"",a,ab,B,/x/1}'),
    ('varchar(4) COLLATE "C"', '{"",a,"a ",abcd}'),
    ('char(4) COLLATE "C"', ARRAY['', ' ', 'a', 'a  ', ' a', E'a\t', 'abcd']),
    ('bpchar COLLATE "C"', ARRAY['  ', '', 'a ', 'a', 'b', 'b ', E'a\t']),
    ('code', '{a,"a ",abc}'),
    ('bytea', ARRAY['', '\x00', '\x0000', '\x0001', '\x01', '\x0100', '\x01ff', '\x02', '\xfe', '\xff', '\xff00', '\xffff']),
    ('uuid', '{00000000-0000-0000-0000-000000000000,00000000-0000-0000-0000-000000000001,
               80000000-0000-0000-0000-000000000000,ffffffff-ffff-ffff-ffff-ffffffffffff}'),
    ('inet', '{0.0.0.0/0,10.0.0.1,10.0.0.1/32,10.0.0.1/8,10.200.0.0/8,10.0.0.0/9,10.1.0.0/16,
               255.255.255.255,::/0,::1,::ffff:10.0.0.1,2001:db8::1/64}'),
    ('cidr', '{10.0.0.0/8,10.0.0.0/16,9.0.0.0/8,2001:db8::/32}')
) cases (type, literals);

-- A part ends before the next begins.
CREATE FOREIGN TABLE t (a text COLLATE "C", b bytea, c text COLLATE "C") SERVER hbase
    OPTIONS (rowkey 'a desc, b, c');
INSERT INTO t VALUES ('a', 'b', ''), ('ab', '', ''), ('a', '', 'b'), ('', 'a', 'b'), ('a', '\x00', 'b');
SELECT * FROM t WHERE a LIKE 'a%' ORDER BY a, b, c;

-- NULL parts, duplicates, and the longest key
INSERT INTO t VALUES ('a', NULL, 'c');
INSERT INTO t VALUES ('a', '\x00', 'b');
INSERT INTO t VALUES ('', '', repeat('x', 65534));
INSERT INTO t VALUES ('', '', repeat('x', 65535));
SELECT FROM hbase.flush('t');
SELECT max(length(c)) FROM t;

-- The key of a duplicate is shown only to those who may read it.
CREATE ROLE regress_keys_writer;
GRANT USAGE ON SCHEMA keys TO regress_keys_writer;
GRANT INSERT, SELECT (a, b) ON t TO regress_keys_writer;
SET ROLE regress_keys_writer;
INSERT INTO t VALUES ('a', 'b', '');
RESET ROLE;

DROP SCHEMA keys CASCADE;
DROP ROLE regress_keys_writer;
