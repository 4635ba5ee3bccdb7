-- INSERT, COPY and TRUNCATE give what they give on a heap table.
\set ECHO none
\i test/twin.sql
\set ECHO all

CALL twin.ddl($$
    CREATE FOREIGN TABLE t (
        k int PRIMARY KEY,
        v int NOT NULL DEFAULT 7 CHECK (v > 0),
        s text,
        twice int GENERATED ALWAYS AS (v * 2) STORED) SERVER hbase;
    CREATE VIEW small AS SELECT * FROM t WHERE v < 10 WITH CHECK OPTION $$);

-- One row, several, and from a query
SELECT twin.run($$INSERT INTO t VALUES (1, 1, 'a')$$);
SELECT twin.run($$INSERT INTO t (k) VALUES (3), (2) RETURNING *$$);
SELECT twin.run($$INSERT INTO t SELECT k + 3, v, s FROM t$$);
SELECT twin.run($$WITH i AS (INSERT INTO t VALUES (7), (8) RETURNING k)
                  SELECT (SELECT count(*) FROM t), k FROM i ORDER BY k LIMIT 1$$);
SELECT twin.run($$TRUNCATE t$$);

-- Constraints; a failed statement leaves nothing
SELECT twin.run($$INSERT INTO t VALUES (1)$$);
SELECT twin.run($$INSERT INTO t VALUES (1)$$);
SELECT twin.run($$INSERT INTO t VALUES (2), (1)$$);
SELECT twin.run($$INSERT INTO t VALUES (2), (3), (2)$$);
SELECT twin.run($$WITH i AS (INSERT INTO t VALUES (2), (3)) INSERT INTO t VALUES (3), (4)$$);
SELECT twin.run($$INSERT INTO t VALUES (NULL)$$);
SELECT twin.run($$INSERT INTO t VALUES (2, 1), (3, NULL)$$);
SELECT twin.run($$INSERT INTO t VALUES (2, 1), (3, -1)$$);
SELECT twin.run($$INSERT INTO small VALUES (2, 1), (3, 10)$$);
INSERT INTO hb.t VALUES (1);

-- A function in the statement sees the rows before its own
CALL twin.ddl($$CREATE FUNCTION rows_so_far() RETURNS int LANGUAGE sql
                AS 'SELECT count(*)::int FROM t'$$);
SELECT twin.run($$INSERT INTO t SELECT g, rows_so_far() FROM generate_series(2, 4) g$$);

-- Enough rows to be written as store files, with a duplicate far from its like
SELECT twin.run($$INSERT INTO t SELECT 10 + g * 7919 % 50000, g FROM generate_series(1, 50001) g$$);
SELECT twin.run($$INSERT INTO t SELECT 10 + g * 7919 % 50000, g FROM generate_series(1, 50000) g$$);
SELECT twin.run($$INSERT INTO t SELECT g FROM generate_series(50009, 100000) g$$);
SELECT twin.run($$TRUNCATE t$$);

-- COPY.  A duplicate is found after its line was read, so no line is named.
COPY hb.t (k, s) FROM stdin;
2	b
1	\N
\.
COPY hb.t (k) FROM stdin;
3
1
4
\.
COPY hb.t (k, v) FROM stdin;
3	1
4	0
\.
SELECT * FROM hb.t ORDER BY k;

-- Identity columns
CALL twin.ddl($$
    DROP FOREIGN TABLE t CASCADE;
    CREATE FOREIGN TABLE t (k int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, s text) SERVER hbase $$);
SELECT twin.run($$INSERT INTO t (s) VALUES ('a'), ('b') RETURNING k$$);
SELECT twin.run($$TRUNCATE t RESTART IDENTITY$$);
SELECT twin.run($$INSERT INTO t DEFAULT VALUES$$);

-- Partitions, one of them with its columns in another order
CALL twin.ddl($$
    DROP FOREIGN TABLE t;
    CREATE TABLE t (k int NOT NULL, v int CHECK (v > 0)) PARTITION BY RANGE (k);
    CREATE FOREIGN TABLE low (k int PRIMARY KEY, v int CONSTRAINT t_v_check CHECK (v > 0)) SERVER hbase;
    CREATE FOREIGN TABLE high (v int CONSTRAINT t_v_check CHECK (v > 0), k int PRIMARY KEY) SERVER hbase;
    ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
    ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20) $$);
SELECT twin.run($$INSERT INTO t VALUES (11, 1), (1, 2), (12, 3) RETURNING *$$);
SELECT twin.run($$INSERT INTO t VALUES (2, 1), (11, 1)$$);
SELECT twin.run($$INSERT INTO t VALUES (2, 1), (13, 0)$$);
SELECT twin.run($$INSERT INTO low VALUES (13, 1)$$);
SELECT twin.run($$INSERT INTO t VALUES (2, 1), (11, 1), (13, 1), (1, 1) ON CONFLICT DO NOTHING$$);
COPY hb.t FROM stdin;
14	4
3	5
\.
COPY hb.t FROM stdin;
4	1
14	1
\.
COPY hb.low FROM stdin;
15	1
\.
SELECT tableoid::regclass, * FROM hb.t ORDER BY k;
SELECT twin.run($$TRUNCATE t$$);

CALL twin.drop();
