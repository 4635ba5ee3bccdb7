-- Rows with long histories, or under many aborted writes.  If each write read
-- all that came before it, this would take minutes.
\set ECHO none
\i test/cell_helpers.sql
\set ECHO all
CREATE SCHEMA deep_test;
SET search_path = deep_test;
SET synchronous_commit = off;

-- Versions that arrive latest first, and their deletion one by one
CREATE FOREIGN TABLE t (rowkey text COLLATE "C", v text, w jsonb OPTIONS (family 'w', qualifier '*'))
    SERVER hbase OPTIONS (versions '100000');
SELECT col, count(hbase.put('t', 'r', col, n::text::bytea, pg_temp.day(-n)))
FROM unnest('{cf:v,w:q}'::text[]) col, generate_series(1, 10000) n GROUP BY col ORDER BY col;
SELECT col, count(hbase.delete('t', 'r', col, pg_temp.day(-n), true))
FROM unnest('{cf:v,w:q}'::text[]) col, generate_series(1, 9000) n GROUP BY col ORDER BY col;
TABLE t;
SELECT count(*) FROM hbase.get('t', 'r', versions => 100000);

-- Such a put renews a row that was inserted, which then outlasts its cells
TRUNCATE t;
INSERT INTO t VALUES ('inserted');
SELECT hbase.show(r), (SELECT count(hbase.put('t', r, 'cf:v', 'old', pg_temp.day(-n))) FROM generate_series(1, 40) n),
    hbase.delete('t', r, 'cf:v', pg_temp.day(-1), true),
    hbase.put('t', r, 'cf:v', 'late', pg_temp.day(100001)),
    hbase.delete('t', r, NULL, pg_temp.day(100000)),
    hbase.delete('t', r, 'cf:v', pg_temp.day(100001), true)
FROM unnest('{inserted,put}'::bytea[]) r;
TABLE t;

-- An index makes each write read its row, and must make no other difference
CREATE FUNCTION differences(options text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    count int := 0;
    name text;
    statement text;
    dice float8;
    col text;
    ts timestamptz;
    aborts bool;
BEGIN
    FOREACH name IN ARRAY '{blind,reading}'::text[] LOOP
        EXECUTE format($f$CREATE FOREIGN TABLE %I (rowkey text COLLATE "C", v text, x int,
            w jsonb OPTIONS (family 'w', qualifier '*'))
            SERVER hbase OPTIONS (auto_maintenance 'false', %s)$f$, name, options);
    END LOOP;
    CREATE INDEX ON reading (x);
    PERFORM setseed(0.5);
    FOR step IN 1..600 LOOP
        -- Later than now, so that the row's marker goes by these as well.
        ts := pg_temp.day(100000 + (random() * 80)::int);
        col := CASE WHEN random() < 0.7 THEN 'cf:v' ELSE 'w:q' END;
        dice := random();
        aborts := random() < 0.1;
        statement := CASE
            WHEN step % 200 = 1 THEN $s$INSERT INTO @ VALUES ('r') ON CONFLICT DO NOTHING$s$
            WHEN step % 50 = 48 THEN $s$SELECT hbase.delete('@', 'r', NULL, $2 - interval '40 days')$s$
            WHEN step % 100 = 49 THEN $s$SELECT hbase.delete('@', 'r', c, $2 + interval '80 days')
                                         FROM unnest('{cf,w}'::text[]) c$s$
            WHEN dice < 0.02 THEN $s$SELECT hbase.flush('@')$s$
            WHEN dice < 0.04 THEN $s$SELECT FROM @ FOR UPDATE$s$
            WHEN dice < 0.25 THEN $s$SELECT hbase.delete('@', 'r', $1, $2, true)$s$
            ELSE $s$SELECT hbase.put('@', 'r', $1, $3, $2)$s$ END;
        BEGIN
            EXECUTE replace(statement, '@', 'blind') USING col, ts, step::text::bytea;
            EXECUTE replace(statement, '@', 'reading') USING col, ts, step::text::bytea;
            IF aborts THEN RAISE division_by_zero; END IF;
        EXCEPTION WHEN division_by_zero THEN
        END;
        count := count + (ARRAY(SELECT b::text FROM blind b) <> ARRAY(SELECT r::text FROM reading r) OR
            ARRAY(SELECT c::text FROM hbase.get('blind', 'r', versions => 100) c) <>
            ARRAY(SELECT c::text FROM hbase.get('reading', 'r', versions => 100) c))::int;
    END LOOP;
    DROP FOREIGN TABLE blind, reading;
    RETURN count;
END $$;
SELECT options, differences(options) FROM unnest(ARRAY[
    $$versions '100'$$, $$versions '20', ttl '1 day'$$, $$versions '100', keep_deleted_cells 'true'$$]) options;

-- Aborted writes of each kind, over rows that are committed or our own
CREATE FOREIGN TABLE a (k int, v int, note text) SERVER hbase OPTIONS (rowkey 'k', versions '3');
CREATE PROCEDURE abort_often(times int, statement text) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..times LOOP
        BEGIN
            EXECUTE statement;
            RAISE division_by_zero;
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END $$;
INSERT INTO a VALUES (1, 1, 'one'), (2, 2, 'two');
CALL abort_often(10000, 'UPDATE a SET v = v + 1 WHERE k = 1');
BEGIN;
UPDATE a SET v = 20 WHERE k = 2;
CALL abort_often(30, 'UPDATE a SET note = NULL; UPDATE a SET v = 0 RETURNING k');
CALL abort_often(30, 'DELETE FROM a');
CALL abort_often(30, 'SELECT FROM a FOR UPDATE');
CALL abort_often(30, 'INSERT INTO a VALUES (3, 3)');
CALL abort_often(30, $$SELECT hbase.put('a', hbase.rowkey('a', 2), 'cf:note', 'old', pg_temp.day(1))$$);
CALL abort_often(1, 'UPDATE a SET v = 0 RETURNING k; ' || repeat('UPDATE a SET v = 0; ', 10));
UPDATE a SET v = v + 100;
COMMIT;
TABLE a;
SELECT hbase.flush('a');
SELECT hbase.show(rowkey), col, hbase.show(value) FROM hbase.scan('a', versions => 3);
SELECT * FROM hbase.verify('a');

DROP SCHEMA deep_test CASCADE;
