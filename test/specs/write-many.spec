# Statements that change their rows many at a time, through the log or past it,
# against writers of single rows and each other.

setup
{
	SET client_min_messages = warning;
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int, note text) SERVER hbase;
	CREATE PROCEDURE flush() LANGUAGE plpgsql AS $$ BEGIN PERFORM hbase.flush('t'); END $$;
	CREATE FUNCTION counted(command text) RETURNS bigint LANGUAGE plpgsql AS $$
	DECLARE n bigint;
	BEGIN EXECUTE command; GET DIAGNOSTICS n = ROW_COUNT; RETURN n; END $$;
	INSERT INTO t SELECT g, 0, 'note' FROM generate_series(1, 4000) g;
	CALL flush();

	CREATE FOREIGN TABLE u (k int PRIMARY KEY, v int, note text) SERVER hbase;
	INSERT INTO u SELECT -g, 0, 'note' FROM generate_series(1, 100) g;
	CREATE TABLE parent (k int NOT NULL, v int, note text) PARTITION BY RANGE (k);
	ALTER TABLE parent ATTACH PARTITION t FOR VALUES FROM (0) TO (10000);
	ALTER TABLE parent ATTACH PARTITION u FOR VALUES FROM (-10000) TO (0);
}

teardown { DROP TABLE parent; DROP ROUTINE flush, counted; }

session a
setup { BEGIN; }
step a_change
{
	UPDATE t SET v = 10 WHERE k = 50;
	UPDATE t SET v = -1 WHERE k = 60;
	DELETE FROM t WHERE k = 70;
	UPDATE t SET k = 9000 WHERE k = 80;
	UPDATE t SET note = NULL WHERE k = 3000;
}
step a_many { UPDATE t SET v = v + 100 WHERE k > 40; }
step a_other { UPDATE u SET v = k % 2 * 7 WHERE k IN (-2, -3); }
step a_share { SELECT k FROM t WHERE k = 50 FOR KEY SHARE; }
step a_later { UPDATE t SET v = v + 5 WHERE k = 90; }
step a_commit { COMMIT; }
step a_abort { ROLLBACK; }

session b
setup { SET hbase.write_buffer = '256kB'; }
step b_begin { BEGIN; }
step b_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_update { SELECT counted('UPDATE t SET v = v + 1 WHERE v >= 0'); }
step b_large { RESET hbase.write_buffer; SELECT counted($$UPDATE t SET v = v + 1, note = repeat('x', 400) || note WHERE v >= 0$$); }
step b_delete { SELECT counted('DELETE FROM t WHERE v = 0'); }
step b_update_both { SELECT counted('UPDATE parent SET v = v + 1 WHERE v >= 0'); }
step b_delete_both { SELECT counted('DELETE FROM parent WHERE v = 0'); }
step b_end { COMMIT; }

session c
step flush { CALL flush(); }
step c_one { UPDATE t SET v = v + 1000 WHERE k = 3500; }
step c_rejected { UPDATE t SET v = v - 1 WHERE k = 60; }
step show { SELECT v, length(note), count(*), min(k), max(k) FROM parent GROUP BY 1, 2 ORDER BY 1, 2; }

permutation a_change b_update a_commit show
permutation a_change b_large flush a_commit show
permutation a_change b_delete a_commit show
permutation a_change b_large a_abort show
permutation a_many b_update a_commit show
permutation a_many flush b_large a_commit show
permutation a_change b_large a_later a_commit show
permutation a_share flush b_large b_delete a_commit show
permutation a_share flush b_delete a_commit show
permutation b_repeatable a_change a_commit flush b_large b_end show
permutation b_repeatable a_change a_commit flush b_delete b_end show
permutation a_change b_begin b_large a_commit c_one b_end show
permutation a_change b_begin b_large a_commit c_rejected b_end show
permutation a_change a_other b_update_both a_commit show
permutation a_change a_other b_delete_both a_commit show
