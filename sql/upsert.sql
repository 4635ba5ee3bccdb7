-- ON CONFLICT, and on_duplicate 'overwrite' against the ON CONFLICT that it means.
\set ECHO none
\i test/twin.sql
\set ECHO all

CALL twin.ddl($$
    CREATE FOREIGN TABLE t (
        k int PRIMARY KEY,
        v int NOT NULL DEFAULT 7 CHECK (v > 0),
        s text,
        twice int GENERATED ALWAYS AS (v * 2) STORED) SERVER hbase;
    CREATE VIEW small AS SELECT k AS id, v FROM t WHERE v < 100 WITH CHECK OPTION $$);
SELECT twin.run($$INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b')$$);

-- DO NOTHING
SELECT twin.run($$INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING$$);
SELECT twin.run($$INSERT INTO t VALUES (3, 3), (1, 9), (3, 9) ON CONFLICT (k) DO NOTHING$$);
SELECT twin.run($$INSERT INTO t VALUES (4, 4), (1, 9), (4, 9) ON CONFLICT (k) DO NOTHING RETURNING *$$);
SELECT twin.run($$WITH i AS (INSERT INTO t VALUES (1), (2) ON CONFLICT (k) DO NOTHING)
                  INSERT INTO t VALUES (5), (5) ON CONFLICT DO NOTHING$$);
SELECT twin.run($$INSERT INTO t VALUES (1, 0) ON CONFLICT DO NOTHING$$);

-- DO UPDATE
SELECT twin.run($$INSERT INTO t VALUES (1, 10), (6, 6) ON CONFLICT (k) DO UPDATE
                  SET v = t.v + excluded.v RETURNING *$$);
SELECT twin.run($$INSERT INTO t VALUES (1, 5), (2, 5) ON CONFLICT (k) DO UPDATE
                  SET v = excluded.v, s = excluded::text WHERE t.v < excluded.v$$);
SELECT twin.run($$INSERT INTO t VALUES (6) ON CONFLICT (k) DO UPDATE SET k = 7 RETURNING k$$);
SELECT twin.run($$INSERT INTO t VALUES (7) ON CONFLICT (k) DO UPDATE SET k = 1$$);
SELECT twin.run($$INSERT INTO t VALUES (7) ON CONFLICT (k) DO UPDATE SET v = 0$$);
SELECT twin.run($$INSERT INTO t VALUES (1), (1) ON CONFLICT (k) DO UPDATE SET v = 1$$);
SELECT twin.run($$INSERT INTO t VALUES (8), (8) ON CONFLICT (k) DO UPDATE SET v = 1$$);
SELECT twin.run($$INSERT INTO t VALUES (1), (1) ON CONFLICT (k) DO UPDATE SET v = 1 WHERE false$$);
SELECT twin.run($$WITH i AS (INSERT INTO t VALUES (3) ON CONFLICT (k) DO UPDATE
                  SET v = (SELECT max(v) FROM t) RETURNING v) SELECT * FROM i$$);
SELECT twin.run($$INSERT INTO small VALUES (4, 40) ON CONFLICT (id) DO UPDATE SET v = excluded.v$$);
SELECT twin.run($$INSERT INTO small VALUES (4, 40) ON CONFLICT (id) DO UPDATE SET v = 400$$);
INSERT INTO hb.t VALUES (1) ON CONFLICT (k) DO UPDATE SET v = 1 RETURNING xmax = 0;

-- Targets
SELECT twin.run($$DELETE FROM t WHERE k > 1$$);
SELECT twin.run($$INSERT INTO t VALUES (1) ON CONFLICT (k int4_ops, k) WHERE v > 0 DO NOTHING$$);
SELECT twin.run($$INSERT INTO t VALUES (1) ON CONFLICT (v) DO NOTHING$$);
SELECT twin.run($$INSERT INTO t VALUES (1) ON CONFLICT (k, v) DO NOTHING$$);
SELECT twin.run($$INSERT INTO t VALUES (1) ON CONFLICT ((k + 1)) DO NOTHING$$);

-- A cached plan
SET plan_cache_mode = force_generic_plan;
PREPARE bump (int) AS
    INSERT INTO hb.t VALUES ($1, 1) ON CONFLICT (k) DO UPDATE SET v = t.v + 1 RETURNING v;
EXECUTE bump(0);
EXECUTE bump(0);
DEALLOCATE bump;
RESET plan_cache_mode;
DELETE FROM hb.t WHERE k = 0;

-- A bulk load counts only the rows that it keeps, the first of each key
SELECT twin.run($$INSERT INTO t SELECT g * 7919 % 30000, g FROM generate_series(1, 50000) g ON CONFLICT DO NOTHING$$);
SELECT twin.run($$INSERT INTO t SELECT g FROM generate_series(20000, 60000) g ON CONFLICT DO NOTHING$$);

-- Through a partitioned parent, whose heap twin needs a key of its own
CALL twin.ddl($$
    DROP FOREIGN TABLE t CASCADE;
    CREATE TABLE t (k int NOT NULL, s text) PARTITION BY RANGE (k);
    CREATE FOREIGN TABLE low (k int PRIMARY KEY, s text) SERVER hbase;
    CREATE FOREIGN TABLE high (s text, k int PRIMARY KEY) SERVER hbase;
    ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
    ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20) $$);
