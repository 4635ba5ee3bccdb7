SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE ROLE regress_hb_owner;
CREATE ROLE regress_hb_reader;
CREATE ROLE regress_hb_heir;
CREATE SCHEMA pr;
GRANT ALL ON SCHEMA pr TO PUBLIC;
SET search_path = pr;
CREATE VIEW alike AS
SELECT t.relowner::regrole AS owner,
       t.relowner = s.relowner AND t.relacl IS NOT DISTINCT FROM s.relacl AS store_alike
FROM pg_class t JOIN pg_class s ON (s.relname, s.relnamespace) = (t.relname || '_store', t.relnamespace)
WHERE t.relnamespace = 'pr'::regnamespace;
GRANT SELECT ON alike TO PUBLIC;

-- USAGE on the server is all that an owner needs
SET ROLE regress_hb_owner;
CREATE FOREIGN TABLE t (k int PRIMARY KEY, secret int) SERVER hbase;
RESET ROLE;
GRANT USAGE ON FOREIGN SERVER hbase TO regress_hb_owner;
SET ROLE regress_hb_owner;
CREATE FOREIGN TABLE t (k int PRIMARY KEY, secret int) SERVER hbase;
INSERT INTO t VALUES (1, 42);
ALTER TABLE t ALTER secret TYPE text, ADD c int DEFAULT 1;
ALTER TABLE t RENAME c TO d;
VACUUM ANALYZE t;
CREATE FOREIGN TABLE awaiting (k int) SERVER hbase OPTIONS (rowkey 'k', store 'awaited');

-- Others get nowhere
SET ROLE regress_hb_reader;
SELECT * FROM t_store;
TRUNCATE t_store;
LOCK t;
ALTER TABLE t ALTER secret TYPE int USING secret::int;
ALTER TABLE t RENAME TO u;
CREATE TABLE awaited (action text, rowkey text, cells text, lines text);

-- Grants on the table reach the store, and so do revokes
SET ROLE regress_hb_owner;
DROP FOREIGN TABLE awaiting;
GRANT SELECT ON t TO regress_hb_reader WITH GRANT OPTION;
SET ROLE regress_hb_reader;
GRANT SELECT ON t TO regress_hb_heir;
SET ROLE regress_hb_heir;
SELECT cells FROM t_store;
SET ROLE regress_hb_owner;
REVOKE SELECT ON t FROM regress_hb_reader CASCADE;
TABLE alike;
SET ROLE regress_hb_heir;
COPY t_store TO stdout;

-- Neither a column grant nor a grant on the store opens the store
SET ROLE regress_hb_owner;
GRANT SELECT (k) ON t TO regress_hb_reader;
RESET client_min_messages;
GRANT ALL ON t_store TO regress_hb_reader;
GRANT SELECT (cells) ON t_store TO regress_hb_reader;
SET client_min_messages = warning;
SET ROLE regress_hb_reader;
SELECT k FROM t;
SELECT secret FROM t;
SELECT cells FROM t_store;

-- The table's own privileges are checked, whatever the store's catalog row says
RESET ROLE;
UPDATE pg_class SET relacl = relacl || '=arD/regress_hb_owner'::aclitem WHERE oid = 't_store'::regclass;
SET ROLE regress_hb_reader;
SELECT cells FROM t_store;
COPY t_store TO stdout;
INSERT INTO t_store VALUES ('load', 'k', '', 'row,now,2');
TRUNCATE t_store;
SET ROLE regress_hb_owner;
REVOKE ALL ON t FROM PUBLIC;
TABLE alike;

-- A view reads with its owner's rights
CREATE VIEW keys AS SELECT rowkey FROM t_store;
GRANT SELECT ON keys TO regress_hb_reader;
SET ROLE regress_hb_reader;
TABLE keys;

-- TRUNCATE takes only that privilege
SET ROLE regress_hb_owner;
GRANT TRUNCATE ON t TO regress_hb_reader;
SET ROLE regress_hb_reader;
TRUNCATE t;
SELECT count(k) FROM t;

-- Default privileges, and grants on a whole schema
SET ROLE regress_hb_owner;
ALTER DEFAULT PRIVILEGES GRANT INSERT ON TABLES TO regress_hb_heir;
CREATE FOREIGN TABLE t2 (k int PRIMARY KEY) SERVER hbase;
RESET ROLE;
GRANT UPDATE ON ALL TABLES IN SCHEMA pr TO regress_hb_heir;
TABLE alike;
SELECT has_table_privilege('regress_hb_heir', 't2_store', 'INSERT');

-- Owners
ALTER TABLE t_store OWNER TO regress_hb_heir;
ALTER TABLE t_store OWNER TO regress_hb_owner;
DROP FOREIGN TABLE t2;
ALTER TABLE t OWNER TO regress_hb_heir;
TABLE alike;
REASSIGN OWNED BY regress_hb_heir TO regress_hb_owner;
TABLE alike;
DROP OWNED BY regress_hb_reader;
DROP ROLE regress_hb_reader;
TABLE alike;
DROP OWNED BY regress_hb_owner CASCADE;
SELECT to_regclass('t'), to_regclass('t_store');

RESET search_path;
DROP SCHEMA pr CASCADE;
DROP ROLE regress_hb_owner, regress_hb_heir;
