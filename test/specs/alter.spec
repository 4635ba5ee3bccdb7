# ALTER TABLE beside other transactions.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS hbase_fdw;
    CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int) SERVER hbase;
    INSERT INTO t VALUES (1, 10);
}
teardown { DROP FOREIGN TABLE t; }

session other
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS one; }
step read     { SELECT * FROM t ORDER BY k; }
step insert   { INSERT INTO t VALUES (2, NULL); }
step lock     { LOCK TABLE t_store IN ACCESS SHARE MODE; }
step dump     { SELECT cells, split_part(lines, '+00,', 2) AS line FROM t_store; }
step end      { COMMIT; }

session ddl
step begin    { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS one; }
step add      { ALTER TABLE t ADD c int; }
step fill     { ALTER TABLE t ADD c int NOT NULL DEFAULT 42; }
step convert  { ALTER TABLE t ALTER v TYPE text; }
step require  { ALTER TABLE t ALTER v SET NOT NULL; }
step commit   { COMMIT; }

# An older snapshot gets the right rows or a serialization failure.
permutation snapshot add read end
permutation snapshot fill read end read
permutation snapshot convert dump end read

# ALTER TABLE waits for writers, and sees rows that its snapshot does not.
permutation begin snapshot insert fill end commit read
permutation begin snapshot insert require end commit

# It waits for pg_dump's lock, and does not deadlock with the dump.
permutation snapshot lock fill dump end
