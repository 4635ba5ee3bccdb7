-- The block cache, and what each family attribute does to it.
-- Eviction needs a small cache: see test/t/cache.pl.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA cache_test;
SET search_path = cache_test;

-- Make t anew, with four blocks in one file
CREATE PROCEDURE make(options text) LANGUAGE plpgsql AS $$
BEGIN
    DROP FOREIGN TABLE IF EXISTS t;
    EXECUTE format('CREATE FOREIGN TABLE t (k int, v int, w int OPTIONS (family ''extra'')) SERVER hbase
        OPTIONS (rowkey ''k'', auto_maintenance ''false'' %s)', options);
    INSERT INTO t SELECT 2 * i, i % 7, i % 11 FROM generate_series(1, 4096) i;
    PERFORM hbase.flush('t');
END $$;
CREATE FUNCTION run(query text DEFAULT 'SELECT v, w FROM t', OUT hits int, OUT misses int, OUT pages int)
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || query INTO plan;
    hits := jsonb_path_query_first(plan, '$.**."Block Cache Hits"');
    misses := jsonb_path_query_first(plan, '$.**."Block Cache Misses"');
    pages := (plan #>> '{0,Plan,Shared Hit Blocks}')::int + (plan #>> '{0,Plan,Shared Read Blocks}')::int;
END $$;
CREATE VIEW scan AS SELECT hits, misses FROM run();

SELECT priority, pg_size_pretty(share_bytes) FROM hbase.stat_block_cache;

-- A block is read once
CALL make('');
TABLE scan;
TABLE scan;

-- Compaction puts nothing in, neither what it reads nor what it writes
SELECT hbase.major_compact('t');
TABLE scan;

-- blockcache
CALL make($$, "extra.blockcache" 'false'$$);
TABLE scan;
TABLE scan;

-- cache_data_on_write
CALL make($$, "extra.cache_data_on_write" 'true'$$);
TABLE scan;

-- prefetch_blocks_on_open, for a new file and for one that was there before
CALL make($$, prefetch_blocks_on_open 'true'$$);
TABLE scan;
CALL make('');
ALTER FOREIGN TABLE t OPTIONS (ADD prefetch_blocks_on_open 'true');
SELECT v FROM t WHERE k = 2;
TABLE scan;

-- cache_blooms_on_write: looking for 100 missing rows reads no filter's page
CREATE VIEW misses AS SELECT pages < 50 AS cached
    FROM run('SELECT (SELECT v FROM t WHERE k = 2 * i + 1) FROM generate_series(1, 100) i');
CALL make('');
TABLE misses;
CALL make($$, cache_blooms_on_write 'true'$$);
TABLE misses;

DROP SCHEMA cache_test CASCADE;
