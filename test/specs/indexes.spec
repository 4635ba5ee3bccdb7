# Secondary indexes beside other transactions.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS hbase_fdw;
    CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int, w int) SERVER hbase;
    INSERT INTO t SELECT i, i, 0 FROM generate_series(1, 5000) i;
}
teardown { DROP FOREIGN TABLE t; }

session a
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS one; }
step serial_a { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT k FROM t WHERE v = -1; }
step skew_a   { INSERT INTO t VALUES (-2, -2); }
step plan     { EXPLAIN (COSTS OFF) SELECT k FROM t WHERE v = 1; }
step read     { SELECT k FROM t WHERE v = 1; }
step fetch    { SELECT * FROM t WHERE v = 1; }
step reinsert { INSERT INTO t VALUES (1, 7, 7); }
step bump     { UPDATE t SET w = w + 1 WHERE v = 1 RETURNING *; }
step lock     { SELECT * FROM t WHERE v = 1 FOR UPDATE; }
step create_a { CREATE INDEX ON t (v); }
step end      { COMMIT; }

session b
step begin    { BEGIN; }
step serial_b { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT k FROM t WHERE v = -2; }
step skew_b   { INSERT INTO t VALUES (-1, -1); }
step move     { UPDATE t SET v = 3 - v WHERE k <= 2; }
step touch    { UPDATE t SET w = 10 WHERE k = 1; }
step delete   { DELETE FROM t WHERE k = 1; }
step create   { CREATE INDEX ON t (v); }
step commit   { COMMIT; }

# A snapshot from before the build does without the index; one from after it does not.
permutation snapshot move create plan read end plan read
permutation create snapshot move plan read fetch end read

# The build waits for writers, and sees rows that its own snapshot does not.
permutation snapshot begin move create_a commit read end read

# An entry does not lead to another row that has taken its row's key.
permutation create snapshot delete reinsert fetch end

# A row that was found through the index is checked again after a wait.
permutation create begin move bump commit
permutation create begin touch bump commit
permutation create begin move lock commit

# Write skew is noticed though neither side reads the table itself.
permutation create serial_a serial_b skew_a skew_b end commit
