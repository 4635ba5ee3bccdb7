-- Scans of blocks whose rows were updated since, and not yet compacted.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all

CALL twin.make('t', 'g text COLLATE "C", k int, a int, b bigint, s text COLLATE "C"', 'g, k');
CALL twin.make('kv', 'k int, v int', 'k', $$, versions '3'$$);
CALL twin.run($$
    INSERT INTO t SELECT 'g' || i / 150, i * 2, i * 37 % 1009, nullif(i % 7, 0), 's' || i % 5
    FROM generate_series(1, 5000) i;
    INSERT INTO kv SELECT i * 2, i * 37 % 1009 FROM generate_series(1, 3000) i $$);
CALL twin.flush(compact => true);

INSERT INTO twin.queries VALUES
    ('SELECT * FROM t'),
    ('SELECT * FROM t ORDER BY g DESC, k DESC'),
    ('SELECT * FROM t WHERE g >= ''g2'' ORDER BY g, k LIMIT 7'),
    ('SELECT k, s FROM t WHERE b > 5 ORDER BY g, k LIMIT 300'),
    ('SELECT count(*) FROM t'),
    ('SELECT count(a), count(b), count(s), sum(a), sum(b), min(a), max(a), min(b), max(b) FROM t'),
    ('SELECT max(a) FROM t'),
    ('SELECT min(a) FROM t'),
    ('SELECT max(s) FROM t WHERE g LIKE ''g1%'''),
    ('SELECT a FROM t ORDER BY a DESC LIMIT 5'),
    ('SELECT k FROM t WHERE a > 1008'),
    ('SELECT count(*) FROM t WHERE a >= 0'),
    ('SELECT count(*) FROM t WHERE b IS NULL'),
    ('SELECT s, count(*), sum(b) FROM t GROUP BY s'),
    ('SELECT g, max(a), sum(b) FROM t GROUP BY g'),
    ('SELECT x, (SELECT sum(a) FROM t WHERE g = ''g3'' AND k > x) FROM generate_series(880, 920) x'),
    ('SELECT * FROM kv'),
    ('SELECT count(*) FROM kv'),
    ('SELECT count(v), sum(v), min(v), max(v) FROM kv');

-- The extremes go, and new ones come.
CALL twin.run($$
    UPDATE t SET a = 500 WHERE a IN (0, 1008);
    UPDATE t SET b = k, s = 'new' WHERE k % 106 = 0;
    UPDATE kv SET v = nullif(500, k % 3 + 500) WHERE v IN (0, 1008) OR k % 106 = 0 $$);
TABLE twin.differences;
CALL twin.flush();
TABLE twin.differences;

-- Updates in several sources, among inserts, deletes, locks and rollbacks.
CREATE PROCEDURE twin.churn(round int) LANGUAGE plpgsql AS $$ BEGIN
    CALL twin.run(format($s$
        UPDATE t SET a = a + 600 - %1$s * 300 WHERE k %% 53 = %1$s %% 2;
        UPDATE t SET a = -%1$s, b = NULL, s = 'whole' WHERE k %% 211 = %1$s;
        UPDATE t SET s = NULL WHERE k %% 307 = %1$s;
        UPDATE t SET b = 9 WHERE k BETWEEN 2000 + %1$s * 40 AND 2100 + %1$s * 40;
        DELETE FROM t WHERE k %% 401 = %1$s;
        INSERT INTO t SELECT 'g' || i / 300, i, 1, 1, 'inserted'
            FROM generate_series(%1$s * 2 + 1, 10000, 998) i;
        UPDATE t SET a = 2 WHERE s = 'inserted';
        SELECT FROM t WHERE k %% 101 = %1$s FOR UPDATE;
        UPDATE kv SET v = v - 1 WHERE k %% 53 = %1$s %% 2;
        INSERT INTO kv SELECT i, 1 FROM generate_series(%1$s * 2 + 1, 6000, 998) i;
        UPDATE kv SET v = 2 WHERE v = 1 $s$, round));
    BEGIN
        CALL twin.run('UPDATE t SET a = 9999 WHERE k % 59 = 0; UPDATE kv SET v = 9999 WHERE k % 59 = 0');
        RAISE division_by_zero;
    EXCEPTION WHEN division_by_zero THEN
    END;
