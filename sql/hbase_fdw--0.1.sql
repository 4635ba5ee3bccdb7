\echo Use "CREATE EXTENSION hbase_fdw" to load this file. \quit

CREATE SCHEMA hbase;
COMMENT ON SCHEMA hbase IS 'functions for hbase_fdw tables';
GRANT USAGE ON SCHEMA hbase TO PUBLIC;

-- The wrapper

CREATE FUNCTION hbase.fdw_handler() RETURNS fdw_handler
    AS 'MODULE_PATHNAME', 'hb_fdw_handler' LANGUAGE C STRICT;
COMMENT ON FUNCTION hbase.fdw_handler IS 'handler of the foreign-data wrapper hbase_fdw';

CREATE FUNCTION hbase.fdw_validator(text[], oid) RETURNS void
    AS 'MODULE_PATHNAME', 'hb_fdw_validator' LANGUAGE C STRICT;
COMMENT ON FUNCTION hbase.fdw_validator IS 'checks the options of hbase_fdw tables and columns';

CREATE FOREIGN DATA WRAPPER hbase_fdw
    HANDLER hbase.fdw_handler VALIDATOR hbase.fdw_validator;
COMMENT ON FOREIGN DATA WRAPPER hbase_fdw IS 'HBase-style column-family storage';

CREATE SERVER hbase FOREIGN DATA WRAPPER hbase_fdw;
COMMENT ON SERVER hbase IS 'the storage engine embedded in this server';

-- Backing relations

CREATE FUNCTION hbase.store_handler(internal) RETURNS table_am_handler
    AS 'MODULE_PATHNAME', 'hb_store_handler' LANGUAGE C STRICT;
COMMENT ON FUNCTION hbase.store_handler IS 'handler of the access method hbase_store';

CREATE ACCESS METHOD hbase_store TYPE TABLE HANDLER hbase.store_handler;
COMMENT ON ACCESS METHOD hbase_store IS 'holds the rows of an hbase_fdw table';

-- Keys and values as bytes

CREATE FUNCTION hbase.rowkey(tbl regclass, VARIADIC parts "any") RETURNS bytea
    AS 'MODULE_PATHNAME', 'hb_sql_rowkey' LANGUAGE C STRICT STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION hbase.rowkey IS 'the stored key for values of a table''s key columns, or of its first ones';

CREATE FUNCTION hbase.to_bytes(value anyelement) RETURNS bytea
    AS 'MODULE_PATHNAME', 'hb_sql_to_bytes' LANGUAGE C STRICT STABLE PARALLEL SAFE;
COMMENT ON FUNCTION hbase.to_bytes(anyelement) IS 'the bytes of a value, as a cell has them';

-- A quoted literal has no type, which anyelement would refuse.
CREATE FUNCTION hbase.to_bytes(value text) RETURNS bytea
    AS 'MODULE_PATHNAME', 'hb_sql_to_bytes' LANGUAGE C STRICT STABLE PARALLEL SAFE;
COMMENT ON FUNCTION hbase.to_bytes(text) IS 'the bytes of a text in UTF-8';

CREATE FUNCTION hbase.from_bytes(bytes bytea, type anyelement) RETURNS anyelement
    AS 'MODULE_PATHNAME', 'hb_sql_from_bytes' LANGUAGE C STABLE PARALLEL SAFE;
COMMENT ON FUNCTION hbase.from_bytes IS 'the bytes of a cell as a value of the second argument''s type';

CREATE FUNCTION hbase.show(bytes bytea) RETURNS text
    AS 'MODULE_PATHNAME', 'hb_sql_show' LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION hbase.show IS 'bytes as the HBase shell prints them';

-- Cells

CREATE TYPE hbase.cell AS (rowkey bytea, col text, ts timestamptz, value bytea, kind text);
COMMENT ON TYPE hbase.cell IS 'a version of a cell, or a delete marker';

