SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA pa;
SET search_path = pa;

CREATE TABLE p (k int, v int) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE p1 PARTITION OF p (PRIMARY KEY (k)) FOR VALUES FROM (0) TO (10) SERVER hbase;
CREATE TABLE rest PARTITION OF p DEFAULT PARTITION BY RANGE (k);
CREATE FOREIGN TABLE rest1 PARTITION OF rest DEFAULT SERVER hbase OPTIONS (rowkey 'k');
COPY p FROM stdin;
1	10
2	\N
25	250
\.
SELECT tableoid::regclass, * FROM p ORDER BY k;

-- ATTACH checks the rows, whatever the order of the columns
CREATE FOREIGN TABLE p2 (v int, k int PRIMARY KEY) SERVER hbase;
INSERT INTO p2 VALUES (110, 11), (190, 19);
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (10) TO (15);
SET client_min_messages = error; -- PostgreSQL warns that it did not scan rest1
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (10) TO (20);

-- A new sibling of any kind narrows the default partition
ALTER TABLE p DETACH PARTITION p2;
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (10) TO (30);
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (10) TO (20);
CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (20) TO (30);
CREATE FOREIGN TABLE p3 PARTITION OF p FOR VALUES FROM (20) TO (30) SERVER hbase OPTIONS (rowkey 'k');
CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (30) TO (40);
SET client_min_messages = warning;
INSERT INTO p VALUES (30, 300);

-- So does attaching a whole tree check its leaves
CREATE TABLE q (k int, v int) PARTITION BY LIST (v);
ALTER TABLE q ATTACH PARTITION p FOR VALUES IN (10, NULL, 110, 190, 300);
DROP TABLE q;

-- Commands on the parent reach the rows
ALTER TABLE p ADD c int NOT NULL DEFAULT 42;
ALTER TABLE p ALTER v SET NOT NULL;
ALTER TABLE p ADD CONSTRAINT odd CHECK (v <> 250);
ALTER TABLE p ALTER v TYPE text;
ALTER TABLE p ALTER v TYPE int USING v::int;
ALTER TABLE p RENAME k TO id;
ALTER TABLE p RENAME v TO w;
SELECT tableoid::regclass, *, pg_typeof(w) FROM p ORDER BY id;
SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = 'p2'::regclass;
SELECT cells, regexp_replace(lines, '\d+-[^,]*\+00', 'T', 'g') AS lines FROM p2_store;
ALTER TABLE p DROP w;
TRUNCATE p;
SELECT count(*) FROM p;
DROP TABLE p;
SELECT count(*) FROM pg_class WHERE relnamespace = 'pa'::regnamespace;

-- Inheritance, here from a typed table
CREATE TYPE shape AS (k int, v int);
CREATE TABLE parent OF shape;
CREATE FOREIGN TABLE child (x int, PRIMARY KEY (k)) INHERITS (parent) SERVER hbase;
CREATE FOREIGN TABLE grandchild () INHERITS (child) SERVER hbase OPTIONS (rowkey 'k');
INSERT INTO child VALUES (1, 10, 100);
INSERT INTO grandchild VALUES (2, 20, 200);
ALTER TYPE shape ALTER ATTRIBUTE v TYPE numeric(4, 1) CASCADE;
ALTER TYPE shape RENAME ATTRIBUTE k TO id CASCADE;
ALTER TYPE shape DROP ATTRIBUTE id CASCADE;
ALTER TABLE child ALTER x TYPE text USING 'x' || x;
ALTER TABLE child ADD CONSTRAINT low CHECK (id < 2);
ALTER TABLE child ADD CONSTRAINT low CHECK (id < 2) NO INHERIT;
SELECT tableoid::regclass, * FROM child ORDER BY id;

RESET search_path;
DROP SCHEMA pa CASCADE;
