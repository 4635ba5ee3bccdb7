# Cell writes take their row's lock, and read what its last holder left.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS hbase_fdw;
    CREATE FOREIGN TABLE plain (rowkey text, n int, owner text) SERVER hbase;
    CREATE FOREIGN TABLE checked (rowkey text, n int CHECK (n < 3)) SERVER hbase;
}
teardown { DROP FOREIGN TABLE plain, checked; }

session a
step a_begin { BEGIN; }
step a_count { SELECT hbase.increment('plain', 'r', 'cf:n'); }
step a_checked { SELECT hbase.increment('checked', 'r', 'cf:n', 2); }
step a_claim { SELECT hbase.check_and_put('plain', 'r', 'cf:owner', NULL, 'cf:owner', 'a'); }
step a_share { SELECT n FROM plain FOR KEY SHARE; }
step a_keep_more { ALTER FOREIGN TABLE plain OPTIONS (versions '3'); }
step a_versions { SELECT value FROM hbase.get('plain', 'r', versions => 3); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot; }
step b_count { SELECT hbase.increment('plain', 'r', 'cf:n'); }
step b_checked { SELECT hbase.increment('checked', 'r', 'cf:n'); }
step b_claim { SELECT hbase.check_and_put('plain', 'r', 'cf:owner', NULL, 'cf:owner', 'b'); }
step b_put { SELECT hbase.put('plain', 'r', 'cf:owner', 'b'); }
step b_remove { SELECT hbase.check_and_delete('plain', 'r', 'cf:owner', NULL); }
step b_insert { INSERT INTO plain VALUES ('r', 9); }
step b_get { SELECT value FROM hbase.get('plain', 'r'); }
step b_commit { COMMIT; }

permutation a_begin a_count b_get b_count a_commit b_get
permutation a_begin a_count b_count a_rollback
permutation a_begin a_checked b_checked a_commit
permutation a_begin a_claim b_claim a_commit b_get
permutation a_begin a_claim b_claim a_rollback b_get
permutation a_begin a_count b_insert a_commit
permutation a_count a_begin a_share b_put b_remove a_commit
permutation a_count a_begin a_share b_remove a_commit b_get

permutation a_count b_repeatable a_count b_get b_put b_commit
permutation b_repeatable a_begin a_count b_count a_commit b_commit
permutation b_repeatable a_checked b_checked b_commit

# An old snapshot keeps compaction from dropping the first version.
permutation a_count b_repeatable a_count a_keep_more a_versions b_get b_commit
permutation a_count a_count a_keep_more a_count a_versions
