-- hbase.store_files, hbase.verify and the views; freeing and reusing space.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA monitoring_test;
SET search_path = monitoring_test;

CREATE FOREIGN TABLE t (k int, v int, note text OPTIONS (family 'extra'),
                        rest jsonb OPTIONS (family 'wide', qualifier '*'))
    SERVER hbase OPTIONS (rowkey 'k', splits '{100}', auto_maintenance 'false');
CREATE VIEW stats AS
    SELECT relname, rows, regions, store_files, store_bytes > 0 AS stored,
           memstore_bytes > 0 AS in_memory, total_bytes = pg_relation_size('t_store') AS sized,
           pending_flushes, overlapping_files, flushes, compactions, oldest_xid IS NULL AS frozen, last_error
    FROM hbase.stat_tables WHERE schemaname = 'monitoring_test';
CREATE VIEW files AS
    SELECT tree, region_id, family, is_mob, entries, markers, blocks, first_key, last_key, frozen
    FROM hbase.store_files('t');

TABLE stats;
SELECT (SELECT count(*) FROM files) AS files, (SELECT count(*) FROM hbase.verify('t')) AS problems;
INSERT INTO t SELECT i, i, CASE WHEN i < 100 THEN 'n' || i END FROM generate_series(91, 110) i;
TABLE stats;
SELECT hbase.flush('t');
DELETE FROM t WHERE k = 95;
INSERT INTO t (k, rest) VALUES (200, '{"a": "1", "b": "2"}');
SELECT hbase.flush('t');
TABLE files;
SELECT hbase.major_compact('t');
TABLE files;
TABLE stats;
SELECT * FROM hbase.verify('t');
SELECT hbase.verify('t_store');
SELECT count(*) FROM hbase.stat_progress WHERE pid = pg_backend_pid();

-- Users see the tables that they may read
CREATE ROLE regress_watcher;
GRANT USAGE ON SCHEMA monitoring_test TO regress_watcher;
CREATE FUNCTION seen() RETURNS bigint LANGUAGE sql SET role = regress_watcher
    AS $$SELECT count(*) FROM hbase.stat_tables WHERE schemaname = 'monitoring_test'$$;
SELECT seen();
GRANT pg_read_all_stats TO regress_watcher;
SELECT seen();
REVOKE pg_read_all_stats FROM regress_watcher;
GRANT SELECT (v) ON t TO regress_watcher;
SELECT seen();
SET ROLE regress_watcher;
SELECT hbase.store_files('t');
SELECT hbase.verify('t');
SET hbase.debug_pause_at = writing;
RESET ROLE;

-- A load shows as one
SET hbase.write_buffer = '256kB';
CREATE PROCEDURE fill() LANGUAGE sql
    AS $$INSERT INTO t SELECT i, i, md5(i::text) FROM generate_series(1000, 60999) i$$;
CALL fill();
SELECT loads, loaded_bytes > 1000000 AS counted FROM hbase.stat_tables WHERE relid = 't'::regclass;

-- Rewriting the table again and again reuses its space
SELECT pg_relation_size('t_store') AS size \gset
SELECT count(hbase.major_compact('t')) FROM generate_series(1, 10);
SELECT pg_relation_size('t_store') < 2.5 * :size AS reused;

-- The few rows that survive do not keep the file large
DELETE FROM t WHERE k % 100 <> 0;
SELECT hbase.major_compact('t');
VACUUM t;
SELECT pg_relation_size('t_store') < :size / 8 AS shrunk, count(*) FROM t;

-- Nor does anything else
DELETE FROM t;
CALL fill();
DELETE FROM t;
SELECT hbase.major_compact('t');
VACUUM t;
SELECT pg_relation_size('t_store') / 8192 <= 16 AS almost_empty, (SELECT count(*) FROM files) AS files;
SELECT * FROM hbase.verify('t');

DROP SCHEMA monitoring_test CASCADE;
DROP ROLE regress_watcher;
