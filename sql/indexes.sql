-- Secondary indexes give the heap's answers, after every kind of write.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on
SET max_parallel_workers_per_gather = 0;

-- The plan's nodes, with the index that each scan uses.
CREATE FUNCTION twin.plan(query text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(coalesce('covering ' || (n ->> 'Covering Index'), 'through ' || (n ->> 'Index'),
                               n ->> 'Node Type'), ' > ')
    FROM twin.nodes(query) n
$$;

CALL make('calls', 'phone text COLLATE "C", started int, callee text COLLATE "C", seconds int, note text',
          'phone, started desc');
CREATE VIEW twin.rows AS
    SELECT 'p' || i / 20 AS phone, i % 20 AS started, 'c' || nullif(i * 7 % 1009, 3) AS callee,
           nullif(i % 997, 5) AS seconds, md5(i::text) AS note, i
    FROM generate_series(0, 59999) i;
CALL run('INSERT INTO calls SELECT phone, started, callee, seconds, note FROM rows WHERE i < 30000');
CREATE INDEX by_callee ON calls (callee, started DESC) INCLUDE (seconds);
CREATE INDEX by_seconds ON calls (seconds DESC NULLS LAST);
ANALYZE calls;

INSERT INTO queries VALUES
    ($$SELECT phone, seconds FROM calls WHERE callee = 'c14'$$),
    ($$SELECT * FROM calls WHERE callee = 'c14'$$),
    ($$SELECT note FROM calls WHERE callee = 'c14' AND started > 9 AND seconds <> 2 AND note > '8'$$),
    ($$SELECT callee FROM calls WHERE callee IN ('c7', NULL, 'c21', 'none')$$),
    ($$SELECT callee, phone FROM calls WHERE callee LIKE 'c10_'$$),
    ($$SELECT callee FROM calls WHERE callee > 'c997'$$),
    ($$SELECT callee FROM calls WHERE callee < 'c1'$$),
    ($$SELECT callee, seconds FROM calls WHERE callee IS NULL$$),
    ($$SELECT note FROM calls WHERE callee IS NULL AND started = 9$$),
    ($$SELECT callee FROM calls WHERE callee = 'c7' OR callee IS NULL$$),
    ($$SELECT callee FROM calls WHERE (callee, started) > ('c998', 4)$$),
    ($$SELECT started FROM calls WHERE callee = 'c14' ORDER BY started DESC LIMIT 5$$),
    ($$SELECT callee FROM calls ORDER BY callee DESC LIMIT 70$$),
    ($$SELECT seconds, note FROM calls ORDER BY seconds DESC NULLS LAST, phone, started DESC LIMIT 5$$),
    ($$SELECT seconds, note FROM calls ORDER BY seconds NULLS FIRST, phone DESC, started LIMIT 5$$),
    ($$SELECT seconds FROM calls ORDER BY seconds DESC LIMIT 70$$),
    ($$SELECT seconds FROM calls WHERE seconds < 1$$),
    ($$SELECT seconds FROM calls WHERE seconds >= 995.5::int8$$),
    ($$SELECT n, phone FROM generate_series(2, 4) n JOIN calls ON callee = 'c' || n$$),
    ($$SELECT n, note FROM generate_series(4, 6) n LEFT JOIN calls ON seconds = n$$),
    ($$SELECT note FROM calls WHERE callee = 'c14' FOR UPDATE$$);
SELECT query, plan(query) FROM queries;
EXPLAIN (COSTS OFF) SELECT note FROM calls WHERE callee = 'c14' AND seconds > 2 AND note > '8';
SELECT * FROM differences;

-- One block of the index, and then at most one of the table for each row.
CALL flush(true);
SELECT blocks($$SELECT seconds FROM calls WHERE callee = 'c14'$$),
       blocks($$SELECT note FROM calls WHERE callee = 'c14' AND started = 2$$) BETWEEN 2 AND 8,
       blocks($$SELECT seconds FROM calls WHERE callee || '' = 'c14'$$) > 20;

-- Most of the table is better read from the table.
SELECT plan($$SELECT note FROM calls WHERE callee > 'c1'$$);

-- This reads all of an index, so that a stale or missing entry shows.
INSERT INTO queries VALUES
    ($$SELECT count(*), sum(hashtext(c::text)) FROM
       (SELECT callee, started, phone, seconds FROM calls ORDER BY callee, started DESC OFFSET 0) c$$);
SELECT plan(query) FROM queries WHERE query ~ 'hashtext';

-- Bulk and small inserts, updates through an index, moved keys, upserts and deletes.
CALL run('INSERT INTO calls SELECT phone, started, callee, seconds, note FROM rows WHERE i >= 30000');
CALL run($$INSERT INTO calls VALUES ('new', 1, 'c14', 1, 'x'), ('new', 2, NULL, NULL, NULL)$$);
COPY heap.calls FROM stdin;
copied	1	c14	996	y
\.
COPY calls FROM stdin;
copied	1	c14	996	y
\.
EXPLAIN (COSTS OFF) UPDATE calls SET callee = 'c14' WHERE callee = 'c21';
CALL run($$UPDATE calls SET callee = 'c14' WHERE callee = 'c21'$$);
CALL run($$UPDATE calls SET seconds = seconds + 1 WHERE seconds BETWEEN 3 AND 7$$);
CALL run($$UPDATE calls SET note = 'z' WHERE callee = 'c7'$$);
CALL run($$UPDATE calls SET callee = nullif(callee, 'c14'), phone = phone || '+' WHERE started = 4$$);
CALL run($$DELETE FROM calls WHERE callee = 'c100'$$);
INSERT INTO calls VALUES ('new', 1, 'c7', 0) ON CONFLICT (phone, started) DO UPDATE SET callee = 'c7';
UPDATE heap.calls SET callee = 'c7' WHERE phone = 'new' AND started = 1;
ALTER FOREIGN TABLE calls OPTIONS (on_duplicate 'overwrite');
INSERT INTO calls (phone, started, callee) SELECT phone, started, 'c' || i % 900 FROM rows WHERE i % 20 IN (7, 8);
UPDATE heap.calls c SET callee = 'c' || i % 900 FROM rows r
WHERE (r.phone, r.started) = (c.phone, c.started) AND i % 20 IN (7, 8);
INSERT INTO heap.calls (phone, started, callee) SELECT phone, started, 'c' || i % 900 FROM rows
WHERE i % 20 IN (7, 8) EXCEPT SELECT phone, started, callee FROM heap.calls;
SELECT * FROM differences;

-- The cell functions, and what rolls back.
SELECT hbase.put('calls', hbase.rowkey('calls', 'put'::text, 1), 'cf:callee', 'c14'),
       hbase.increment('calls', hbase.rowkey('calls', 'put'::text, 1), 'cf:seconds', 4),
       hbase.delete('calls', hbase.rowkey('calls', 'new'::text, 1), 'cf:callee'),
       hbase.delete('calls', hbase.rowkey('calls', 'copied'::text, 1)),
       hbase.put('calls', hbase.rowkey('calls', 'put'::text, 1), 'cf:callee', 'c7', '2001-01-01');
INSERT INTO heap.calls VALUES ('put', 1, 'c14', 4);
UPDATE heap.calls SET callee = NULL WHERE phone = 'new' AND started = 1;
DELETE FROM heap.calls WHERE phone = 'copied';
BEGIN;
DELETE FROM calls WHERE callee = 'c14';
DROP INDEX by_callee;
CREATE INDEX by_callee ON calls (note);
ROLLBACK;
SELECT * FROM hbase.verify('calls');
VACUUM calls;
SELECT * FROM differences;

-- Loading a store, as a restore does, and rewriting one.
CREATE TABLE twin.dump AS SELECT * FROM calls_store;
TRUNCATE calls;
SELECT count(*) FROM calls WHERE callee = 'c14';
INSERT INTO calls_store SELECT * FROM dump;
VACUUM FULL calls;
SELECT * FROM differences;
DELETE FROM queries;
DROP FOREIGN TABLE calls;

-- Each key type in both directions, with values that are equal but print differently.
SET random_page_cost = 0;
SET cpu_operator_cost = 0;
SET enable_sort = off;
CREATE PROCEDURE twin.try(type text, vals text) LANGUAGE plpgsql AS $$
DECLARE
    way text;
BEGIN
    FOREACH way IN ARRAY '{ASC,DESC,ASC NULLS FIRST}'::text[] LOOP
        CALL make('t', format('k int, v %s, w int', type), 'salt(3), reverse(k)');
        EXECUTE format('CREATE INDEX ON t (v %s, k)', way);
        CALL run(format('INSERT INTO t SELECT n, v::%s, n FROM unnest(%L::text[] || NULL::text) WITH ORDINALITY u (v, n)',
                        split_part(type, ' ', 1), vals));
        INSERT INTO queries
        SELECT format('SELECT %s FROM t WHERE %s ORDER BY v %s, k', columns, test, way)
        FROM unnest('{"k, v",*}'::text[]) columns,
             (SELECT format('v %s %L', op, v) FROM unnest(vals::text[]) v, unnest('{=,<,>=,<>}'::text[]) op
              UNION ALL VALUES ('v IS NULL'), ('v IS NOT NULL'), ('true')) tests (test);
        ASSERT NOT EXISTS (SELECT FROM queries WHERE plan(query) !~ 't_v_k_idx'), type;
        ASSERT NOT EXISTS (SELECT FROM differences), (SELECT d::text FROM differences d LIMIT 1);
        CALL flush();
        ASSERT NOT EXISTS (SELECT FROM hbase.verify('t')), type;
        ASSERT NOT EXISTS (SELECT FROM differences), (SELECT d::text FROM differences d LIMIT 1);
        DELETE FROM queries;
        DROP FOREIGN TABLE t;
        DROP TABLE heap.t;
    END LOOP;
END $$;
CALL try('bool', '{t,f}');
CALL try('int8', '{-9223372036854775808,0,9223372036854775807}');
CALL try('float4', '{-0,0,NaN,-1.5}');
CALL try('numeric', '{1.0,1.00,-2,NaN}');
CALL try('char(3) COLLATE "C"', '{"",a,"a b"}');
CALL try('bytea', '{"",\\x00,\\x0001,\\xff}');
CALL try('timestamptz', '{-infinity,2020-01-01}');
CALL try('uuid', '{00000000-0000-0000-0000-000000000000,ffffffff-ffff-ffff-ffff-ffffffffffff}');
CALL try('inet', '{10.0.0.1,::1/64}');

-- Whole rows expire from the index as they do from the table.
CREATE FOREIGN TABLE events (at timestamptz, v int) SERVER hbase
    OPTIONS (rowkey 'at desc', ttl '10 days', ttl_column 'at');
CREATE INDEX ON events (v, at);
INSERT INTO events SELECT now() - i * interval '4 days', i FROM generate_series(0, 4) i;
SELECT plan('SELECT v FROM events ORDER BY v'), ARRAY(SELECT v FROM events ORDER BY v);
ALTER FOREIGN TABLE events OPTIONS (SET ttl '5 days');
ALTER FOREIGN TABLE events OPTIONS (SET ttl '50 days');
SELECT ARRAY(SELECT v FROM events ORDER BY v);

-- A nested statement's rows come after all that the outer one has buffered.
CREATE FOREIGN TABLE nest (k int PRIMARY KEY, v int) SERVER hbase;
CREATE INDEX ON nest (v);
CREATE FUNCTION pg_temp.insert_too(int) RETURNS int LANGUAGE sql AS
    'INSERT INTO nest VALUES ($1 - 2, -1), ($1 - 1, -1) ON CONFLICT DO NOTHING; SELECT $1';
INSERT INTO nest SELECT i, CASE i WHEN 5000 THEN pg_temp.insert_too(i) ELSE i END
FROM generate_series(1, 5000) i;
SELECT count(*), min(v) FROM nest;
DROP FOREIGN TABLE nest;

-- Where cells expire, each entry is checked against its row, and nulls are not looked up.
CREATE FOREIGN TABLE cells (k int, v text OPTIONS (family 'brief') COLLATE "C", w int) SERVER hbase
    OPTIONS (rowkey 'k', "brief.ttl" '1 hour');
CREATE INDEX ON cells (v);
INSERT INTO cells VALUES (1, 'a', 1), (2, 'b', 2);
SELECT hbase.put('cells', hbase.rowkey('cells', 3), 'brief:v', 'a', clock_timestamp() - interval '3599.8 s'),
       hbase.increment('cells', hbase.rowkey('cells', 3), 'cf:w');
SELECT pg_sleep(0.25);
SELECT q, plan(q), answer('hb', q) FROM unnest(ARRAY[
    $$SELECT k, v FROM cells WHERE v >= 'a' ORDER BY v$$, 'SELECT k FROM cells WHERE v IS NULL']) q;
SELECT * FROM hbase.verify('cells');
UPDATE cells SET v = 'c' WHERE k = 3;
SELECT k, v FROM cells WHERE v >= 'a' ORDER BY v;

-- A cell's own ttl cannot be followed.
SELECT hbase.put('cells', hbase.rowkey('cells', 1), 'brief:v', 'z', ttl => '1 minute');
DROP INDEX cells_v_idx;
SELECT hbase.put('cells', hbase.rowkey('cells', 1), 'brief:v', 'z', ttl => '1 minute');
CREATE INDEX ON cells (v);

-- Nor can the legacy rule, under which a compaction changes values.
CREATE FOREIGN TABLE legacy (k int PRIMARY KEY, v int) SERVER hbase OPTIONS (new_version_behavior 'false');
CREATE INDEX ON legacy (v);
ALTER FOREIGN TABLE legacy OPTIONS (DROP new_version_behavior);
CREATE INDEX ON legacy (v);
ALTER FOREIGN TABLE legacy OPTIONS (ADD "cf.new_version_behavior" 'false');
DROP FOREIGN TABLE legacy;

CALL finish();
