# Locks and re-checks over partitions that differ in kind and in column order.

setup
{
	SET client_min_messages = warning;
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE TABLE t (k int NOT NULL, s text) PARTITION BY RANGE (k);
	CREATE FOREIGN TABLE low (k int PRIMARY KEY, s text) SERVER hbase;
	CREATE FOREIGN TABLE high (s text, k int PRIMARY KEY) SERVER hbase;
	CREATE TABLE plain (k int PRIMARY KEY, s text);
	ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
	ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
	ALTER TABLE t ATTACH PARTITION plain FOR VALUES FROM (20) TO (30);
	INSERT INTO t VALUES (1, 'a'), (11, 'b'), (21, 'c');
}

teardown { DROP TABLE t; }

session a
setup { BEGIN; }
step a_low { UPDATE t SET s = s || '1' WHERE k = 1; }
step a_high { UPDATE t SET s = s || '1' WHERE k = 11; }
step a_plain { UPDATE t SET s = s || '1' WHERE k = 21; }
step a_commit { COMMIT; }

session b
step b_lock { SELECT * FROM t ORDER BY k FOR UPDATE; }
step b_skip { SELECT * FROM t ORDER BY k FOR UPDATE SKIP LOCKED; }
step b_update { UPDATE t SET s = s || '2' RETURNING *; }
step b_join { UPDATE plain SET s = plain.s || t.s FROM t WHERE t.k + 10 = plain.k RETURNING plain.*; }

permutation a_high b_skip b_lock a_commit
permutation a_plain b_skip b_lock a_commit
permutation a_low a_high a_plain b_update a_commit
permutation a_plain b_join a_commit
