# Row locks: their modes, NOWAIT, SKIP LOCKED, savepoints, deadlocks and two-phase commit.

setup
{
	SET client_min_messages = warning;
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int) SERVER hbase;
	CREATE PROCEDURE flush() LANGUAGE plpgsql AS $$ BEGIN PERFORM hbase.flush('t'); END $$;
	INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
}

teardown { DROP FOREIGN TABLE t; DROP PROCEDURE flush; }

session a
setup { BEGIN; SET LOCAL deadlock_timeout = '1h'; }
step a_exclusive { SELECT * FROM t WHERE k = 1 FOR UPDATE; }
step a_no_key { SELECT * FROM t WHERE k = 1 FOR NO KEY UPDATE; }
step a_share { SELECT * FROM t WHERE k = 1 FOR SHARE; }
step a_key_share { SELECT * FROM t WHERE k = 1 FOR KEY SHARE; }
step a_take { SELECT * FROM t ORDER BY k FOR UPDATE SKIP LOCKED LIMIT 1; }
step a_cursor { DECLARE c CURSOR FOR SELECT * FROM t ORDER BY k FOR UPDATE; FETCH c; }
step a_update { UPDATE t SET v = 10 WHERE k = 1; }
step a_second { UPDATE t SET v = 10 WHERE k = 2; }
step a_move { UPDATE t SET k = 9 WHERE k = 1; }
step a_save { SAVEPOINT s; }
step a_undo { ROLLBACK TO s; }
step a_prepare { PREPARE TRANSACTION 'write-locks'; }
step a_finish { COMMIT PREPARED 'write-locks'; }
step a_commit { COMMIT; }

session b
setup { SET deadlock_timeout = '10ms'; }
step b_begin { BEGIN; }
step b_exclusive { SELECT k FROM t FOR UPDATE SKIP LOCKED; }
step b_no_key { SELECT k FROM t FOR NO KEY UPDATE SKIP LOCKED; }
step b_share { SELECT k FROM t FOR SHARE SKIP LOCKED; }
step b_key_share { SELECT k FROM t FOR KEY SHARE SKIP LOCKED; }
step b_nowait { SELECT * FROM t FOR UPDATE NOWAIT; }
step b_take { DELETE FROM t WHERE k = (SELECT k FROM t ORDER BY k FOR UPDATE SKIP LOCKED LIMIT 1) RETURNING *; }
step b_wait { SELECT * FROM t WHERE v < 3 OR v = 10 FOR UPDATE; }
step b_small { SELECT * FROM t WHERE v < 3 FOR SHARE; }
step b_join { SELECT x.*, y.v FROM t x JOIN t y ON y.k = x.k + 1 ORDER BY x.k FOR UPDATE OF x; }
step b_update { UPDATE t SET v = v + 100 WHERE k = 1 RETURNING *; }
step b_second { UPDATE t SET v = 20 WHERE k = 2; }
step b_delete { DELETE FROM t WHERE k = 1; }
step b_commit { COMMIT; }

session c
step flush { CALL flush(); }
step show { SELECT * FROM t ORDER BY k; }

# Which modes exclude which
permutation a_exclusive b_exclusive b_no_key b_share b_key_share a_commit
permutation a_no_key flush b_exclusive b_no_key b_share b_key_share a_commit
permutation a_share b_exclusive b_no_key b_share b_key_share a_commit
permutation a_key_share flush b_exclusive b_no_key b_share b_key_share a_commit
permutation a_update b_exclusive b_no_key b_share b_key_share a_commit
permutation a_key_share b_update b_delete a_commit show
permutation a_share b_begin b_share a_update b_commit a_commit show
permutation a_exclusive show b_nowait b_update a_commit

# Only rows that are returned are locked
permutation a_take b_take b_take b_take a_commit b_take
permutation a_cursor b_exclusive a_commit

# The re-check
permutation a_update b_wait a_commit
permutation a_update b_small a_commit
permutation a_move b_wait a_commit
permutation a_update a_second b_join a_commit

permutation a_save a_exclusive b_update a_undo a_commit
permutation a_share a_save a_update flush a_undo b_share b_update a_commit
permutation a_exclusive a_prepare flush b_share a_finish b_share
permutation a_update a_prepare flush show b_nowait a_finish b_update
permutation b_begin a_update b_second a_second(b_update) b_update(*) b_commit a_commit show
