# Loads that are large enough to bypass the log, side by side and against single writers.

setup
{
	SET client_min_messages = warning;
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int) SERVER hbase;
	CREATE PROCEDURE flush() LANGUAGE plpgsql AS $$ BEGIN PERFORM hbase.flush('t'); END $$;
	INSERT INTO t VALUES (0, 0);
}

teardown { DROP FOREIGN TABLE t; DROP PROCEDURE flush; }

session a
setup { BEGIN; }
step a_even { INSERT INTO t SELECT 2 * g, 1 FROM generate_series(1, 50000) g; }
step a_commit { COMMIT; }
step a_abort { ROLLBACK; }

session b
step b_begin { BEGIN; }
step b_odd { INSERT INTO t SELECT 2 * g - 1, 2 FROM generate_series(1, 50000) g; }
step b_overlap { INSERT INTO t SELECT g, 2 FROM generate_series(100000, 150000) g; }
step b_skip { INSERT INTO t SELECT g, 2 FROM generate_series(0, 50000) g ON CONFLICT DO NOTHING; }
step b_one { INSERT INTO t VALUES (5000, 2); }
step b_between { INSERT INTO t VALUES (5001, 2); }
step b_upsert { INSERT INTO t VALUES (5000, 2) ON CONFLICT (k) DO UPDATE SET v = t.v + 10; }
step b_commit { COMMIT; }
step b_abort { ROLLBACK; }

session c
step flush { CALL flush(); }
step show { SELECT v, count(*) FROM t GROUP BY v ORDER BY v; }

permutation a_even b_odd show a_commit show
permutation a_even b_overlap a_commit show
permutation a_even b_overlap flush a_abort show
permutation a_even b_skip a_commit show
permutation a_even b_between b_one a_commit show
permutation a_even b_upsert a_commit show
permutation b_begin b_one a_even b_commit a_commit show
permutation b_begin b_one flush a_even b_abort a_commit show
