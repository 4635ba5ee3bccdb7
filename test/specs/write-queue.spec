# Those who wait for a row get it in the order in which they came.

setup
{
	SET client_min_messages = warning;
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int) SERVER hbase;
	INSERT INTO t VALUES (1, 1);
}

teardown { DROP FOREIGN TABLE t; }

session a
setup { BEGIN; }
step a_key_share { SELECT * FROM t FOR KEY SHARE; }
step a_share { SELECT * FROM t FOR SHARE; }
step a_exclusive { SELECT * FROM t FOR UPDATE; }
step a_update { UPDATE t SET v = v + 1; }
step a_commit { COMMIT; }

session b
setup { BEGIN; }
step b_update { UPDATE t SET v = v * 10; }
step b_exclusive { SELECT * FROM t FOR UPDATE; }
step b_commit { COMMIT; }

session c
setup { BEGIN; }
step c_share { SELECT * FROM t FOR SHARE; }
step c_update { UPDATE t SET v = v + 100; }
step c_commit { COMMIT; }

session d
step queue { SELECT mode, granted FROM pg_locks WHERE locktype = 'tuple' ORDER BY 1, 2; }

permutation a_exclusive b_update c_share queue a_commit b_commit c_commit queue
permutation a_exclusive c_share b_update queue a_commit c_commit b_commit

# A lock that conflicts with none that is held does not wait
permutation a_share b_update c_share a_commit c_commit b_commit

# Nor does one who holds a lock stand behind those who wait for it
permutation a_share c_share b_exclusive a_update c_commit a_commit b_commit
permutation a_key_share c_update b_exclusive a_update c_commit a_commit b_commit
