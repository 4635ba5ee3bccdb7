-- Scans whose only conditions give the whole row key.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all

CALL twin.make('t', 'gone int, g text COLLATE "C", k smallint, v int, s text', 'g, k desc',
               $$, versions '2', bloomfilter 'rowcol'$$);
CALL twin.make('salted', 'n numeric, d date, v int', 'salt(4), n, d');
CALL twin.run('ALTER TABLE t DROP gone');
CALL twin.run($$
    INSERT INTO t SELECT 'g' || i % 3, i, nullif(i % 7, 0), 's' || i FROM generate_series(1, 300) i;
    INSERT INTO salted SELECT i * 0.50, date '2026-01-01' + i % 2, i FROM generate_series(1, 50) i $$);

INSERT INTO twin.queries VALUES
    ($$SELECT * FROM t WHERE g = 'g1' AND k = 7$$),
    ($$SELECT s, k FROM t WHERE k = 10 AND g = 'g1' ORDER BY k$$),
    ($$SELECT FROM t WHERE k = 10 AND 'g1'::name = g$$),
    ($$SELECT t, tableoid > 0 FROM t WHERE g = 'g1' AND k = 13 AND length(s) = 3$$),
    ($$SELECT * FROM t WHERE g = 'g1' AND k = 13 AND length(s) = 2$$),
    ($$SELECT * FROM t WHERE g = 'g1' AND k = 65536 + 7$$),
    ($$SELECT * FROM t WHERE g = 'g1' AND k = (SELECT NULL::bigint)$$),
    ($$SELECT * FROM t WHERE g = 'g1' AND k = 7 AND k = (SELECT 10)$$),
    ($$SELECT x, (SELECT s FROM t WHERE g = 'g' || x % 3 AND k = nullif(x, 5))
       FROM generate_series(-1, 310::bigint) x$$),
    ($$SELECT x, (SELECT t FROM t WHERE g = 'g' || x % 3 AND k = x) FROM generate_series(1, 310) x$$),
    ($$SELECT x, (SELECT salted FROM salted WHERE n = x AND d = date '2026-01-01')
       FROM generate_series(0, 26) x$$),
    ($$SELECT * FROM salted WHERE n = 1 AND d = timestamp '2026-01-01 00:00'$$),
    ($$SELECT * FROM salted WHERE n = 1 AND d = timestamp '2026-01-01 00:01'$$);
TABLE twin.differences;
CALL twin.flush();
TABLE twin.differences;

-- A row in several sources, and one that exists only by a column that is not read.
CALL twin.run($$
    UPDATE t SET v = -k WHERE k % 5 = 0;
    UPDATE t SET s = NULL WHERE k % 11 = 0;
    DELETE FROM t WHERE k % 17 = 0 $$);
SELECT hbase.put('t', hbase.rowkey('t', 'g2', 305::smallint), 'cf:v', int4send(1));
INSERT INTO heap.t VALUES ('g2', 305, 1);
TABLE twin.differences;
CALL twin.flush();
TABLE twin.differences;

-- Between a cell with a timestamp of its own and the row under it, the later wins.
SELECT hbase.put('t', hbase.rowkey('t', 'g1', 1::smallint), 'cf:s', 'early', '2001-01-01');
SELECT hbase.put('t', hbase.rowkey('t', 'g2', 2::smallint), 'cf:s', 'late', '2201-01-01');
UPDATE heap.t SET s = 'late' WHERE k = 2;
TABLE twin.differences;
CALL twin.flush(compact => true);
TABLE twin.differences;

CALL twin.finish();
