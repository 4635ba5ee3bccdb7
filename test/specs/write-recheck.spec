# READ COMMITTED waits for a row, then checks and changes its newest version.

setup
{
	SET client_min_messages = warning;
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int) SERVER hbase;
	CREATE PROCEDURE flush() LANGUAGE plpgsql AS $$ BEGIN PERFORM hbase.flush('t'); END $$;
	INSERT INTO t VALUES (1, 100), (2, 200);
}

teardown { DROP FOREIGN TABLE t; DROP PROCEDURE flush; }

session a
setup { BEGIN; }
step a_add { UPDATE t SET v = v + 1 WHERE k = 1; }
step a_move { UPDATE t SET k = k + 10 WHERE v = 100; }
step a_again { UPDATE t SET k = 21 WHERE k = 11; }
step a_delete { DELETE FROM t WHERE k = 1; }
step a_insert { INSERT INTO t VALUES (1, 100); }
step a_commit { COMMIT; }
step a_abort { ROLLBACK; }

session b
step b_add { UPDATE t SET v = v + 1 WHERE k = 1 RETURNING *; }
step b_add_all { UPDATE t SET v = v + 1 RETURNING *; }
step b_if_100 { UPDATE t SET v = 0 WHERE v = 100 RETURNING *; }
step b_move { UPDATE t SET k = v WHERE k = 1 RETURNING *; }
step b_join { UPDATE t SET v = t.v + o.v FROM t o, generate_series(1, 2) WHERE o.k = 2 AND t.v < 200 RETURNING t.*; }
step b_delete { DELETE FROM t WHERE v < 200 RETURNING *; }
step b_delete_100 { DELETE FROM t WHERE v = 100 RETURNING *; }

session c
step flush { CALL flush(); }
step show { SELECT * FROM t ORDER BY k; }

permutation a_add show b_add a_commit show
permutation a_add b_add a_abort show
permutation flush a_add flush b_add flush a_commit show
permutation a_add b_if_100 a_commit show
permutation a_add b_move a_commit show
permutation a_add b_join a_commit show
permutation a_add b_delete a_commit show
permutation a_add b_delete_100 a_commit show
permutation a_delete b_add a_commit show
permutation a_delete a_insert b_add a_commit show
permutation a_move b_add a_commit show
permutation a_move b_add_all a_commit show
permutation a_move a_again flush b_join a_commit show
permutation a_move b_add_all a_again a_commit show
permutation a_move b_delete a_commit show
