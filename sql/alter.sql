SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA al;
SET search_path = al;
CREATE FUNCTION options(regclass) RETURNS text[] LANGUAGE sql AS
$$ SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = $1 $$;

-- Run a statement on the table t and on its heap twin h, and compare the
-- outcomes and then the rows.
CREATE FUNCTION outcome(command text, name text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE replace(command, '@', name);
    RETURN 'ok';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || replace(SQLERRM, '"' || name || '"', '"@"');
END $$;
CREATE FUNCTION twin(command text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    ours text := outcome(command, 't');
    heap text := outcome(command, 'h');
    differ bool;
BEGIN
    EXECUTE 'SELECT (SELECT array_agg(t::text ORDER BY k) FROM t) IS DISTINCT FROM
                    (SELECT array_agg(h::text ORDER BY k) FROM h)' INTO differ;
    RETURN ours || CASE WHEN ours <> heap THEN ' BUT THE HEAP: ' || heap ELSE '' END
                || CASE WHEN differ THEN ' AND THE ROWS DIFFER' ELSE '' END;
END $$;

CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int, s varchar(5)) SERVER hbase;
CREATE TABLE h (k int PRIMARY KEY, v int, s varchar(5));
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN required AS int NOT NULL;
CREATE DOMAIN seven AS int DEFAULT 7;
\pset format unaligned
\pset tuples_only on
SELECT twin('INSERT INTO @ SELECT i, nullif(i, 3), i FROM generate_series(1, 2000) i');
SELECT hbase.flush('t');
SELECT twin('INSERT INTO @ VALUES (0, 100, ''abcde'')');

-- New columns are filled, and no trigger or rule notices
CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
CREATE TRIGGER veto BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION veto();
SELECT twin('ALTER TABLE @ ADD a int, ADD c int NOT NULL DEFAULT 42, ADD d seven');
SELECT twin('ALTER TABLE @ ADD g int GENERATED ALWAYS AS (k * 2 + c) STORED');
SELECT twin('ALTER TABLE @ ADD e text DEFAULT ''old'', ALTER e SET DEFAULT ''new''');
SELECT twin('ALTER TABLE @ ADD IF NOT EXISTS c int DEFAULT 1');
DROP TRIGGER veto ON t;
SELECT twin('INSERT INTO @ (k, v) VALUES (5000, 1)');
SELECT * FROM t WHERE k IN (3, 5000) ORDER BY k;
ALTER TABLE t ADD n serial, ADD i int GENERATED ALWAYS AS IDENTITY;
SELECT count(DISTINCT n), max(n), count(DISTINCT i), max(i) FROM t;
ALTER TABLE t DROP n, DROP i;
SELECT twin('ALTER TABLE @ ADD x int NOT NULL');
SELECT twin('ALTER TABLE @ ADD x required');
SELECT twin('ALTER TABLE @ ADD x positive DEFAULT 0');
SELECT twin('ALTER TABLE @ ADD x int DEFAULT 1 CONSTRAINT small CHECK (x < 1)');

-- A filled value can be cleared, and a dropped one does not come back
SELECT twin('UPDATE @ SET d = NULL WHERE k = 1');
SELECT hbase.flush('t'), hbase.major_compact('t');
SELECT k, d FROM t WHERE k IN (1, 2) ORDER BY k;
SELECT twin('ALTER TABLE @ DROP g, DROP c, DROP d, DROP e, DROP a');
SELECT twin('ALTER TABLE @ ADD c text');
SELECT count(c) FROM t;

-- Constraints are validated
SELECT twin('ALTER TABLE @ ALTER v SET NOT NULL');
SELECT twin('ALTER TABLE @ ALTER s SET NOT NULL');
SELECT twin('ALTER TABLE @ ADD CONSTRAINT small CHECK (v < 2000)');
SELECT twin('ALTER TABLE @ ADD CONSTRAINT small CHECK (v < 2000) NOT VALID');
SELECT twin('ALTER TABLE @ VALIDATE CONSTRAINT small');
SELECT twin('DELETE FROM @ WHERE v = 2000');
SELECT twin('ALTER TABLE @ VALIDATE CONSTRAINT small');

-- Types are converted; only a wider text keeps the store's file
SELECT pg_relation_filenode('t_store') AS file \gset
SELECT twin('ALTER TABLE @ ALTER s TYPE varchar(10)');
SELECT twin('ALTER TABLE @ ALTER s TYPE text COLLATE "C"');
SELECT pg_relation_filenode('t_store') = :file;
SELECT twin('ALTER TABLE @ ALTER s TYPE varchar(4)');
SELECT twin('ALTER TABLE @ ALTER s TYPE int');
SELECT twin('ALTER TABLE @ ALTER s TYPE int USING s::int');
SELECT twin('ALTER TABLE @ ALTER v TYPE numeric USING v * 2');
SELECT twin('ALTER TABLE @ ALTER v TYPE numeric USING v / 2.0, ALTER s TYPE int USING length(s) + v, ADD z int DEFAULT 1');
SELECT twin('ALTER TABLE @ ALTER v TYPE bigint, DROP z');
SELECT twin('ALTER TABLE @ DROP CONSTRAINT small, ALTER v TYPE text');
SELECT * FROM t WHERE k IN (1, 3) ORDER BY k;

-- Domains
SELECT twin('ALTER TABLE @ ALTER s TYPE positive');
SELECT twin('ALTER TABLE @ ALTER v TYPE positive USING v::int - 1');
SELECT twin('ALTER TABLE @ ALTER v TYPE positive USING v::int');
DROP TABLE h;
\pset format aligned
\pset tuples_only off
ALTER DOMAIN positive ADD CONSTRAINT small CHECK (VALUE < 10);
ALTER DOMAIN positive ADD CONSTRAINT small CHECK (VALUE < 10) NOT VALID;
ALTER DOMAIN positive ADD CONSTRAINT loose CHECK (VALUE < 100000);
ALTER DOMAIN positive VALIDATE CONSTRAINT small;
ALTER DOMAIN positive DROP CONSTRAINT small;
ALTER DOMAIN positive SET NOT NULL;

-- Values nested in others cannot be checked or converted
CREATE TYPE pair AS (x seven, y int);
ALTER TABLE t ADD p pair DEFAULT (1, 2);
ALTER TABLE t ALTER p DROP DEFAULT;
\set VERBOSITY terse
ALTER DOMAIN seven SET NOT NULL;
\set VERBOSITY default
ALTER TYPE pair ALTER ATTRIBUTE y TYPE text;
ALTER TYPE pair ADD ATTRIBUTE z int;
SELECT p FROM t WHERE k = 1;
DROP TYPE pair CASCADE;

-- Everything rolls back
BEGIN;
ALTER TABLE t ALTER v TYPE text, DROP s, ADD w int DEFAULT 9;
ALTER TABLE t RENAME TO other;
SELECT hbase.flush('other'), hbase.major_compact('other');
ROLLBACK;
SELECT * FROM t WHERE k = 1;

-- The number of a column that was rolled back goes to one of another type
BEGIN;
ALTER TABLE t ADD w int DEFAULT 9;
SELECT hbase.flush('t'), hbase.major_compact('t');
ALTER TABLE t ADD w2 text DEFAULT 'x';
ROLLBACK;
ALTER TABLE t ADD w text, ADD w2 int;
SELECT count(*), count(w), count(w2), max(w), max(w2) FROM t;
UPDATE t SET w = 'w', w2 = 2 WHERE k = 1;
SELECT hbase.flush('t'), hbase.major_compact('t');
SELECT count(*), count(w), count(w2), max(w), max(w2) FROM t;
DROP FOREIGN TABLE t;

-- Renamed columns keep their qualifiers, and the key follows
CREATE FOREIGN TABLE t (k varchar(3) COLLATE "C", n int, v int, x int OPTIONS (family 'f'), y seven OPTIONS (family 'g'))
    SERVER hbase OPTIONS (rowkey 'k, n desc', "f.versions" '3', "g.compression" 'none');
INSERT INTO t VALUES ('a', 1, 10, 20, 30);
ALTER TABLE t RENAME n TO "N 2";
ALTER TABLE t RENAME v TO old;
ALTER TABLE t ADD v int DEFAULT 11;
SELECT options('t');
SELECT * FROM t;
SELECT cells, regexp_replace(lines, '\d+-[^,]*\+00', 'T', 'g') AS lines FROM t_store;
ALTER TABLE t ALTER old OPTIONS (ADD family 'h', SET qualifier 'q');
SELECT cells, regexp_replace(lines, '\d+-[^,]*\+00', 'T', 'g') AS lines FROM t_store;

-- What would lose versions or reshape the store is refused while it has rows
ALTER TABLE t ALTER x TYPE text;
ALTER TABLE t OPTIONS (SET rowkey 'k');
\set VERBOSITY terse
ALTER TABLE t OPTIONS (ADD splits '{m}');
ALTER TABLE t ALTER "N 2" TYPE bigint;
ALTER TABLE t ALTER k TYPE text COLLATE "POSIX";
ALTER TABLE t ALTER k DROP NOT NULL;
ALTER TABLE t DROP k;
ALTER TABLE t DROP k, ADD k text;
ALTER TABLE t ADD PRIMARY KEY (v);
ALTER TABLE t ADD u int UNIQUE;
ALTER TABLE t OPTIONS (SET store 'x');
ALTER TABLE t OPTIONS (ADD "typo.versions" '2');
\set VERBOSITY default
ALTER TABLE t ALTER k TYPE text COLLATE "C", OPTIONS (SET rowkey 'k,"N 2" DESC');

-- A family's attributes go with its last column
ALTER TABLE t DROP x;
DROP DOMAIN seven CASCADE;
SELECT options('t');
SELECT * FROM t;

-- An empty table can be reshaped
DELETE FROM t;
ALTER TABLE t ALTER "N 2" TYPE bigint;
ALTER TABLE t OPTIONS (SET rowkey 'v', ADD splits '{10,20}'), ALTER v OPTIONS (DROP qualifier), DROP k;
SELECT attnotnull FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'v';
INSERT INTO t VALUES (5000000000, 1, 15);
SELECT * FROM t;
SELECT count(*) FROM hbase.regions('t');

-- A cascade cannot take a key column without its table
CREATE FOREIGN TABLE keyed (rowkey positive) SERVER hbase;
ALTER TABLE keyed RENAME rowkey TO id;
SELECT options('keyed');
DROP DOMAIN positive CASCADE;

-- The store follows name, schema and tablespace
CREATE SCHEMA al2;
CREATE TABLE al2.u_store ();
ALTER TABLE t RENAME TO u;
SELECT options('u'), to_regclass('t_store'), to_regclass('u_store');
ALTER FOREIGN TABLE u SET SCHEMA al2;
SELECT options('al2.u'), to_regclass('u_store'), to_regclass('al2.u_store1');
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_hbase_alter LOCATION '';
ALTER TABLE al2.u SET TABLESPACE regress_hbase_alter;
SELECT spcname FROM pg_class JOIN pg_tablespace s ON s.oid = reltablespace WHERE relname = 'u_store1';
SELECT * FROM al2.u;

RESET search_path;
DROP SCHEMA al, al2 CASCADE;
DROP TABLESPACE regress_hbase_alter;
