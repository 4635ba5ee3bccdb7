SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
RESET client_min_messages;
CREATE SCHEMA cr;
SET search_path = cr;
CREATE VIEW tables AS
SELECT ftrelid::regclass::text COLLATE "C" AS name, ftoptions,
       (SELECT objid::regclass FROM pg_depend JOIN pg_class s ON s.oid = objid
        WHERE classid = 'pg_class'::regclass AND refobjid = ftrelid AND relkind = 'r') AS store
FROM pg_foreign_table JOIN pg_class c ON c.oid = ftrelid
WHERE relnamespace = 'cr'::regnamespace ORDER BY 1;

-- Three ways to name the key; its columns become NOT NULL
CREATE FOREIGN TABLE a (k int PRIMARY KEY, v int) SERVER hbase;
SET client_min_messages = warning;
CREATE FOREIGN TABLE b (v int, "K 1" text COLLATE "C", k2 int, PRIMARY KEY (k2, "K 1")) SERVER hbase;
CREATE FOREIGN TABLE c (rowkey bytea, v int OPTIONS (family 'f')) SERVER hbase OPTIONS ("f.versions" '2');
TABLE tables;
SELECT attname, attnotnull FROM pg_attribute WHERE attrelid = 'b'::regclass AND attnum > 0 ORDER BY attnum;
SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = 'a_store'::regclass AND attnum > 0 ORDER BY attnum;
DROP FOREIGN TABLE b, c;

-- A collation whose order is not the bytes' earns a notice
DO $$ BEGIN
    CREATE COLLATION english (provider = icu, locale = 'en');
EXCEPTION WHEN feature_not_supported THEN
    CREATE COLLATION english (locale = 'C.UTF-8');
END $$;
RESET client_min_messages;
CREATE FOREIGN TABLE b (k text COLLATE english PRIMARY KEY) SERVER hbase;
CREATE FOREIGN TABLE IF NOT EXISTS b (k int PRIMARY KEY) SERVER hbase;
SET client_min_messages = warning;
DROP FOREIGN TABLE b;

-- Refusals leave nothing behind
CREATE FOREIGN TABLE bad (k int) SERVER hbase;
CREATE FOREIGN TABLE bad (k int PRIMARY KEY) SERVER hbase OPTIONS (rowkey 'k');
CREATE FOREIGN TABLE bad (k int PRIMARY KEY, v int PRIMARY KEY) SERVER hbase;
CREATE FOREIGN TABLE bad (k int, PRIMARY KEY (k) DEFERRABLE) SERVER hbase;
CREATE FOREIGN TABLE bad (k int PRIMARY KEY, v int UNIQUE) SERVER hbase;
CREATE FOREIGN TABLE pg_temp.bad (k int PRIMARY KEY) SERVER hbase;
CREATE TABLE bad (k int) USING hbase_store;
CREATE TABLE bad USING hbase_store AS SELECT 1;
CREATE MATERIALIZED VIEW bad USING hbase_store AS SELECT 1;
CREATE TABLE heap (k int);
ALTER TABLE heap SET ACCESS METHOD hbase_store;
SELECT count(*) FROM pg_class WHERE relname LIKE 'bad%';

-- Serial and identity columns, and names that are taken or too long
CREATE TABLE ids_store ();
CREATE DOMAIN ids_store1 AS int;
CREATE FOREIGN TABLE ids (k serial PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY (START 7), v text) SERVER hbase;
INSERT INTO ids (v) VALUES ('x'), ('y');
SELECT * FROM ids ORDER BY k;
CREATE FOREIGN TABLE a23456789012345678901234567890123456789012345678901234567_store (k int PRIMARY KEY) SERVER hbase;
SELECT name, store FROM tables;
DROP FOREIGN TABLE ids, a23456789012345678901234567890123456789012345678901234567_store;

