# REPEATABLE READ keeps its snapshot and loses no update; SERIALIZABLE allows no write skew.

setup
{
	SET client_min_messages = warning;
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int) SERVER hbase;
	CREATE PROCEDURE flush() LANGUAGE plpgsql AS $$ BEGIN PERFORM hbase.flush('t'); PERFORM hbase.major_compact('t'); END $$;
	INSERT INTO t VALUES (1, 1), (2, 1);
}

teardown { DROP FOREIGN TABLE t; DROP PROCEDURE flush; }

session a
step a_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_begin { BEGIN; }
step a_sum { SELECT sum(v) FROM t; }
step a_get { SELECT v FROM t WHERE k = 4; }
step a_update { UPDATE t SET v = 0 WHERE k = 1; }
step a_delete { DELETE FROM t WHERE k = 1; }
step a_lock { SELECT * FROM t WHERE k = 1 FOR UPDATE; }
step a_share { SELECT * FROM t WHERE k = 1 FOR SHARE; }
step a_insert { INSERT INTO t VALUES (3, 1); }
step a_commit { COMMIT; }
step a_abort { ROLLBACK; }

session b
step b_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_sum { SELECT sum(v) FROM t; }
step b_get { SELECT v FROM t WHERE k = 3; }
step b_update { UPDATE t SET v = v + 1 WHERE k = 1; }
step b_other { UPDATE t SET v = 0 WHERE k = 2; }
step b_delete { DELETE FROM t WHERE k = 1; }
step b_lock { SELECT * FROM t WHERE k = 1 FOR SHARE; }
step b_insert { INSERT INTO t VALUES (4, 1); }
step b_batch { INSERT INTO t VALUES (4, 1), (5, 1); }
step b_same { INSERT INTO t VALUES (3, 1); }
step b_commit { COMMIT; }

session c
step flush { CALL flush(); }
step show { SELECT * FROM t ORDER BY k; }

permutation b_repeatable b_sum a_delete flush b_sum b_commit b_sum
permutation b_repeatable a_begin a_update b_update a_commit b_commit show
permutation b_repeatable a_begin a_update b_update a_abort b_commit show
permutation b_repeatable a_begin a_lock b_update a_commit b_commit show
permutation b_repeatable b_sum a_update flush b_delete b_commit show
permutation b_repeatable b_sum a_delete flush b_update b_commit show
permutation b_repeatable b_sum a_update b_lock b_commit
permutation b_repeatable b_sum a_delete b_lock b_commit
permutation a_serializable b_serializable a_sum b_sum a_update b_other a_commit b_commit show
permutation flush a_serializable b_serializable a_sum a_update flush b_sum b_other a_commit b_commit show
permutation a_serializable b_serializable a_sum b_sum a_insert b_batch a_commit b_commit show
permutation a_serializable b_serializable a_get b_get a_insert b_insert a_commit b_commit show
permutation a_serializable b_serializable a_sum b_get a_insert b_same a_commit b_commit show
permutation a_serializable b_serializable a_sum a_update a_commit b_sum b_other b_commit show

# A lock is no write.
permutation a_serializable b_serializable a_sum b_sum a_share b_lock a_commit b_commit
