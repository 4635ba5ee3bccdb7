-- Rollback, savepoints and cursors, with flushes and compactions in between.
\set ECHO none
\i test/twin.sql
\set ECHO all

CALL twin.ddl('CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int) SERVER hbase');
SELECT twin.run($$INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)$$);

-- What is rolled back stays gone, though it reached a store file
BEGIN;
SELECT twin.run($$INSERT INTO t VALUES (4, 4)$$);
SELECT twin.run($$UPDATE t SET v = 10 WHERE k = 1$$);
SELECT twin.run($$DELETE FROM t WHERE k = 2$$);
SELECT hbase.flush('hb.t');
ROLLBACK;
SELECT twin.run($$INSERT INTO t VALUES (4, 40)$$);
SELECT hbase.major_compact('hb.t');
SELECT twin.run($$SELECT max(v) FROM t$$);

BEGIN;
SELECT twin.run($$INSERT INTO t SELECT g, g FROM generate_series(10, 50000) g$$);
ROLLBACK;
BEGIN;
SELECT twin.run($$TRUNCATE t$$);
SELECT twin.run($$INSERT INTO t VALUES (1, 100)$$);
ROLLBACK;
SELECT twin.run($$SELECT count(*) FROM t$$);

-- Savepoints
BEGIN;
SELECT twin.run($$UPDATE t SET v = v + 1 WHERE k = 1$$);
SAVEPOINT a;
SELECT twin.run($$UPDATE t SET v = v + 1 WHERE k = 1$$);
SELECT twin.run($$DELETE FROM t WHERE k = 2$$);
SAVEPOINT b;
SELECT twin.run($$INSERT INTO t VALUES (2, 20), (5, 50)$$);
RELEASE b;
SELECT hbase.flush('hb.t');
ROLLBACK TO a;
SELECT twin.run($$INSERT INTO t VALUES (2, 0)$$);
SELECT twin.run($$INSERT INTO t VALUES (5, 5)$$);
COMMIT;

-- A cursor keeps its snapshot
BEGIN;
SELECT twin.run($$UPDATE t SET v = 0 WHERE k = 5$$);
DECLARE c CURSOR FOR SELECT * FROM hb.t ORDER BY k;
FETCH 1 FROM c;
SELECT twin.run($$UPDATE t SET v = -v$$);
SELECT twin.run($$DELETE FROM t WHERE k = 3$$);
SELECT twin.run($$INSERT INTO t VALUES (6, 6)$$);
SELECT hbase.flush('hb.t');
SELECT hbase.major_compact('hb.t');
FETCH ALL FROM c;
COMMIT;

-- One that locks passes over the rows that have been changed since, as a heap's does
BEGIN;
DECLARE ours CURSOR FOR SELECT k FROM hb.t ORDER BY k FOR UPDATE;
DECLARE theirs CURSOR FOR SELECT k FROM heap.t ORDER BY k FOR UPDATE;
SELECT twin.run($$UPDATE t SET v = 0 WHERE k IN (2, 5)$$);
SAVEPOINT a;
FETCH 1 FROM ours;
RELEASE a;
FETCH ALL FROM ours;
FETCH ALL FROM theirs;
COMMIT;

-- One key, deleted and inserted over and over
SELECT twin.run($$DO 'BEGIN FOR i IN 1..300 LOOP
                  DELETE FROM t WHERE k = 1; INSERT INTO t VALUES (1, i);
                  END LOOP; END'$$);

CALL twin.drop();
