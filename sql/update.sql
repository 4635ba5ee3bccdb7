-- UPDATE, DELETE and row locks give what they give on a heap table.
\set ECHO none
\i test/twin.sql
\set ECHO all

CALL twin.ddl($$
    CREATE FOREIGN TABLE t (
        k int PRIMARY KEY,
        v int NOT NULL DEFAULT 7 CHECK (v > 0),
        s text,
        twice int GENERATED ALWAYS AS (v * 2) STORED) SERVER hbase;
    CREATE VIEW small AS SELECT * FROM t WHERE v < 100 WITH CHECK OPTION $$);
SELECT twin.run($$INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, NULL), (4, 4, 'd')$$);
SELECT hbase.flush('hb.t');

-- Values
SELECT twin.run($$UPDATE t SET v = v + 10 WHERE k = 2 RETURNING *$$);
SELECT twin.run($$UPDATE t SET s = CASE WHEN s IS NULL THEN 'c' END WHERE k > 2$$);
SELECT twin.run($$UPDATE t SET v = DEFAULT WHERE s = 'a'$$);
SELECT twin.run($$UPDATE t SET v = 1 WHERE k = 99$$);
SELECT twin.run($$UPDATE t SET v = NULL WHERE k = 4$$);
SELECT twin.run($$UPDATE t SET v = v - 4$$);
SELECT twin.run($$UPDATE small SET v = 100 WHERE k = 1$$);

-- Keys
SELECT twin.run($$UPDATE t SET k = k + 10 RETURNING k$$);
SELECT twin.run($$UPDATE t SET k = k WHERE k = 11$$);
SELECT twin.run($$UPDATE t SET k = 12 WHERE k = 11$$);
SELECT twin.run($$UPDATE t SET k = 20$$);
SELECT twin.run($$UPDATE t SET k = NULL WHERE k = 11$$);
SELECT twin.run($$UPDATE t SET k = k - 10, v = k - 10$$);

-- Joins and WITH queries; a row that is met twice is changed once
SELECT twin.run($$UPDATE t SET v = v + n FROM (VALUES (1, 5), (1, 5), (2, 1)) x (k, n)
                  WHERE t.k = x.k RETURNING t.k, v, n$$);
SELECT twin.run($$UPDATE t SET k = t.k + 4 FROM (VALUES (4), (4)) x (k) WHERE t.k = x.k$$);
SELECT twin.run($$UPDATE t SET s = o.s FROM t o WHERE o.k = t.k - 1$$);
SELECT twin.run($$WITH u AS (UPDATE t SET v = 50 WHERE k < 3 RETURNING k)
                  UPDATE t SET v = 60 WHERE k IN (SELECT k + 1 FROM u) RETURNING k$$);
SELECT twin.run($$WITH d AS (DELETE FROM t WHERE k = 1 RETURNING *)
                  INSERT INTO t SELECT k, v + 1, 'again' FROM d RETURNING *$$);
SELECT twin.run($$DELETE FROM t USING (VALUES (2), (2)) x (k) WHERE t.k = x.k RETURNING t.*$$);
SELECT twin.run($$DELETE FROM t WHERE v > 55$$);

-- Locking returns the same rows, and leaves them writable
SELECT twin.run($$SELECT * FROM t FOR UPDATE$$);
SELECT twin.run($$SELECT a.k, b.s FROM t a JOIN t b ON a.k <= b.k FOR SHARE OF a FOR KEY SHARE OF b$$);
SELECT twin.run($$UPDATE t SET v = 9 WHERE k = (SELECT k FROM t ORDER BY k DESC FOR UPDATE SKIP LOCKED LIMIT 1)$$);
SELECT twin.run($$DELETE FROM t$$);

-- Many rows
SELECT twin.run($$INSERT INTO t SELECT g, g FROM generate_series(1, 20000) g$$);
SELECT twin.run($$UPDATE t SET v = v + 1, s = 'x' WHERE k % 3 = 0$$);
SELECT twin.run($$UPDATE t SET k = -k WHERE k % 5 = 0$$);
SELECT twin.run($$DELETE FROM t WHERE v % 2 = 0$$);