-- The store is not for DDL
INSERT INTO a VALUES (1, 10), (2, 20);
DROP TABLE a_store;
DROP TABLE ids_store, a_store CASCADE;
ALTER TABLE a_store ADD COLUMN x int;
\set VERBOSITY terse
ALTER TABLE a_store SET UNLOGGED;
ALTER TABLE a_store SET ACCESS METHOD heap;
ALTER TABLE a_store RENAME TO x;
ALTER INDEX a_store RENAME TO x;
ALTER TABLE a_store RENAME lines TO x;
ALTER TABLE a_store SET SCHEMA public;
CREATE INDEX ON a_store (lines);
CREATE TABLE x () INHERITS (a_store);
ALTER TABLE heap INHERIT a_store;
CREATE RULE x AS ON INSERT TO a_store DO INSTEAD NOTHING;
CREATE POLICY x ON a_store USING (true);
CREATE TRIGGER x BEFORE UPDATE ON a_store FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
\set VERBOSITY default
ALTER TABLE a_store SET (autovacuum_enabled = false), DISABLE TRIGGER ALL;
SELECT * FROM a ORDER BY k;

-- LOCK TABLE on either locks both
BEGIN;
LOCK a IN SHARE MODE;
LOCK a_store IN EXCLUSIVE MODE NOWAIT;
SELECT relation::regclass, mode FROM pg_locks
WHERE relation IN ('a'::regclass, 'a_store'::regclass) AND pid = pg_backend_pid()
ORDER BY 1, 2;
COMMIT;

-- CREATE, TRUNCATE and DROP roll back
BEGIN;
CREATE FOREIGN TABLE b (k int PRIMARY KEY) SERVER hbase;
INSERT INTO a VALUES (3, 30);
SAVEPOINT s;
TRUNCATE a;
SELECT count(*) FROM a;
ROLLBACK TO s;
SELECT count(*) FROM a;
DROP FOREIGN TABLE a;
ROLLBACK;
SELECT count(*), to_regclass('b_store') FROM a;
BEGIN;
DECLARE open CURSOR FOR SELECT * FROM a_store;
TRUNCATE a;
ROLLBACK;

-- A restore: the table names its store, which is bound when it appears
CREATE FOREIGN TABLE r (k int, v int) SERVER hbase OPTIONS (rowkey 'k', store 'a_store');
CREATE FOREIGN TABLE r (k int, v int) SERVER hbase OPTIONS (rowkey 'k', "f.versions" '2', store 'kept');
ALTER FOREIGN TABLE ONLY r ALTER COLUMN v OPTIONS (family 'f');
SELECT * FROM r;
CREATE TABLE kept (action text, rowkey text, cells text, lines int);
CREATE TABLE kept (action text, rowkey text, cells text, lines text);
INSERT INTO kept VALUES ('load', 'k', 'f:v', 'row,now,5,50');
SELECT * FROM r;
-- Without the option, a table whose store never came gets an empty one
CREATE FOREIGN TABLE lost (k int) SERVER hbase OPTIONS (rowkey 'k', store 'gone');
ALTER FOREIGN TABLE lost OPTIONS (DROP store);
SELECT * FROM lost;
TABLE tables;

-- The store joins and leaves an extension with its table
ALTER EXTENSION hbase_fdw ADD FOREIGN TABLE lost;
SELECT count(*) FROM pg_depend WHERE objid = 'lost_store'::regclass AND deptype = 'e';
ALTER EXTENSION hbase_fdw DROP FOREIGN TABLE lost;
SELECT count(*) FROM pg_depend WHERE objid = 'lost_store'::regclass AND deptype = 'e';

-- Event triggers see one command, also when it is nested in another
CREATE FUNCTION report() RETURNS event_trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE WARNING '%', tg_tag; END $$;
CREATE EVENT TRIGGER report ON ddl_command_end EXECUTE FUNCTION report();
DO $$ BEGIN CREATE FOREIGN TABLE e (k int PRIMARY KEY) SERVER hbase; END $$;
DROP EVENT TRIGGER report;

-- No storage is left
SELECT pg_relation_filepath('a_store') AS file \gset
SELECT size > 0 AS has_pages FROM pg_stat_file(:'file');
RESET search_path;
DROP SCHEMA cr CASCADE;
CHECKPOINT;
SELECT size FROM pg_stat_file(:'file', true);
