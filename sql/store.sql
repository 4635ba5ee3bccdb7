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

-- A row per table row, in key order
INSERT INTO t VALUES (1, 'b', 1, 'x, "y"'), (NULL, 'b', 2, NULL), (3, 'a', 1, 'NULL');
SELECT rowkey, cells, history, ts BETWEEN now() - interval '1 hour' AND clock_timestamp() AS recent
    FROM t_store;

-- Older versions, and cells that are older than their row
UPDATE t SET v = 4 WHERE k = 'a';
UPDATE t SET v = 5 WHERE k = 'a';
DELETE FROM t WHERE n = 2;
SELECT rowkey, cells, history[i][1] AS kind, history[i][2] AS name,
       history[i][3]::timestamptz < ts AS earlier, history[i][5] AS value
    FROM t_store, generate_subscripts(history, 1) i;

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
{z,1}	2020-01-03 00:00+00	{cf:v,3}	{{put,extra:note,2020-01-02,"",new},{put,extra:note,2020-01-01,"",old},{put,cf:v,2020-01-02,"",2},{put,cf:v,2020-01-01,"",1}}
{w,1}	\N	{}	{{put,cf:v,2020-01-01,9000000000000000,1},{put,extra:note,2020-01-01,1,expired}}
{v,1}	\N	{}	{{put,cf:v,2020-01-01,"",1},{delete_family,cf,2020-01-01,"",""}}
{y,1}	2020-01-01 00:00+00	{}	\N
{x,1}	2999-01-01 00:00+00	{cf:v,7}	{}
\.
TABLE t_store;

-- A write in SQL wins over any timestamp that was loaded
UPDATE t SET v = 8 WHERE k = 'x';
SELECT * FROM t ORDER BY k, n;

-- Loading rolls back, and sees its own rows
BEGIN;
INSERT INTO t_store VALUES ('{r,1}', now(), '{cf:v,1}');
SAVEPOINT s;
COPY t_store (rowkey, ts) FROM stdin;
{s,1}	2020-01-01 00:00+00
{s}	2020-01-01 00:00+00
\.
ROLLBACK TO s;
COPY t_store (rowkey, ts) FROM stdin;
{s,2}	2020-01-01 00:00+00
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
SELECT refusal(format('INSERT INTO t_store VALUES (%L, %L, %L)', k, ts, cells)) FROM (VALUES
    ('{z,1}', '2020-01-01', '{}'),
    (NULL, '2020-01-01', '{}'),
    ('{a,1,1}', '2020-01-01', '{}'),
    ('{{a},{1}}', '2020-01-01', '{}'),
    ('{a,NULL}', '2020-01-01', '{}'),
    ('{a,one}', '2020-01-01', '{}'),
    ('{a,1}', NULL, '{}'),
    ('{a,1}', NULL, '{cf:v,1}'),
    ('{a,1}', '-infinity', '{}'),
    ('{a,1}', '294276-12-31', '{}'),
    ('{a,1}', '2020-01-01', '{cf:v}'),
    ('{a,1}', '2020-01-01', '{NULL,1}'),
    ('{a,1}', '2020-01-01', '{cf:v,NULL}'),
    ('{a,1}', '2020-01-01', '{cf:v,1,cf:v,2}'),
    ('{a,1}', '2020-01-01', '{cf:note,1}'),
    ('{a,1}', '2020-01-01', '{cf:k,b}')) bad (k, ts, cells);
SELECT refusal(format($$INSERT INTO t_store VALUES ('{a,1}', '2020-01-05', '{cf:v,1}', %L)$$, history)) FROM (VALUES
    ('{put,cf:v,2020-01-01,"",1}'),
    ('{{put,cf:v,2020-01-01,1}}'),
    ('{{put,cf:v,2020-01-01,NULL,1}}'),
    ('{{tombstone,cf:v,2020-01-01,"",""}}'),
    ('{{put,cf:w,2020-01-01,"",1}}'),
    ('{{put,cf,2020-01-01,"",1}}'),
    ('{{put,cf:v,"","",1}}'),
    ('{{put,cf:v,-infinity,"",1}}'),
    ('{{put,cf:v,2020-01-01,0,1}}'),
    ('{{put,cf:v,2020-01-01,1 day,1}}'),
    ('{{put,cf:v,2020-01-01,"",""}}'),
    ('{{delete_column,cf:v,2020-01-01,"",1}}'),
    ('{{delete_version,cf:v,2020-01-01,1,""}}'),
    ('{{delete_family,cf:v,2020-01-01,"",""}}'),
    ('{{delete_row,cf,2020-01-01,"",""}}')) bad (history);
COPY t_store (rowkey, ts) FROM stdin;
{twice,1}	2020-01-01 00:00+00
{twice,1}	2020-01-02 00:00+00
\.

-- Constraints hold for the current row, unless they are NOT VALID
CREATE DOMAIN small AS int NOT NULL CHECK (VALUE < 10);
CREATE TABLE parent (k int NOT NULL, a int NOT NULL CHECK (a > 0), d small, s varchar(2))
    PARTITION BY RANGE (k);
