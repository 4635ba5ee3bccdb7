# Triggers and generated columns work from the newest version of a row.

setup
{
	SET client_min_messages = warning;
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int, twice int GENERATED ALWAYS AS (v * 2) STORED) SERVER hbase;
	CREATE TABLE seen (n serial, event text);
	CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO seen (event) VALUES (concat_ws(' ', TG_WHEN, TG_OP, OLD.v, NEW.v));
		RETURN coalesce(NEW, OLD);
	END $$;
	INSERT INTO t VALUES (1, 100);
}

teardown { DROP FOREIGN TABLE t; DROP FUNCTION announce; DROP TABLE seen; }

session a
step a_before { CREATE TRIGGER x BEFORE UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION announce(); }
step a_after { CREATE TRIGGER y AFTER UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION announce(); }
step a_add { BEGIN; UPDATE t SET v = v + 1; }
step a_commit { COMMIT; }

session b
step b_add { UPDATE t SET v = v + 1 RETURNING *; }
step b_if_100 { UPDATE t SET v = 0 WHERE v = 100; }
step b_delete { DELETE FROM t RETURNING *; }
step show { SELECT event FROM seen ORDER BY n; }

permutation a_add b_add a_commit
permutation a_before a_add b_add a_commit show
permutation a_after a_add b_add a_commit show
permutation a_before a_after a_add b_if_100 a_commit show
permutation a_before a_after a_add b_delete a_commit show
