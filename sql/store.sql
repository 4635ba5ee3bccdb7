-- The store as SQL sees it: the dump form, loading it, and what is refused.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA store_test;
SET search_path = store_test;
SET DateStyle = ISO;
SET TimeZone = UTC;
\set SHOW_CONTEXT never

CREATE FOREIGN TABLE t (v int, k text, n int, note text OPTIONS (family 'extra'))
    SERVER hbase OPTIONS (rowkey 'k, n desc', versions '3');
SELECT count(*) FROM t_store;

-- Lines in key order, without what the line above has
CREATE FUNCTION undated(lines text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT regexp_replace(line, '^(\w*),[^,]+', '\1,T') FROM string_to_table(lines, E'\n') line
$$;
INSERT INTO t VALUES (1, 'b', 1, 'x, "y"'), (NULL, 'b', 2, NULL), (3, 'a', 1, '');
SELECT action, rowkey, cells, undated(lines) FROM t_store;

-- Older versions, and cells that are older than their row
UPDATE t SET v = 4 WHERE k = 'a';
UPDATE t SET v = 5 WHERE k = 'a';
DELETE FROM t WHERE n = 2;
SELECT undated(lines) FROM t_store;

-- Housekeeping does not show
CREATE TABLE saved AS TABLE t_store;
CREATE VIEW differences AS
    (TABLE saved EXCEPT ALL TABLE t_store) UNION ALL (TABLE t_store EXCEPT ALL TABLE saved);
SELECT hbase.flush('t');
TABLE differences;
SELECT hbase.major_compact('t');
TABLE differences;

-- What is loaded is what is read
TRUNCATE t;
INSERT INTO t_store SELECT * FROM saved;
TABLE differences;
SELECT * FROM t ORDER BY k, n;

TRUNCATE t_store;
COPY t_store FROM stdin;
load	k,n	cf:v	put,2020-01-02,z,1,extra:note,new\n,2020-01-01,,,extra:note,old\n,2020-01-02,,,cf:v,2\n,2020-01-01,,,cf:v,1\nrow,2020-01-03,,,3
load	k,n	\N	put,2020-01-01,w,1,cf:v,1,9000000000000000\r\n\r\n,,,,extra:note,expired,1\r\n
load	k,n	\N	put,2020-01-01,v,1,cf:v,1\ndelete_family,,,,cf
load	k,"n"	extra:note,cf:v	row,2020-01-01 00:00+00,y,1,,\n,2999-01-01,x,,"two\nlines",7
load	k,n	\N	\N
\.
TABLE t_store;

-- A write in SQL wins over any timestamp that was loaded
UPDATE t SET v = 8 WHERE k = 'x';
SELECT * FROM t ORDER BY k, n;

-- Loading rolls back, and sees its own rows
BEGIN;
INSERT INTO t_store VALUES ('load', 'k,n', 'cf:v', 'row,now,r,1,1');
SAVEPOINT s;
COPY t_store (action, rowkey, lines) FROM stdin;
load	k,n	row,2020-01-01,s,1
load	k,n	row,2020-01-01,s
\.
ROLLBACK TO s;
COPY t_store (action, rowkey, lines) FROM stdin;
load	k,n	row,2020-01-01,s,2
\.
SELECT k, n FROM t ORDER BY k, n;
ROLLBACK;
SELECT k, n FROM t ORDER BY k, n;

-- Bad rows
CREATE FUNCTION refusal(command text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    EXECUTE command;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN SQLSTATE || ' ' || CASE WHEN SQLERRM LIKE 'malformed%' THEN detail ELSE SQLERRM END;
END $$;
\pset format unaligned
\pset tuples_only on
SELECT refusal(format($$INSERT INTO t_store VALUES (%L, %L, %L, 'row,2020-01-01,a,1,1,1')$$, action, k, cells)) FROM (VALUES
    (NULL, 'k,n', 'cf:v,extra:note'),
    ('load', NULL, 'cf:v,extra:note'),
    ('load', 'n,k', 'cf:v,extra:note'),
    ('load', 'k,n,v', 'extra:note'),
    ('load', 'k,n', 'cf:v,'),
    ('load', 'k,n', E'cf:v\nextra:note'),
    ('load', 'k,n', 'cf:v,cf:v'),
    ('load', 'k,n', 'cf:v,cf:note'),
    ('load', 'k,n', 'cf:v,cf:k')) bad (action, k, cells);
SELECT line, refusal(format($$INSERT INTO t_store VALUES ('load', 'k,n', 'cf:v', %L)$$, line)) FROM (VALUES
    ('row,2020-01-01,z,1,'),
    ('row,2020-01-01,a,1'),
    ('row,2020-01-01,a,,1'),
    (',2020-01-01,a,1,1'),
    ('row,,a,1,1'),
    ('row,2020-01-01,a,one,1'),
    ('row,2020-01-01,a,1,2147483648'),
    ('row,2020-01-01,a,1,-'),
    ('row,2020-01-01,"a,1,1'),
    ('row,2020-01-01,"a"b,1,1'),
    ('row,2020-01-01,a"b,1,1'),
    ('row,-infinity,a,1,1'),
    ('row,294276-12-31,a,1,1'),
    ('row,2021-02-29 00:00:00+00,a,1,1'),
    ('row,2020-01-01 00:61:00+00,a,1,1'),
    ('row,2020-01-01,a,1,1,extra:note'),
    ('row,2020-01-01,a,1,1,cf:v,2'),
    ('insert,2020-01-01,a,1,1'),
    ('tombstone,2020-01-01,a,1,cf:v'),
    ('put,2020-01-01,a,1,cf:w,1'),
    ('put,2020-01-01,a,1,cf,1'),
    ('put,2020-01-01,a,1,cf:v,1,0'),
    ('put,2020-01-01,a,1,cf:v,1,1 day'),
    ('put,2020-01-01,a,1,cf:v,'),
    ('put,2020-01-01,a,1,cf:v,""'),
    ('delete_column,2020-01-01,a,1,cf:v,1'),
    ('delete_family,2020-01-01,a,1,cf:v'),
    ('delete_row,2020-01-01,a,1,cf')) bad (line);
COPY t_store (action, rowkey, lines) FROM stdin;
load	k,n	row,2020-01-01,twice,1
load	k,n	row,2020-01-02,twice,1
\.

-- Constraints hold for the current row, unless they are NOT VALID
CREATE DOMAIN small AS int NOT NULL CHECK (VALUE < 10);
CREATE TABLE parent (k int NOT NULL, a int NOT NULL CHECK (a > 0), d small, s varchar(2))
    PARTITION BY RANGE (k);
CREATE FOREIGN TABLE part PARTITION OF parent FOR VALUES FROM (0) TO (10)
    SERVER hbase OPTIONS (rowkey 'k', versions '2');
ALTER FOREIGN TABLE part ADD CONSTRAINT lenient CHECK (a > 100) NOT VALID;
SELECT refusal(format($$INSERT INTO part_store VALUES ('load', 'k', 'cf:a,cf:d,cf:s', %L)$$, lines)) FROM (VALUES
    ('row,now,1,,1,'),
    ('row,now,1,0,1,'),
    ('row,now,1,1,,'),
    ('row,now,1,1,10,'),
    ('row,now,1,1,1,abc'),
    ('row,now,10,1,1,'),
    (E'put,2999-01-01,1,cf:a,0\nrow,now,1,1,1,'),
    (E'put,2020-01-01,1,cf:a,1,1\nrow,now,1,,1,'),
    (E'put,2020-01-01,1,cf:a,0\n,,,cf:d,10\nrow,now,1,1,1,'),
    (E'put,2020-01-01,2,cf:a,2\nrow,now,2,,1,')) r (lines);
TABLE parent;

-- A key without a row has nothing to check
CREATE FOREIGN TABLE kept (k int, a int NOT NULL CHECK (a > 0))
    SERVER hbase OPTIONS (rowkey 'k', keep_deleted_cells 'true');
INSERT INTO kept_store VALUES ('load', 'k', '', E'put,2020-01-01,1,cf:a,0\ndelete_row,2020-01-02,1');
SELECT count(*) FROM kept;
SELECT col, ts, value FROM hbase.scan('kept', max_ts => '2020-01-02');
TABLE kept_store;

-- Wide columns, and a key that prints in two ways
CREATE FOREIGN TABLE wide (k numeric, m int, w jsonb OPTIONS (qualifier '*') CHECK (NOT w ? 'no'))
    SERVER hbase OPTIONS (rowkey 'k');
INSERT INTO wide VALUES (1.50, 1, '{"": "", "a": "text", "b": "\\x00\\xFF", "\\xFF": "\\x"}');
SELECT cells, undated(lines) FROM wide_store;
UPDATE wide SET w = w - 'a' - 'b' - '' || '{"c": 1}';
SELECT undated(lines) FROM wide_store;
SELECT refusal(format($$INSERT INTO wide_store VALUES ('load', 'k', '', %L)$$, lines)) FROM (VALUES
    ('row,now,2,cf:m,\x00000001,cf:\x6D,2'),
    ('row,now,2,cf:a,\x0'),
    ('row,now,2,cf:no,1'),
    ('row,now,2,cf:' || repeat('q', 70000) || ',1'),
    ('row,now,2,1,2.0'),
    ('put,2020-01-01,2,1,3.0'),
    ('row,now,3,cf:b,1,cf:a,2,cf:b,3'),
    (E'put,2020-01-01,2,1,2.00\n,,,cf:no,1\ndelete_version,,,cf:no\nrow,now,')) r (lines);
TABLE wide;

-- The session's settings change nothing, and are not changed
CREATE FOREIGN TABLE typed (k numeric, d date, z timestamptz, i interval, f float8, b bytea,
                            m money, r regclass, a text[]) SERVER hbase OPTIONS (rowkey 'k');
INSERT INTO typed VALUES (1.50, '2020-02-01', '2020-02-01 10:00+02', '-1 day -2 hours',
                          0.1::float8 + 0.2, '\x00ff', 12::money, 'saved', '{NULL,"NULL"}');
BEGIN;
SET LOCAL DateStyle = 'SQL, DMY';
SET LOCAL TimeZone = 'Asia/Tokyo';
SET LOCAL IntervalStyle = sql_standard;
SET LOCAL extra_float_digits = -5;
SET LOCAL bytea_output = escape;
SET LOCAL array_nulls = off;
INSERT INTO typed_store SELECT action, rowkey, cells, replace(lines, ',1.50,', ',2.0,') FROM typed_store;
SELECT undated(lines), current_setting('DateStyle') FROM typed_store;
COMMIT;

-- Changes, as logical decoding gives them
CREATE FOREIGN TABLE follower (k int, a int, b text, w jsonb OPTIONS (qualifier '*'))
    SERVER hbase OPTIONS (rowkey 'k', versions '2');
INSERT INTO follower_store VALUES ('change', 'k', 'cf:a,cf:b', '
insert,2020-01-01,1,1,one,cf:q,1,cf:p,2
insert,2020-01-01,2,2,two
insert,2020-01-01,3,3,three
update,2020-01-02,0,cf:a,10
update,2020-01-02,1,cf:a,11
update,2019-01-01,2,cf:a,12
update,2020-01-03,1,cf:b,,cf:p,,cf:r,3
delete,2020-01-04,3
delete,2020-01-04,4
put,2019-01-01,2,cf:b,older');
TABLE follower_store;
TABLE follower;
ALTER TABLE follower ADD CHECK (a < 100 AND NOT w ? 'no');
SELECT refusal(format($$INSERT INTO follower_store VALUES ('change', 'k', 'cf:a', %L)$$, lines)) FROM (VALUES
    ('insert,now,5,100'),
    ('update,now,1,cf:a,100'),
    ('update,now,1,cf:no,1'),
    ('put,now,1,cf:a,100'),
    (E'put,2021-01-01,1,cf:a,100\nput,2021-01-02,1,cf:a,99')) r (lines);

-- The shortcuts for common types agree with the types' own functions
CREATE TABLE edges (k serial, a int2, b int4, c int8, d date, t timestamp, z timestamptz,
                    r timestamptz(1), f float4, g float8, s varchar);
INSERT INTO edges (a, b, c, f, g, s) VALUES
    (-32768, -2147483648, -9223372036854775808, '-0', 'NaN', ''),
    (32767, 2147483647, 9223372036854775807, '-Infinity', 1e300, E'\r'),
    (-1, 0, -999999999999999999, 0.1, 5e-324, '""');
INSERT INTO edges (d, t, z, r) SELECT v::date, v::timestamp, v::timestamptz, v::timestamptz FROM unnest(ARRAY[
    'infinity', '-infinity', '0001-01-01', '0001-12-31 23:59:59.999999 BC', '4713-01-01 BC', '1999-12-31 23:59:59.5',
    '2000-02-29 01:02:03.000001', '9999-12-31 23:59:59.12345', '10000-01-01']) v;
CREATE FOREIGN TABLE quick (k int, a int2, b int4, c int8, d date, t timestamp, z timestamptz,
                            r timestamptz(1), f float4, g float8, s varchar) SERVER hbase OPTIONS (rowkey 'k');
INSERT INTO quick TABLE edges;
CREATE TABLE quick_dump AS TABLE quick_store;
SELECT substr(lines, strpos(lines, '+00,') + 4) =
       (SELECT string_agg(concat_ws(',', k, concat(a), concat(b), concat(c), concat(d), concat(t), concat(z),
                                    concat(r), concat(f), concat(g), concat('"' || replace(s, '"', '""') || '"')),
                          E'\n,,' ORDER BY k) FROM edges)
    FROM quick_dump;
TRUNCATE quick;
INSERT INTO quick_store TABLE quick_dump;
SELECT count(*), count(*) FILTER (WHERE q::text = e::text) FROM quick q FULL JOIN edges e USING (k);

-- Rescans, and parallel plans, which must give each row once
INSERT INTO t SELECT i, 'many', i FROM generate_series(1, 9000) i;
SELECT i, (SELECT count(*) FROM (SELECT FROM t_store LIMIT i) s)
    FROM (VALUES (1), (2000), (2)) v (i);
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
ALTER TABLE t_store SET (parallel_workers = 2);
EXPLAIN (COSTS OFF) SELECT count(*) FROM t_store;
SELECT count(*) FROM t_store;
SET LOCAL parallel_leader_participation = off;
SELECT count(*) FROM t_store;
ROLLBACK;

-- All else is refused
SELECT refusal(command) FROM (VALUES
    ('UPDATE t_store SET lines = NULL'),
    ('DELETE FROM t_store'),
    ('SELECT FROM t_store FOR UPDATE'),
    ('SELECT FROM t_store TABLESAMPLE system (50)'),
    ($$SELECT FROM t_store WHERE ctid = '(0,1)'$$)) c (command);
BEGIN;
DECLARE c SCROLL CURSOR FOR SELECT rowkey FROM t_store;
MOVE 2 FROM c;
FETCH PRIOR FROM c;
ROLLBACK;
BEGIN;
TRUNCATE t;
COPY t_store (action, rowkey, lines) FROM stdin (FREEZE);
load	k,n	row,2020-01-01,f,1
\.
ROLLBACK;

-- Loading is no way around a trigger
CREATE ROLE regress_store_loader;
GRANT USAGE ON SCHEMA store_test TO regress_store_loader;
GRANT INSERT ON t TO regress_store_loader;
SET ROLE regress_store_loader;
INSERT INTO t_store VALUES ('load', 'k,n', '', 'row,now,loader,1');
INSERT INTO t_store VALUES ('change', 'k,n', '', 'delete,now,loader,1');
RESET ROLE;
CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER veto BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION veto();
SET ROLE regress_store_loader;
INSERT INTO t_store VALUES ('load', 'k,n', '', 'row,now,loader,2');
RESET ROLE;
INSERT INTO t_store VALUES ('load', 'k,n', '', 'row,now,loader,3');
SELECT n FROM t WHERE k = 'loader' ORDER BY n;

DROP SCHEMA store_test CASCADE;
DROP ROLE regress_store_loader;