CREATE FUNCTION hbase.put(tbl regclass, rowkey bytea, col text, value bytea,
                          ts timestamptz DEFAULT NULL, ttl interval DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'hb_sql_put' LANGUAGE C;
COMMENT ON FUNCTION hbase.put IS 'writes a version of a cell';

CREATE FUNCTION hbase.delete(tbl regclass, rowkey bytea, col text DEFAULT NULL,
                             ts timestamptz DEFAULT NULL, exact boolean DEFAULT false) RETURNS void
    AS 'MODULE_PATHNAME', 'hb_sql_delete' LANGUAGE C;
COMMENT ON FUNCTION hbase.delete IS 'deletes a row, a family or a cell, up to a timestamp or exactly at it';

CREATE FUNCTION hbase.load_hfiles(tbl regclass, path text, family text DEFAULT NULL,
                                  new_version_behavior boolean DEFAULT false) RETURNS bigint
    AS 'MODULE_PATHNAME', 'hb_sql_load_hfiles' LANGUAGE C;
COMMENT ON FUNCTION hbase.load_hfiles IS 'adds the cells of files that HBase wrote';

CREATE FUNCTION hbase.get(tbl regclass, rowkey bytea, columns text[] DEFAULT NULL,
                          versions integer DEFAULT 1,
                          min_ts timestamptz DEFAULT NULL, max_ts timestamptz DEFAULT NULL,
                          filter text DEFAULT NULL) RETURNS SETOF hbase.cell
    AS 'MODULE_PATHNAME', 'hb_sql_get' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION hbase.get IS 'reads the cells of one row';

CREATE FUNCTION hbase.scan(tbl regclass, prefix bytea DEFAULT NULL,
                           start bytea DEFAULT NULL, stop bytea DEFAULT NULL,
                           columns text[] DEFAULT NULL, versions integer DEFAULT 1,
                           min_ts timestamptz DEFAULT NULL, max_ts timestamptz DEFAULT NULL,
                           reversed boolean DEFAULT false, raw boolean DEFAULT false,
                           filter text DEFAULT NULL, max_rows bigint DEFAULT NULL)
    RETURNS SETOF hbase.cell
    AS 'MODULE_PATHNAME', 'hb_sql_scan' LANGUAGE C;
COMMENT ON FUNCTION hbase.scan IS 'reads the cells of a range of rows';

CREATE FUNCTION hbase.increment(tbl regclass, rowkey bytea, col text,
                                amount bigint DEFAULT 1) RETURNS bigint
    AS 'MODULE_PATHNAME', 'hb_sql_increment' LANGUAGE C;
COMMENT ON FUNCTION hbase.increment IS 'adds to a counter, and returns its new value';

CREATE FUNCTION hbase.append(tbl regclass, rowkey bytea, col text, value bytea) RETURNS bytea
    AS 'MODULE_PATHNAME', 'hb_sql_append' LANGUAGE C;
COMMENT ON FUNCTION hbase.append IS 'adds bytes to the end of a cell, and returns its new value';

CREATE FUNCTION hbase.check_and_put(tbl regclass, rowkey bytea, check_col text, expected bytea,
                                    col text, value bytea) RETURNS boolean
    AS 'MODULE_PATHNAME', 'hb_sql_check_and_put' LANGUAGE C;
COMMENT ON FUNCTION hbase.check_and_put IS 'puts a cell if a cell of the row has the expected value';

CREATE FUNCTION hbase.check_and_delete(tbl regclass, rowkey bytea, check_col text, expected bytea,
                                       col text DEFAULT NULL) RETURNS boolean
    AS 'MODULE_PATHNAME', 'hb_sql_check_and_delete' LANGUAGE C;
COMMENT ON FUNCTION hbase.check_and_delete IS 'deletes a row, a family or a cell if a cell of the row has the expected value';

CREATE FUNCTION hbase.history(tbl anyelement, VARIADIC parts "any")
    RETURNS TABLE (ts timestamptz, "row" anyelement)
    AS 'MODULE_PATHNAME', 'hb_sql_history' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION hbase.history IS 'a row as it stood after each retained write, newest first';

-- Any column but family, columns and ttl_column is the option of its name.
CREATE FUNCTION hbase.describe(tbl regclass)
    RETURNS TABLE (family text, columns text[], versions integer, min_versions integer,
                   ttl interval, ttl_column text, keep_deleted_cells text,
                   new_version_behavior boolean, compression text, data_block_encoding text,
                   blocksize integer, bloomfilter text, blockcache boolean, in_memory boolean,
                   cache_data_on_write boolean, cache_index_on_write boolean,
                   cache_blooms_on_write boolean, evict_blocks_on_close boolean,
                   prefetch_blocks_on_open boolean, is_mob boolean, mob_threshold integer,
                   mob_compact_partition_policy text)
    AS 'MODULE_PATHNAME', 'hb_sql_describe' LANGUAGE C STRICT STABLE ROWS 2;
COMMENT ON FUNCTION hbase.describe IS 'lists a table''s families with the attributes in effect';

-- The shell

CREATE FUNCTION hbase.shell(commands text) RETURNS SETOF text
    AS 'MODULE_PATHNAME', 'hb_sql_shell' LANGUAGE C STRICT ROWS 100;
COMMENT ON FUNCTION hbase.shell IS 'runs commands of the HBase shell, and returns the lines that they print';

-- Maintenance

CREATE FUNCTION hbase.flush(tbl regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'hb_sql_flush' LANGUAGE C STRICT;
COMMENT ON FUNCTION hbase.flush IS 'writes a table''s memstores to store files';

CREATE FUNCTION hbase.compact(tbl regclass, family text DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'hb_sql_compact' LANGUAGE C;
COMMENT ON FUNCTION hbase.compact IS 'merges some of the store files of each region';

CREATE FUNCTION hbase.major_compact(tbl regclass, family text DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'hb_sql_major_compact' LANGUAGE C;
COMMENT ON FUNCTION hbase.major_compact IS 'merges all store files of each region, dropping dead data';

CREATE FUNCTION hbase.split(tbl regclass, rowkey bytea DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'hb_sql_split' LANGUAGE C;
COMMENT ON FUNCTION hbase.split IS 'starts a region at a row key, or splits each region in the middle';

CREATE FUNCTION hbase.merge_regions(tbl regclass, rowkey bytea) RETURNS void
    AS 'MODULE_PATHNAME', 'hb_sql_merge_regions' LANGUAGE C STRICT;
COMMENT ON FUNCTION hbase.merge_regions IS 'joins the region that holds a row key to the one before it';

CREATE FUNCTION hbase.regions(tbl regclass)
    RETURNS TABLE (region_id bigint, start_key bytea, end_key bytea,
                   store_files integer, store_bytes bigint, memstore_bytes bigint,
                   reads bigint, writes bigint,
                   start_key_text text, end_key_text text)
    AS 'MODULE_PATHNAME', 'hb_sql_regions' LANGUAGE C STRICT ROWS 10;
COMMENT ON FUNCTION hbase.regions IS 'lists a table''s regions in key order';

-- The block cache

CREATE FUNCTION hbase.block_cache()
    RETURNS TABLE (priority text, share_bytes bigint, bytes bigint, blocks bigint,
                   hits bigint, loads bigint, evictions bigint)
    AS 'MODULE_PATHNAME', 'hb_sql_block_cache' LANGUAGE C ROWS 3;
COMMENT ON FUNCTION hbase.block_cache IS 'the rows of hbase.stat_block_cache';

CREATE VIEW hbase.stat_block_cache AS SELECT * FROM hbase.block_cache();
COMMENT ON VIEW hbase.stat_block_cache IS 'the contents and use of the block cache, by priority';
GRANT SELECT ON hbase.stat_block_cache TO PUBLIC;

-- Monitoring

CREATE FUNCTION hbase.store_files(tbl regclass)
    RETURNS TABLE (tree bigint, region_id bigint, run_id bigint, family text,
                   is_mob boolean, bytes bigint, entries bigint, markers bigint,
                   blocks bigint, first_key bytea, last_key bytea,
                   created timestamptz, frozen boolean)
    AS 'MODULE_PATHNAME', 'hb_sql_store_files' LANGUAGE C STRICT ROWS 50;
COMMENT ON FUNCTION hbase.store_files IS 'lists each region''s store files, oldest first';

CREATE FUNCTION hbase.verify(tbl regclass)
    RETURNS TABLE (tree bigint, region_id bigint, run_id bigint, problem text)
    AS 'MODULE_PATHNAME', 'hb_sql_verify' LANGUAGE C STRICT ROWS 1;
COMMENT ON FUNCTION hbase.verify IS 'reads all of a table''s storage, and lists what is wrong with it';

CREATE FUNCTION hbase.table_stats()
    RETURNS TABLE (relid regclass, rows bigint, regions integer, store_files integer,
                   store_bytes bigint, memstore_bytes bigint, total_bytes bigint,
                   pending_flushes integer, overlapping_files integer,
                   loads bigint, loaded_bytes bigint, flushes bigint, flushed_bytes bigint,
                   compactions bigint, compacted_bytes bigint,
                   stalls bigint, stall_time double precision, oldest_xid xid,
                   last_error_time timestamptz, last_error text)
    AS 'MODULE_PATHNAME', 'hb_sql_table_stats' LANGUAGE C ROWS 20;
COMMENT ON FUNCTION hbase.table_stats IS 'the rows of the view stat_tables';

CREATE VIEW hbase.stat_tables AS
    SELECT n.nspname AS schemaname, c.relname, s.*
    FROM hbase.table_stats() s
         JOIN pg_catalog.pg_class c ON c.oid = s.relid
         JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace;
COMMENT ON VIEW hbase.stat_tables IS 'size, backlog and maintenance of each table';

CREATE FUNCTION hbase.progress()
    RETURNS TABLE (pid integer, datid oid, relid regclass, command text, phase text,
                   started timestamptz, regions_done integer, regions_total integer,
                   bytes_read bigint, bytes_total bigint, bytes_written bigint)
    AS 'MODULE_PATHNAME', 'hb_sql_progress' LANGUAGE C ROWS 5;
COMMENT ON FUNCTION hbase.progress IS 'the rows of the view stat_progress';

CREATE VIEW hbase.stat_progress AS
    SELECT d.datname, p.*
    FROM hbase.progress() p LEFT JOIN pg_catalog.pg_database d ON d.oid = p.datid;
COMMENT ON VIEW hbase.stat_progress IS 'the loads, flushes and compactions that are running';

GRANT SELECT ON hbase.stat_tables, hbase.stat_progress TO PUBLIC;

-- Sharding

CREATE FUNCTION hbase.refuse_misplaced_rows() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot insert into shard "%s" directly', TG_TABLE_NAME),
            DETAIL = 'postgres_fdw would not check that the rows belong there.',
            HINT = 'Insert into the partitioned table.';
    END IF;
    RAISE feature_not_supported USING
        MESSAGE = format('cannot update the partition key of sharded table "%s"', TG_TABLE_NAME),
        DETAIL = 'postgres_fdw would leave the rows on the wrong shard.',
        HINT = 'Delete the rows and insert them again.';
END $$;
COMMENT ON FUNCTION hbase.refuse_misplaced_rows IS 'the trigger that attach_shards puts on its tables';

CREATE FUNCTION hbase.attach_shards(tbl regclass, servers text[], splits text[] DEFAULT '{}',
                                    remote_schema text DEFAULT NULL, remote_table text DEFAULT NULL)
    RETURNS SETOF regclass LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    total integer := cardinality(servers);
    parent record;
    server text;
    shard text;
    bounds text[];
    key_columns text;
    guard text := 'CREATE TRIGGER hbase_shard_guard BEFORE %s UPDATE OF %s ON %s
                   EXECUTE FUNCTION hbase.refuse_misplaced_rows()';
BEGIN
    SELECT nspname, relname, partstrat, partnatts INTO parent
    FROM pg_partitioned_table JOIN pg_class c ON c.oid = partrelid
         JOIN pg_namespace n ON n.oid = relnamespace
    WHERE partrelid = tbl AND partstrat IN ('r', 'h') AND NOT relispartition
      AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = tbl);
    IF NOT FOUND THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot attach shards to %s', tbl),
            HINT = 'It must be partitioned by range or by hash, have no partitions, and not be one.';
    END IF;
    servers := ARRAY(SELECT unnest(servers));
    splits := ARRAY(SELECT unnest(splits));
    IF coalesce(total, 0) = 0 OR total <> (SELECT count(DISTINCT s) FROM unnest(servers) s) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'servers must be one or more different names';
    END IF;
    IF cardinality(splits) <> (CASE parent.partstrat WHEN 'r' THEN total - 1 ELSE 0 END) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'wrong number of splits',
            HINT = 'Ranges need one fewer than there are servers, and hashing needs none.';
    END IF;

    -- A split is a value of the first column, before all values of the others.
    bounds := ARRAY(SELECT b || repeat(CASE b WHEN 'MAXVALUE' THEN ', MAXVALUE' ELSE ', MINVALUE' END,
                                       parent.partnatts - 1)
                    FROM unnest('MINVALUE'::text || ARRAY(SELECT quote_nullable(s) FROM unnest(splits) s)
                                || 'MAXVALUE'::text) b);

    -- Each column that the partition key reads is an internal dependency of the table.
    SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) INTO key_columns
    FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (objid, objsubid)
    WHERE classid = 'pg_class'::regclass AND objid = tbl AND deptype = 'i';
    EXECUTE format(guard, '', key_columns, tbl);

    FOR i IN 1 .. total LOOP
        server := servers[i];
        IF NOT EXISTS (SELECT FROM pg_foreign_server JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw
                       WHERE srvname = server AND fdwname = 'postgres_fdw') THEN
            RAISE undefined_object USING
                MESSAGE = format('there is no postgres_fdw server "%s"', server),
                HINT = 'Use CREATE SERVER and CREATE USER MAPPING first.';
        END IF;
        shard := format('%I.%I', parent.nspname, parent.relname || '_shard' || i);
        EXECUTE format('CREATE FOREIGN TABLE %s PARTITION OF %s FOR VALUES %s SERVER %I OPTIONS
                        (schema_name %L, table_name %L, batch_size ''1000'', async_capable ''true'')',
                       shard, tbl,
                       CASE parent.partstrat
                           WHEN 'r' THEN format('FROM (%s) TO (%s)', bounds[i], bounds[i + 1])
                           ELSE format('WITH (MODULUS %s, REMAINDER %s)', total, i - 1)
                       END,
                       server, coalesce(remote_schema, parent.nspname),
                       coalesce(remote_table, parent.relname));
        EXECUTE format(guard, 'INSERT OR', key_columns, shard);
        RETURN NEXT shard::regclass;
    END LOOP;
END $$;
COMMENT ON FUNCTION hbase.attach_shards IS 'gives a partitioned table one partition on each postgres_fdw server';
