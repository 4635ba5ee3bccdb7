# A row that one session has cached is not shown to a snapshot that is older.

setup
{
    SET client_min_messages = warning;
    CREATE EXTENSION IF NOT EXISTS hbase_fdw;
    CREATE FOREIGN TABLE wide (k int, a int, b int, c int, d int, e int, f int, g int, h int, i int)
        SERVER hbase OPTIONS (rowkey 'k', auto_maintenance 'false');
    INSERT INTO wide VALUES (1, 1, 1, 1, 1, 1, 1, 1, 1, 1);
    CREATE VIEW thrice AS
        SELECT (SELECT wide FROM wide WHERE k = x) FROM unnest(ARRAY[1, 1, 1]) x;
}

teardown
{
    DROP FOREIGN TABLE wide CASCADE;
}

session old
step old_begin { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; }
step old_read { TABLE thrice; }
step old_end { COMMIT; }

session new
step new_update { UPDATE wide SET a = 2; }
step new_flush { SELECT hbase.flush('wide'); }
step new_read { TABLE thrice; }

permutation old_begin new_update new_flush new_read old_read new_read old_end
permutation old_begin new_update new_flush old_read new_read old_read old_end
