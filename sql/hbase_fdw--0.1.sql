\echo Use "CREATE EXTENSION hbase_fdw" to load this file. \quit

CREATE SCHEMA hbase;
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
CREATE SERVER hbase FOREIGN DATA WRAPPER hbase_fdw;

-- Backing relations

CREATE FUNCTION hbase.store_handler(internal) RETURNS table_am_handler
    AS 'MODULE_PATHNAME', 'hb_store_handler' LANGUAGE C STRICT;
COMMENT ON FUNCTION hbase.store_handler IS 'handler of the access method hbase_store';

CREATE ACCESS METHOD hbase_store TYPE TABLE HANDLER hbase.store_handler;
COMMENT ON ACCESS METHOD hbase_store IS 'holds the rows of an hbase_fdw table';