CREATE FOREIGN TABLE part PARTITION OF parent FOR VALUES FROM (0) TO (10)
    SERVER hbase OPTIONS (rowkey 'k', versions '2');
ALTER FOREIGN TABLE part ADD CONSTRAINT lenient CHECK (a > 100) NOT VALID;
SELECT refusal(format('INSERT INTO part_store VALUES (%L, now(), %L, %L)', k, cells, history)) FROM (VALUES
    ('{1}', '{cf:d,1}', NULL),
    ('{1}', '{cf:a,0,cf:d,1}', NULL),
    ('{1}', '{cf:a,1}', NULL),
    ('{1}', '{cf:a,1,cf:d,10}', NULL),
    ('{1}', '{cf:a,1,cf:d,1,cf:s,abc}', NULL),
    ('{10}', '{cf:a,1,cf:d,1}', NULL),
    ('{1}', '{cf:a,1,cf:d,1}', '{{put,cf:a,2999-01-01,"",0}}'),
    ('{1}', '{cf:d,1}', '{{put,cf:a,2020-01-01,1,1}}'),
    ('{1}', '{cf:a,1,cf:d,1}', '{{put,cf:a,2020-01-01,"",0},{put,cf:d,2020-01-01,"",10}}'),
    ('{2}', '{cf:d,1}', '{{put,cf:a,2020-01-01,"",2}}')) r (k, cells, history);
TABLE parent;

-- A key without a row has nothing to check
CREATE FOREIGN TABLE kept (k int, a int NOT NULL CHECK (a > 0))
    SERVER hbase OPTIONS (rowkey 'k', keep_deleted_cells 'true');
INSERT INTO kept_store VALUES ('{1}', NULL, NULL, '{{put,cf:a,2020-01-01,"",0},{delete_row,"",2020-01-02,"",""}}');
SELECT count(*) FROM kept;
SELECT col, ts, value FROM hbase.scan('kept', max_ts => '2020-01-02');
TABLE kept_store;

-- Wide columns, and a key that prints in two ways
CREATE FOREIGN TABLE wide (k numeric, m int, w jsonb OPTIONS (qualifier '*') CHECK (NOT w ? 'no'))
    SERVER hbase OPTIONS (rowkey 'k');
INSERT INTO wide VALUES (1.50, 1, '{"": "", "a": "text", "b": "\\x00\\xFF", "\\xFF": "\\x5Cx"}');
SELECT rowkey, unnest(cells) FROM wide_store;
UPDATE wide SET w = w - 'a' - 'b' - '' || '{"c": 1}';
SELECT rowkey, cells, history[i][2], history[i][5] FROM wide_store, generate_subscripts(history, 1) i;
SELECT refusal(format($$INSERT INTO wide_store VALUES ('{2}', now(), %L, %L)$$, cells, history)) FROM (VALUES
    ('{cf:a,1,cf:a,2}', NULL),
    ('{cf:b,1,cf:a,2}', NULL),
    ('{cf:m,1,"cf:\\x6D",2}', NULL),
    ('{cf:a,"\\x0"}', NULL),
    ('{cf:no,1}', NULL),
    ('{cf:' || repeat('q', 70000) || ',1}', NULL),
    ('{1,2.0}', NULL),
    ('{}', '{{put,1,2020-01-01,"",3.0}}'),
    ('{}', '{{put,1,2020-01-01,"",2.00},{put,cf:no,2020-01-01,"",1},{delete_version,cf:no,2020-01-01,"",""}}')) r (cells, history);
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
INSERT INTO typed_store SELECT '{2.0}', ts, cells FROM typed_store;
SELECT rowkey, cells, current_setting('DateStyle') FROM typed_store;
COMMIT;

-- Rescans, and parallel plans, which must give each row once
INSERT INTO t SELECT i, 'many', i FROM generate_series(1, 2500) i;
SELECT i, (SELECT count(*) FROM (SELECT FROM t_store WHERE rowkey[2]::int > i LIMIT 2000) s)
    FROM (VALUES (0), (2000), (1)) v (i);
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
    ('UPDATE t_store SET ts = now()'),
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
COPY t_store (rowkey, ts) FROM stdin (FREEZE);
{f,1}	2020-01-01 00:00+00
\.
ROLLBACK;

-- Loading is no way around a trigger
CREATE ROLE regress_store_loader;
GRANT USAGE ON SCHEMA store_test TO regress_store_loader;
GRANT INSERT ON t TO regress_store_loader;
SET ROLE regress_store_loader;
INSERT INTO t_store VALUES ('{loader,1}', now());
RESET ROLE;
CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER veto BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION veto();
SET ROLE regress_store_loader;
INSERT INTO t_store VALUES ('{loader,2}', now());
RESET ROLE;
INSERT INTO t_store VALUES ('{loader,3}', now());
SELECT n FROM t WHERE k = 'loader' ORDER BY n;

DROP SCHEMA store_test CASCADE;
DROP ROLE regress_store_loader;
