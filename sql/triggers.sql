-- Triggers fire on every write path as they do on a heap table.
\set ECHO none
\i test/twin.sql
\set ECHO all

CALL twin.ddl($$
    CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int CHECK (v < 1000), s text) SERVER hbase;
    CREATE TRIGGER each_before BEFORE INSERT OR UPDATE OR DELETE ON t
        FOR EACH ROW EXECUTE FUNCTION twin.record();
    CREATE TRIGGER each_after AFTER INSERT OR UPDATE OR DELETE ON t
        FOR EACH ROW EXECUTE FUNCTION twin.record();
    CREATE TRIGGER once_after AFTER INSERT OR UPDATE OR DELETE ON t
        EXECUTE FUNCTION twin.record() $$);

-- What they see
SELECT twin.run($$INSERT INTO t VALUES (1, 1), (2, 2)$$);
SELECT twin.run($$UPDATE t SET v = 10 FROM generate_series(1, 2) WHERE k = 1$$);
SELECT twin.run($$UPDATE t SET k = 3 WHERE k = 2$$);
SELECT twin.run($$INSERT INTO t VALUES (1, 0), (2, 0) ON CONFLICT DO NOTHING$$);
SELECT twin.run($$INSERT INTO t VALUES (1, 5), (4, 5), (2, 0), (3, 5)
                  ON CONFLICT (k) DO UPDATE SET v = excluded.v WHERE excluded.v > 0 RETURNING k$$);
SELECT twin.run($$DELETE FROM t USING generate_series(1, 2) WHERE k = 4$$);

-- A BEFORE trigger may veto a row, or change any column
CREATE FUNCTION twin.meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE coalesce(NEW.s, OLD.s)
        WHEN 'veto' THEN RETURN NULL;
        WHEN 'value' THEN NEW.v := NEW.v * 100;
        WHEN 'key' THEN NEW.k := NEW.k + 100;
        WHEN 'self' THEN DELETE FROM t WHERE k = OLD.k AND pg_trigger_depth() = 1;
        ELSE NULL;
    END CASE;
    RETURN coalesce(NEW, OLD);
END $$;
CALL twin.ddl($$
    DROP TRIGGER each_before ON t;
    DROP TRIGGER once_after ON t;
    CREATE TRIGGER meddle BEFORE INSERT OR UPDATE OR DELETE ON t
        FOR EACH ROW EXECUTE FUNCTION twin.meddle() $$);
SELECT twin.run($$INSERT INTO t VALUES (4, 4, 'veto'), (5, 5, 'value'), (6, 6, 'key') RETURNING *$$);
SELECT twin.run($$INSERT INTO t VALUES (7, 10, 'value')$$);
SELECT twin.run($$UPDATE t SET s = 'veto'$$);
SELECT twin.run($$UPDATE t SET s = 'value' WHERE k = 1$$);
SELECT twin.run($$UPDATE t SET s = 'key' WHERE k = 2$$);
SELECT twin.run($$INSERT INTO t VALUES (3) ON CONFLICT (k) DO UPDATE SET s = 'veto'$$);
SELECT twin.run($$INSERT INTO t VALUES (3) ON CONFLICT (k) DO UPDATE SET s = 'value' RETURNING *$$);

-- ... but not write the row itself
SELECT twin.run($$UPDATE t SET s = 'self' WHERE k = 1$$);
SELECT twin.run($$INSERT INTO t VALUES (8, 8, 'self')$$);
SELECT twin.run($$DELETE FROM t WHERE k = 8$$);

-- AFTER triggers see all the statement's rows, and never those of one that fails
CREATE FUNCTION twin.announce() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING '% trigger fires', TG_LEVEL;
    RAISE WARNING '% rows', (SELECT count(*) FROM hb.t);
    RETURN NULL;
END $$;
CALL twin.ddl($$
    DROP FOREIGN TABLE t;
    CREATE FOREIGN TABLE t (k int PRIMARY KEY) SERVER hbase $$);
CREATE TRIGGER announce AFTER INSERT ON hb.t EXECUTE FUNCTION twin.announce();
INSERT INTO hb.t VALUES (1), (2);
INSERT INTO hb.t VALUES (3), (1);
COPY hb.t FROM stdin;
3
1
\.
CREATE OR REPLACE TRIGGER announce AFTER INSERT ON hb.t
    FOR EACH ROW EXECUTE FUNCTION twin.announce();
INSERT INTO hb.t VALUES (3), (1);
COPY hb.t FROM stdin;
3
4
\.

-- An overwrite fires the triggers of an UPDATE of the named columns
CALL twin.ddl($$
    DROP FOREIGN TABLE t;
    CREATE FOREIGN TABLE t (k int PRIMARY KEY, v int, s text)
        SERVER hbase OPTIONS (on_duplicate 'overwrite');
    CREATE TRIGGER each_before BEFORE INSERT OR UPDATE OF v ON t
        FOR EACH ROW EXECUTE FUNCTION twin.record();
    CREATE TRIGGER each_after AFTER INSERT OR UPDATE ON t
        FOR EACH ROW EXECUTE FUNCTION twin.record() $$);
SELECT twin.run($$INSERT INTO t VALUES (1, 1, 'a')$$);
SELECT twin.run($$INSERT INTO t (k, v) VALUES (1, 2), (2, 2)$$,
                $$INSERT INTO t (k, v) VALUES (1, 2), (2, 2) ON CONFLICT (k) DO UPDATE SET v = 2$$);
SELECT twin.run($$INSERT INTO t (k, s) VALUES (1, 'b')$$,
                $$INSERT INTO t (k, s) VALUES (1, 'b') ON CONFLICT (k) DO UPDATE SET s = 'b'$$);
DELETE FROM twin.events;
COPY hb.t (k, v) FROM stdin;
3	3
3	4
\.
SELECT event FROM twin.events ORDER BY n;

-- A partitioned parent's row security holds for our partitions
CALL twin.ddl($$
    DROP FOREIGN TABLE t;
    CREATE TABLE t (k int NOT NULL, v int) PARTITION BY RANGE (k);
    CREATE FOREIGN TABLE part (k int PRIMARY KEY, v int) SERVER hbase;
    ALTER TABLE t ATTACH PARTITION part DEFAULT;
    INSERT INTO t VALUES (1, 1), (2, -2);
    ALTER TABLE t ENABLE ROW LEVEL SECURITY;
    CREATE POLICY positive ON t USING (v > 0);
    GRANT ALL ON t, twin.events TO PUBLIC $$);
ALTER TABLE heap.t ADD PRIMARY KEY (k);
CREATE ROLE regress_hb_tenant;
SET ROLE regress_hb_tenant;
SELECT twin.run($$INSERT INTO t VALUES (3, -3)$$);
SELECT twin.run($$UPDATE t SET v = -1$$);
SELECT twin.run($$INSERT INTO t VALUES (2, 2) ON CONFLICT (k) DO UPDATE SET v = 2$$);
RESET ROLE;
ALTER FOREIGN TABLE hb.part OPTIONS (ADD on_duplicate 'overwrite');
SET ROLE regress_hb_tenant;
INSERT INTO hb.t VALUES (2, 2);
RESET ROLE;
DROP ROLE regress_hb_tenant;

CALL twin.drop();
