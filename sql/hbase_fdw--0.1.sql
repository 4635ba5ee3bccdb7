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