-- A cursor names no row
BEGIN;
DECLARE c CURSOR FOR SELECT k FROM hb.t WHERE k = 1 FOR UPDATE;
FETCH c;
DELETE FROM hb.t WHERE CURRENT OF c;
ROLLBACK;

-- Keys that are equal but print differently, and a table of nothing but its key
CALL twin.ddl($$
    DROP FOREIGN TABLE t CASCADE;
    CREATE FOREIGN TABLE t (k numeric, j text, PRIMARY KEY (k, j)) SERVER hbase $$);
SELECT twin.run($$INSERT INTO t VALUES (1.0, 'a'), (1, 'b')$$);
SELECT twin.run($$UPDATE t SET k = 1.000 WHERE j = 'a'$$);
SELECT twin.run($$UPDATE t SET j = j FROM generate_series(1, 2)$$);
SELECT twin.run($$UPDATE t SET j = 'a' WHERE j = 'b'$$);
SELECT twin.run($$DELETE FROM t WHERE j = 'b' RETURNING *$$);

-- Partitions: two of ours, one with its columns in another order, and a heap
CALL twin.ddl($$
    DROP FOREIGN TABLE t;
    CREATE TABLE t (k int NOT NULL, s text) PARTITION BY RANGE (k);
    CREATE FOREIGN TABLE low (k int PRIMARY KEY, s text) SERVER hbase;
    CREATE FOREIGN TABLE high (s text, k int PRIMARY KEY) SERVER hbase;
    CREATE TABLE plain (k int PRIMARY KEY, s text);
    ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
    ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
    ALTER TABLE t ATTACH PARTITION plain FOR VALUES FROM (20) TO (30) $$);
SELECT twin.run($$INSERT INTO t VALUES (1, 'a'), (11, 'b'), (21, 'c'), (22, 'd')$$);
SELECT twin.run($$UPDATE t SET s = s || k, k = k + 2 RETURNING *$$);
SELECT twin.run($$SELECT * FROM t FOR UPDATE$$);
SELECT twin.run($$SELECT * FROM (SELECT k FROM t ORDER BY k FOR SHARE LIMIT 2) x LEFT JOIN t o ON o.k = x.k + 10$$);
SELECT twin.run($$WITH l AS (SELECT a.k, b.s FROM t a LEFT JOIN t b ON b.k = a.k + 10 FOR UPDATE OF a)
                  UPDATE t SET s = t.s FROM l WHERE l.k = t.k RETURNING l.*$$);
SELECT twin.run($$UPDATE low SET k = 15$$);
SELECT twin.run($$UPDATE t SET k = 13 WHERE k = 23$$);
SELECT twin.run($$UPDATE t SET k = CASE k WHEN 23 THEN 14 ELSE k END RETURNING *$$);
UPDATE hb.t SET k = 15 WHERE k = 3;
SELECT twin.run($$DELETE FROM t WHERE k <> 14 RETURNING *$$);

-- Inheritance: one child has a key that the parent's rows lack
CALL twin.ddl($$
    DROP TABLE t;
    CREATE FOREIGN TABLE t (k int PRIMARY KEY, s text) SERVER hbase;
    CREATE FOREIGN TABLE wider (extra int, k int PRIMARY KEY, s text) SERVER hbase;
    CREATE FOREIGN TABLE other (id int PRIMARY KEY, k int NOT NULL, s text) SERVER hbase;
    ALTER FOREIGN TABLE wider INHERIT t;
    ALTER FOREIGN TABLE other INHERIT t;
    INSERT INTO t VALUES (1, 'a');
    INSERT INTO wider VALUES (0, 2, 'b') $$);
SELECT twin.run($$SELECT * FROM t FOR UPDATE$$);
SELECT twin.run($$INSERT INTO other VALUES (9, 3, 'c')$$);
SELECT twin.run($$UPDATE t SET s = upper(s)$$);
SELECT * FROM hb.t WHERE k = 3 FOR UPDATE;
SELECT twin.run($$DELETE FROM t WHERE k > 1$$);

CALL twin.drop();
