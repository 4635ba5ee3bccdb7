-- Rows that are written over and over, and files that pile up.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA churn_test;
SET search_path = churn_test;
SET synchronous_commit = off;

-- A key that was deleted and inserted 100,000 times is one entry after a flush
CREATE FOREIGN TABLE t (k int, v int) SERVER hbase OPTIONS (rowkey 'k', auto_maintenance 'false');
DO $$
BEGIN
    FOR i IN 1..100000 LOOP
        DELETE FROM t WHERE k = 1;
        INSERT INTO t VALUES (1, i);
        IF i % 100 = 0 THEN COMMIT; END IF;
    END LOOP;
END $$;
SELECT hbase.flush('t');
SELECT v FROM t WHERE k = 1;
SELECT count(*) AS stored FROM hbase.scan('t', raw => true, versions => 1000000);

-- One family's compaction options apply to the table
CREATE FUNCTION files_after_compaction(options text) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    DROP FOREIGN TABLE t;
    EXECUTE format($f$CREATE FOREIGN TABLE t (k int, v int, w int OPTIONS (family 'extra'))
        SERVER hbase OPTIONS (rowkey 'k', auto_maintenance 'false',
                              compaction_min '2', compaction_max '2' %s)$f$, options);
    FOR i IN 1..6 LOOP
        INSERT INTO t VALUES (i, i), (-i, i);
        PERFORM hbase.flush('t'::text::regclass);
    END LOOP;
    PERFORM hbase.compact('t'::text::regclass);
    RETURN (SELECT store_files FROM hbase.regions('t'::text::regclass));
END $$;
SELECT files_after_compaction('') AS two_at_a_time;
SELECT files_after_compaction($$, "extra.compaction_max" '4'$$) AS four_at_a_time;
SELECT files_after_compaction($$, "extra.compaction_min" '3'$$);

DROP SCHEMA churn_test CASCADE;
