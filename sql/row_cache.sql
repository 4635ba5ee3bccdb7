-- Wide rows that are looked up repeatedly, which the block cache keeps whole.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all

CALL twin.make('t', 'k int, a int, b int, c int, d int, e int, f text, g text, h text, i text',
               'k', $$, versions '3'$$);
CALL twin.run($$
    INSERT INTO t SELECT k, k % 2, k % 3, k % 5, nullif(k % 7, 0), -k, 'f' || k, '', NULL,
                         repeat('long', k / 200 * 10000)
    FROM generate_series(1, 200) k $$);

-- Rows are cached only from runs that are older than every running transaction.
CREATE PROCEDURE twin.settle() LANGUAGE plpgsql AS $$
BEGIN
    CALL twin.flush();
    WHILE EXISTS (SELECT pg_snapshot_xip(pg_current_snapshot())) LOOP
        PERFORM pg_sleep(0.01);
    END LOOP;
END $$;
CALL twin.settle();

-- Each key is noted, then cached, then found.
INSERT INTO twin.queries VALUES ($$
    SELECT x, (SELECT t FROM t WHERE k = x) FROM generate_series(0, 205) x, generate_series(1, 3) $$);
TABLE twin.differences;

-- Does the third lookup of a key still read a block?
CREATE FUNCTION twin.reads(key int, columns text = '*') RETURNS bool LANGUAGE sql AS $$
    SELECT (array_agg((n ->> 'Blocks Read')::int ORDER BY time))[3] > 0
    FROM generate_series(1, 3) time,
         twin.nodes(format('SELECT %s FROM t WHERE k = %s -- %s', columns, key, time)) n
$$;
SELECT reads(1) AS whole, reads(1, 'a, f') AS part, reads(200) AS too_large;

-- Newer writes lie over a cached row, in a memstore and then in another run.
CALL twin.run($$
    UPDATE t SET a = 100 + k, h = 'new' WHERE k % 3 = 0;
    UPDATE t SET f = NULL WHERE k % 5 = 0;
    DELETE FROM t WHERE k % 7 = 0;
    INSERT INTO t (k, b) VALUES (14, 14), (203, 203) $$);
TABLE twin.differences;
SELECT reads(3);
CALL twin.settle();
TABLE twin.differences;
SELECT reads(3);

-- What a transaction has flushed is its own, and so is its dropping of a column.
BEGIN;
CALL twin.run('UPDATE t SET c = -1 WHERE k < 50');
CALL twin.flush();
TABLE twin.differences;
SELECT reads(3);
ROLLBACK;
BEGIN;
CALL twin.run('ALTER TABLE t DROP e');
TABLE twin.differences;
ROLLBACK;
TABLE twin.differences;

-- Deleting a version brings back the one before, which a cached row does not have.
SELECT hbase.delete('t', hbase.rowkey('t', 3), 'cf:a', ts, exact => true)
FROM hbase.get('t', hbase.rowkey('t', 3), ARRAY['cf:a']);
UPDATE heap.t SET a = 1 WHERE k = 3;
SELECT hbase.put('t', hbase.rowkey('t', 1), 'cf:f', 'early', '2001-01-01');
TABLE twin.differences;
CALL twin.flush();
TABLE twin.differences;

CALL twin.finish();
