-- A ctid stands for a row until the transaction ends, or changes that row.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CALL make('t', 'a text COLLATE "C", b int, v int, s text', 'salt(3), a, b desc');
CALL make('u', 'k int, v int', 'k');
CALL run('INSERT INTO t SELECT n % 50, n, n % 700, md5(n::text) FROM generate_series(1, 5000) n');
CALL run('INSERT INTO u SELECT n, n FROM generate_series(1, 5000) n');
CALL run('CREATE INDEX ON t (v)');
CALL flush();
CALL run('UPDATE t SET v = v + 1 WHERE b % 100 = 0');

INSERT INTO queries VALUES
    ('SELECT count(ctid), count(DISTINCT ctid) FROM t'),
    ('SELECT count(*) FROM t x JOIN t y ON x.ctid = y.ctid AND x.b = y.b'),
    ('SELECT a, b FROM t WHERE ctid = (SELECT ctid FROM t WHERE s = md5(''77''))'),
    ('SELECT b FROM t WHERE ctid IN (SELECT ctid FROM t WHERE v = 7)'),
    ('SELECT b FROM t WHERE ctid = ANY (ARRAY(SELECT ctid FROM t ORDER BY s LIMIT 5) || NULL::tid) ORDER BY b'),
    ('SELECT b FROM t WHERE a = ''7'' AND ctid = ANY (ARRAY(SELECT ctid FROM t WHERE b < 60))'),
    ('SELECT b FROM t WHERE ctid = ANY (ARRAY(SELECT ctid FROM t WHERE b < 9)) ORDER BY a, b DESC'),
    ('SELECT b FROM t WHERE ctid <> (SELECT ctid FROM t WHERE b = 5000) ORDER BY b DESC LIMIT 2'),
    ('SELECT max(v) FROM u WHERE ctid <> (SELECT ctid FROM u WHERE k = 5000)'),
    ('SELECT DISTINCT ON (a) a, b FROM t WHERE ctid <> (SELECT ctid FROM t WHERE b = 5000) ORDER BY a, b DESC'),
    ('SELECT k FROM u WHERE ctid = (SELECT ctid FROM u WHERE k = 0)'),
    ('SELECT k FROM u WHERE ctid = ANY (NULL::tid[])');
TABLE differences;
SET hbase.enable_pushdown = off;
TABLE differences;
RESET hbase.enable_pushdown;

BEGIN;
CALL run('DELETE FROM t WHERE ctid IN (SELECT ctid FROM t WHERE v < 9 ORDER BY b LIMIT 30 FOR UPDATE)');
CALL run('UPDATE t SET b = -b WHERE ctid = ANY (ARRAY(SELECT ctid FROM t WHERE v = 50))');
INSERT INTO queries VALUES ('TABLE t');
TABLE differences;
COMMIT;

-- It is looked up, also in a join.
EXPLAIN (COSTS OFF) DELETE FROM u WHERE ctid = '(7,7)';
SELECT n ->> 'Node Type' AS node, n ->> 'Row Key Ranges' AS ranges, n ->> 'Row Keys of ctid' AS ctids
    FROM nodes('SELECT v FROM u WHERE ctid IN (SELECT ctid FROM u WHERE k = 3)') n;
BEGIN;
SELECT ctid AS first FROM u WHERE k = 1 \gset
SELECT ctid AS second FROM u WHERE k = 2 \gset
SELECT blocks(format('SELECT v FROM u WHERE ctid = %L', :'second'));

-- Not in another table, and not with a number that is only near it.
SELECT count(*) FROM t WHERE ctid = :'first';
SELECT count(*) FROM u
WHERE ctid = ANY (ARRAY['(0,0)', '(0,1)', '(4294967295,65535)',
                        format('(%s,%s)', (:'first'::point)[0], (:'first'::point)[1] + 32767)]::tid[])
  AND k = 1;

-- A lock and a flush keep it; a change does not, unless that is rolled back.
SELECT k FROM u WHERE ctid = :'first' FOR UPDATE;
SELECT hbase.flush('u');
SAVEPOINT s;
UPDATE u SET v = v + 1 WHERE ctid = :'first' RETURNING *;
UPDATE u SET v = v + 1 WHERE ctid = :'first' RETURNING *;
SELECT ctid AS changed FROM u WHERE k = 1 \gset
SELECT * FROM u WHERE ctid = :'changed';
ROLLBACK TO s;
SELECT * FROM u WHERE ctid IN (:'first', :'changed');

-- Nor does it pass to a row that takes the key.
UPDATE u SET k = -2 WHERE ctid = :'second';
UPDATE u SET k = 2 WHERE ctid = :'first';
DELETE FROM u WHERE ctid IN (:'first', :'second') RETURNING *;
SELECT ctid AS third FROM u WHERE k = 3 \gset
COMMIT;

-- Nor to the next transaction, whatever that reads.
BEGIN;
SELECT count(ctid) FROM u;
DELETE FROM u WHERE ctid = :'third' RETURNING *;
COMMIT;

-- Partitions do not share any.
CREATE TABLE parent (k int, v int) PARTITION BY HASH (k);
CREATE FOREIGN TABLE even PARTITION OF parent FOR VALUES WITH (MODULUS 2, REMAINDER 0)
    SERVER hbase OPTIONS (rowkey 'k');
CREATE FOREIGN TABLE odd PARTITION OF parent FOR VALUES WITH (MODULUS 2, REMAINDER 1)
    SERVER hbase OPTIONS (rowkey 'k');
INSERT INTO parent SELECT n, n FROM generate_series(1, 10) n;
DELETE FROM parent WHERE ctid = (SELECT ctid FROM parent WHERE k = 1) RETURNING *;

-- No worker hands one out.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT shape('SELECT k FROM u WHERE v % 2 = 0'), shape('SELECT ctid FROM u WHERE v % 2 = 0');

-- Only the rows that pass the conditions take memory.
SET hbase.ctid_memory = '64kB';
SELECT count(ctid) FROM u WHERE v % 100 = 0;
\set VERBOSITY terse
SELECT count(ctid) FROM u;

UPDATE u SET v = 0 WHERE k = 5 RETURNING ctid;
DELETE FROM parent RETURNING ctid;
INSERT INTO u VALUES (0, 0) RETURNING ctid;

CALL finish();