ALTER TABLE heap.t ADD PRIMARY KEY (k);
SELECT twin.run($$INSERT INTO t VALUES (1, 'a'), (11, 'b')$$);
SELECT twin.run($$INSERT INTO t VALUES (1, 'x'), (11, 'y'), (12, 'z')
                  ON CONFLICT (k) DO UPDATE SET s = t.s || excluded.s RETURNING *$$);
SELECT twin.run($$INSERT INTO t VALUES (1) ON CONFLICT (k) DO UPDATE SET k = 15$$);
SELECT twin.run($$INSERT INTO t VALUES (1) ON CONFLICT (s) DO NOTHING$$);
CREATE TABLE hb.plain PARTITION OF hb.t DEFAULT;
INSERT INTO hb.t VALUES (1) ON CONFLICT (k) DO NOTHING;

-- Overwriting: named columns are set, and defaults fill only new rows
CALL twin.ddl($$
    DROP TABLE t;
    CREATE FOREIGN TABLE t (
        k int PRIMARY KEY,
        a int NOT NULL,
        b int DEFAULT 7,
        total int GENERATED ALWAYS AS (a + b) STORED)
    SERVER hbase OPTIONS (on_duplicate 'overwrite') $$);
SELECT twin.run($$INSERT INTO t VALUES (1, 1, 1), (2, 2, 2)$$);
SELECT twin.run($$INSERT INTO t (k, a) VALUES (1, 10), (3, 3)$$,
                $$INSERT INTO t (k, a) VALUES (1, 10), (3, 3) ON CONFLICT (k) DO UPDATE SET a = excluded.a$$);
SELECT twin.run($$INSERT INTO t (k, a) VALUES (2, 20) RETURNING *$$,
                $$UPDATE t SET a = 20 WHERE k = 2 RETURNING *$$);
SELECT twin.run($$INSERT INTO t VALUES (3, 3, NULL)$$,
                $$UPDATE t SET b = NULL WHERE k = 3$$);
SELECT twin.run($$INSERT INTO t VALUES (1, 5), (2, 5) ON CONFLICT DO NOTHING$$);

-- NOT NULL and CHECK are for the final row
SELECT twin.run($$INSERT INTO t (k, b) VALUES (1, 4), (2, 4)$$,
                $$UPDATE t SET b = 4 WHERE k < 3$$);
SELECT twin.run($$INSERT INTO t (k, b) VALUES (1, 5), (4, 5)$$,
                $$INSERT INTO t (k, b) VALUES (4, 5)$$);
CALL twin.ddl('ALTER TABLE t ADD CHECK (a > b)');
SELECT twin.run($$INSERT INTO t (k, a) VALUES (1, 5), (2, 5)$$,
                $$UPDATE t SET a = 5 WHERE k < 3$$);
SELECT twin.run($$INSERT INTO t (k, a) VALUES (3, 8), (1, 4)$$,
                $$UPDATE t SET a = 4 WHERE k = 1$$);
CALL twin.ddl('ALTER TABLE t DROP CONSTRAINT t_check');

-- The last row of a key wins, however the rows are written
INSERT INTO hb.t (k, a) VALUES (1, 11), (4, 41), (1, 12), (4, 42);
INSERT INTO hb.t (k, a) VALUES (2, 21), (5, 51), (2, 22), (5, 52) RETURNING *;
COPY hb.t (k, a) FROM stdin;
3	31
6	61
3	32
6	62
\.
SELECT * FROM hb.t ORDER BY k;
INSERT INTO hb.t (k, a) SELECT g % 20000, g FROM generate_series(0, 59999) g;
SELECT count(*), count(*) FILTER (WHERE a = k + 40000), sum(b), sum(total - a) FROM hb.t;

-- Overwriting takes the right to update; adding does not
CREATE ROLE regress_hb_loader;
CREATE VIEW hb.inbox AS SELECT k, a FROM hb.t;
GRANT INSERT ON hb.t, hb.inbox TO regress_hb_loader;
SET ROLE regress_hb_loader;
INSERT INTO hb.t (k, a) VALUES (-1, 1);
INSERT INTO hb.t (k, a) VALUES (-1, 2);
INSERT INTO hb.t (k, a) VALUES (-1, 2), (-2, 2);
INSERT INTO hb.inbox VALUES (-1, 2);
RESET ROLE;
GRANT UPDATE (a) ON hb.t TO regress_hb_loader;
SET ROLE regress_hb_loader;
INSERT INTO hb.t (k, a) VALUES (-1, 3);
INSERT INTO hb.t (k, a, b) VALUES (-1, 4, 4);
RESET ROLE;
SELECT * FROM hb.t WHERE k < 0;
DROP OWNED BY regress_hb_loader;
DROP ROLE regress_hb_loader;

CALL twin.drop();
