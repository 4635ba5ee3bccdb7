-- Bloom filters, compression and block encodings.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA bloom_test;
SET search_path = bloom_test;

CREATE FUNCTION skipped(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN jsonb_path_query_first(plan, '$.**."Files Skipped by Bloom"');
END $$;
CREATE FUNCTION stored(tbl regclass) RETURNS numeric LANGUAGE sql AS
    'SELECT sum(store_bytes) FROM hbase.regions(tbl)';

-- Of 10,000 keys that are missing, and as many leading parts, about 1% get through
CREATE FOREIGN TABLE keys (a int, b int, v int, w int) SERVER hbase OPTIONS (rowkey 'a, b');
CREATE FUNCTION try(kind text, OUT by_key numeric, OUT by_first_part numeric, OUT present bigint, OUT bits numeric)
LANGUAGE plpgsql AS $$
DECLARE
    probe text := 'SELECT (SELECT v FROM keys WHERE %s LIMIT 1) FROM generate_series(0, 9999) i';
BEGIN
    EXECUTE format('ALTER FOREIGN TABLE keys OPTIONS (ADD bloomfilter %L)', kind);
    TRUNCATE keys;
    INSERT INTO keys SELECT 2 * i, i % 2, 1 FROM generate_series(0, 10000) i;
    PERFORM hbase.flush('keys');
    by_key := round(100 - skipped(format(probe, 'a = 2 * i AND b = 1 - i % 2')) / 100.0);
    by_first_part := round(100 - skipped(format(probe, 'a = 2 * i + 1')) / 100.0);
    SELECT count((SELECT v FROM keys WHERE a = 2 * i AND b = i % 2)) INTO present FROM generate_series(0, 10000) i;
    bits := round(stored('keys') * 8 / 10000, -1);
    ALTER FOREIGN TABLE keys OPTIONS (DROP bloomfilter);
END $$;
SELECT kind, t.* FROM unnest('{none,row,rowcol}'::text[]) kind, try(kind) t;

-- rowcol skips the files that have the row, but none of the wanted columns
CREATE FOREIGN TABLE t (k int, a int, b int, c int)
    SERVER hbase OPTIONS (rowkey 'k', bloomfilter 'rowcol', auto_maintenance 'false');
INSERT INTO t SELECT i, 0, 0, 0 FROM generate_series(1, 3) i;
SELECT hbase.flush('t');
UPDATE t SET a = 1;
SELECT hbase.flush('t');
UPDATE t SET b = 2 WHERE k = 1;
UPDATE t SET c = NULL WHERE k = 2;
DELETE FROM t WHERE k = 3;
SELECT hbase.flush('t');
SELECT columns, skipped(format('SELECT %s FROM t WHERE k = 1', columns))
    FROM unnest(ARRAY['a', 'b', 'c', 'a, b']) columns;
SELECT (SELECT a FROM t WHERE k = i), (SELECT b FROM t WHERE k = i), (SELECT c FROM t WHERE k = i),
       EXISTS (SELECT FROM t WHERE k = i OFFSET 0)
    FROM generate_series(1, 3) i;

-- A row that only a file without the wanted column keeps alive is still found
CREATE FOREIGN TABLE aging (k int, a int, b int)
    SERVER hbase OPTIONS (rowkey 'k', bloomfilter 'rowcol', auto_maintenance 'false');
INSERT INTO aging_store VALUES ('load', 'k', 'cf:a,cf:b', 'row,2020-01-01,1,1,1');
SELECT hbase.flush('aging');
UPDATE aging SET b = 2;
SELECT hbase.flush('aging');
ALTER FOREIGN TABLE aging OPTIONS (ADD ttl '1 day');
SELECT k, a FROM aging WHERE k = 1;

-- Every compression and encoding gives the rows back
CREATE TABLE twin AS
    SELECT i AS k, i % 7 AS n, 'the quick brown fox ' || i % 1000 || ' jumps over the lazy dog' AS note
    FROM generate_series(1, 5000) i;
CREATE FUNCTION pack(compression text, encoding text, OUT bytes numeric, OUT differences bigint)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE FOREIGN TABLE packed (k int, n int, note text) SERVER hbase
        OPTIONS (rowkey ''k'', compression %L, data_block_encoding %L)', compression, encoding);
    INSERT INTO packed TABLE twin;
    PERFORM hbase.flush('packed');
    bytes := stored('packed');
    SELECT count(*) INTO differences
        FROM ((TABLE packed EXCEPT ALL TABLE twin) UNION ALL (TABLE twin EXCEPT ALL TABLE packed)) d;
    DROP FOREIGN TABLE packed;
END $$;
CREATE TABLE sizes AS
    SELECT * FROM unnest('{none,lz4,snappy,lzo,zstd,gz,bzip2}'::text[]) compression,
                  unnest('{none,auto,prefix,diff,fast_diff,row_index_v1}'::text[]) encoding,
                  pack(compression, encoding)
    WHERE encoding IN ('none', 'auto') OR compression = 'none';
SELECT sum(differences) FROM sizes;

-- From the largest to the smallest
SELECT encoding, array_agg(compression ORDER BY bytes DESC) FROM sizes
    WHERE compression IN ('none', 'lz4', 'zstd') AND encoding IN ('none', 'auto') GROUP BY 1 ORDER BY 1;
SELECT s.compression, s.encoding, abs(s.bytes - base.bytes) < 100 AS same_size, base.compression AS as_compression
    FROM sizes s JOIN sizes base ON base.encoding = 'auto' AND base.compression =
        CASE WHEN s.compression IN ('snappy', 'lzo') THEN 'lz4' WHEN s.compression IN ('gz', 'bzip2') THEN 'zstd' ELSE 'none' END
    WHERE s.compression NOT IN ('lz4', 'zstd') AND (s.encoding <> 'none' OR s.compression = 'none')
    ORDER BY s.compression COLLATE "C", s.encoding COLLATE "C";

DROP SCHEMA bloom_test CASCADE;