END $$;
CALL twin.churn(1);
TABLE twin.differences;
CALL twin.flush();
CALL twin.churn(2);
TABLE twin.differences;
CALL twin.flush();
CALL twin.churn(3);
TABLE twin.differences;

-- A cursor does not see later updates.
BEGIN;
DECLARE before CURSOR FOR SELECT sum(a) = (SELECT sum(a) FROM heap.t) AS same FROM t;
UPDATE t SET a = a + 1 WHERE k % 20 = 0;
FETCH before;
ROLLBACK;

-- The file has the rows of a transaction that rolled back, and they were written again.
BEGIN;
INSERT INTO kv SELECT i, 0 FROM generate_series(10001, 12000) i;
SELECT hbase.flush('kv');
ROLLBACK;
CALL twin.run('INSERT INTO kv VALUES (10500, 1); UPDATE kv SET v = 2 WHERE k = 10500');
CALL twin.flush();
TABLE twin.differences;

-- Every row.
CALL twin.flush(compact => true);
CALL twin.run('UPDATE t SET a = -a; UPDATE kv SET v = -v');
TABLE twin.differences;

-- A row that a cell write made stays, once updated, without that cell.
CALL twin.flush(compact => true);
SELECT hbase.put('t', hbase.rowkey('t', 'g1', 301), 'cf:s', 'brief', ttl => '1 hour');
SELECT hbase.flush('t');
UPDATE t SET a = 1 WHERE g = 'g1' AND k = 301;
SELECT hbase.delete('t', hbase.rowkey('t', 'g1', 301), 'cf:s');
INSERT INTO heap.t VALUES ('g1', 301, 1);
TABLE twin.differences;

-- Files of nothing but updates, by several transactions, under other shapes of key.
CALL twin.make('salted', 'g int, k int, a int, s text, u int', 'salt(3, g), g, k');
CALL twin.make('three', 'g int, h text COLLATE "C", k text COLLATE "C", a int, s text, u int', 'g, h desc, k');
CALL twin.make('pair', 'g text COLLATE "C", k int8, a int, s text, u int', 'g, k desc', $$, splits '{g4}'$$);
INSERT INTO twin.queries SELECT format(query, name) FROM unnest('{salted,three,pair}'::text[]) name,
    unnest(ARRAY['SELECT * FROM %s', 'SELECT sum(a), max(s) FROM %s', 'SELECT g, sum(a) FROM %s GROUP BY g']) query;
CREATE PROCEDURE twin.each(statement text) LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{salted,three,pair}'::text[] LOOP
        CALL twin.run(replace(statement, '@', name));
    END LOOP;
END $$;
CALL twin.run($$
    INSERT INTO salted SELECT i / 90, i, i, 's', i FROM generate_series(1, 5000) i;
    INSERT INTO three SELECT i / 700, i / 60, i, i, 's', i FROM generate_series(1, 5000) i;
    INSERT INTO pair SELECT 'g' || CASE WHEN i < 3000 THEN i / 70 WHEN i < 5200 THEN 7777 ELSE i END, i * i, i, 's', i
    FROM generate_series(1, 6000) i $$);
CALL twin.flush(compact => true);
CALL twin.each('UPDATE @ SET a = -a WHERE u % 14 = 0');
CALL twin.each('UPDATE @ SET s = u WHERE u % 14 = 1');
CALL twin.flush();
TABLE twin.differences;
BEGIN;
CALL twin.each('UPDATE @ SET a = 0, s = ''never'' WHERE u % 9 = 0');
CALL twin.flush();
TABLE twin.differences;
ROLLBACK;
CALL twin.each('UPDATE @ SET a = 1 WHERE u % 500 = 0; DELETE FROM @ WHERE u % 700 = 1');
TABLE twin.differences;

-- Many changes skip the log, and so overtake the rows that wait there for a flush.
CALL twin.make('late', 'k int, a int, s text', 'k');
INSERT INTO twin.queries VALUES ('SELECT k, a, length(s) FROM late');
CALL twin.run('INSERT INTO late SELECT i, 0 FROM generate_series(1, 1200) i');
CALL twin.run($$UPDATE late SET s = repeat('x', 1000)$$);
CALL twin.run('UPDATE late SET a = 1 WHERE k = 7 OR k > 1100');
TABLE twin.differences;

CALL twin.finish();
