-- The tour that "make demo" gives. The variable "data" names the call records.

\set ECHO queries
CREATE EXTENSION hbase_fdw;

CREATE FOREIGN TABLE calls (
    phone   text COLLATE "C",
    started timestamptz,
    callee  text,
    seconds int,
    tower   int,
    kind    text,
    cents   bigint
) SERVER hbase OPTIONS (rowkey 'phone, started desc');

CREATE TABLE calls_heap (LIKE calls, PRIMARY KEY (phone, started));

\echo '\n== Load\n'
\timing on
COPY calls FROM :'data';
COPY calls_heap FROM :'data';
\timing off
VACUUM ANALYZE calls_heap;
\set ECHO none

SELECT min(phone) AS phone FROM calls_heap WHERE phone LIKE '139%' \gset

-- Runs a query on a table a few times, and reports the fastest run.
CREATE FUNCTION pg_temp.measure(query text, tbl regclass, OUT answer text, OUT ms numeric)
LANGUAGE plpgsql AS $$
DECLARE
    start timestamptz;
BEGIN
    FOR run IN 1..5 LOOP
        start := clock_timestamp();
        EXECUTE replace(query, 'FROM calls', 'FROM ' || tbl) INTO answer;
        ms := least(ms, round(1000 * extract(epoch FROM clock_timestamp() - start), 3));
    END LOOP;
END $$;

\set ECHO queries
\echo '\n== A key prefix is a range scan\n'
SELECT * FROM calls WHERE phone = :'phone' ORDER BY started DESC LIMIT 5;
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF)
SELECT * FROM calls WHERE phone LIKE '1391%';
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF)
SELECT * FROM calls_heap WHERE phone LIKE '1391%';

\echo '== MAX runs inside the regions, and skips the blocks that cannot hold it\n'
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF)
SELECT max(seconds) FROM calls WHERE phone LIKE '139%';
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF)
SELECT max(seconds) FROM calls_heap WHERE phone LIKE '139%';
\set ECHO none

\echo '== Answers and times, planning included\n'
SELECT query, hbase.answer, heap.answer AS "heap's answer",
       hbase.ms, heap.ms AS "heap's ms", round(heap.ms / hbase.ms, 1) AS "times faster"
FROM unnest(ARRAY[
         $$SELECT max(seconds) FROM calls$$,
         $$SELECT max(seconds) FROM calls WHERE phone LIKE '139%'$$,
         $$SELECT count(*) FROM calls WHERE phone LIKE '1391%'$$,
         format($$SELECT max(seconds) FROM calls WHERE phone = %L$$, :'phone')
     ]) AS query,
     pg_temp.measure(query, 'calls') AS hbase,
     pg_temp.measure(query, 'calls_heap') AS heap;

\echo '== Size on disk\n'
SELECT pg_size_pretty(hbase) AS calls, pg_size_pretty(heap) AS calls_heap,
       round(heap::numeric / hbase, 1) AS "times smaller"
FROM pg_total_relation_size('calls_store') AS hbase,
     pg_total_relation_size('calls_heap') AS heap;
