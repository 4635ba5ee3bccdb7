# Two transactions that insert one key: the second waits for the outcome of the first.

setup
{
	SET client_min_messages = warning;
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int) SERVER hbase;
	CREATE PROCEDURE flush() LANGUAGE plpgsql AS $$ BEGIN PERFORM hbase.flush('t'); END $$;
	INSERT INTO t VALUES (1, 1);
}

teardown { DROP FOREIGN TABLE t; DROP PROCEDURE flush; }

session a
setup { BEGIN; }
step a_insert { INSERT INTO t VALUES (2, 10); }
step a_delete { DELETE FROM t WHERE k = 1; }
step a_update { UPDATE t SET v = 10 WHERE k = 1; }
step a_commit { COMMIT; }
step a_abort { ROLLBACK; }

session b
step b_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_insert { INSERT INTO t VALUES (2, 20); }
step b_insert_old { INSERT INTO t VALUES (1, 20); }
step b_batch { INSERT INTO t VALUES (2, 20), (3, 20); }
step b_batch_after { INSERT INTO t VALUES (0, 20), (2, 20); }
step b_skip { INSERT INTO t VALUES (2, 20) ON CONFLICT DO NOTHING; }
step b_skip_batch { INSERT INTO t VALUES (2, 20), (3, 20) ON CONFLICT DO NOTHING; }
step b_upsert { INSERT INTO t VALUES (1, 20), (2, 20) ON CONFLICT (k) DO UPDATE SET v = t.v + excluded.v; }
step b_move { UPDATE t SET k = 2 WHERE k = 1; }
step b_commit { COMMIT; }

session c
step flush { CALL flush(); }
step c_skip { INSERT INTO t VALUES (0, 30) ON CONFLICT DO NOTHING; }
step show { SELECT * FROM t ORDER BY k; }

permutation a_insert b_insert a_commit show
permutation a_insert b_insert a_abort show
permutation a_insert flush b_insert show a_commit show
permutation a_insert b_batch flush a_commit show
permutation a_insert b_batch a_abort show
permutation a_insert b_move a_commit show
permutation a_delete b_insert_old a_commit show
permutation a_delete flush b_insert_old a_abort show
permutation a_insert b_skip a_commit show
permutation a_insert b_skip_batch a_commit show
permutation a_insert b_skip_batch a_abort show
permutation a_insert b_upsert a_commit show
permutation a_update b_upsert flush a_commit show
permutation a_delete b_upsert a_commit show
permutation b_repeatable a_insert a_commit b_insert b_commit
permutation b_repeatable a_insert b_skip a_commit b_commit
permutation b_repeatable a_insert a_commit flush b_skip_batch b_commit
permutation b_repeatable a_update b_upsert a_commit b_commit
permutation b_repeatable a_delete a_commit b_upsert b_commit show

# A batch that waits keeps the rows before, or it could wait for ever.
permutation a_insert b_batch_after c_skip(b_batch_after) a_abort show
