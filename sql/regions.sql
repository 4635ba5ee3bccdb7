-- numregions, splits_file, hbase.split and hbase.merge_regions.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA regions_test;
SET search_path = regions_test;

CREATE FUNCTION create_with(type text, options text, rowkey text DEFAULT 'k') RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    DROP FOREIGN TABLE IF EXISTS t;
    EXECUTE format('CREATE FOREIGN TABLE t (k %s, v int) SERVER hbase OPTIONS (rowkey %L, %s)',
                   type, rowkey, options);
END $$;
CREATE FUNCTION starts() RETURNS text LANGUAGE sql
    AS $$SELECT string_agg(start_key_text, ' ') FROM hbase.regions('t'::text::regclass)$$;
CREATE FUNCTION try(type text, options text, rowkey text DEFAULT 'k') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    context text;
BEGIN
    PERFORM create_with(type, options, rowkey);
    RETURN starts();
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
    RETURN concat_ws(': ', SQLSTATE, SQLERRM, substring(context FROM '^line \d+'));
END $$;
\pset tuples_only on
\pset format unaligned

-- The keys that HBase's RegionSplitter gives
\set vectors `cat test/data/splits.json`
CREATE FUNCTION split_keys(algorithm text, n text) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    PERFORM create_with('bytea', format('numregions %L, splitalgo %L', n, algorithm));
    RETURN (SELECT jsonb_agg(hbase.show(start_key)) FROM hbase.regions('t'::text::regclass)
            WHERE start_key IS NOT NULL);
END $$;
SELECT a.key, count(*), bool_and(split_keys(a.key, n.key) = n.value)
    FROM jsonb_each(:'vectors') a, jsonb_each(a.value) n GROUP BY 1 ORDER BY 1;

-- numregions alone goes by the key's type
SELECT type, try(type, $$numregions '4'$$)
    FROM unnest('{text, varchar(20), char(8), bytea, int2, int4, int8, uuid, timestamptz, numeric}'::text[]) type;
SELECT try('text', $$numregions '3', splitalgo 'decimalstringsplit'$$, 'k desc');
SELECT try('text', $$numregions '3'$$, 'k, v');
SELECT try('int', options) FROM (VALUES
    ($$numregions '1'$$), ($$numregions '10001'$$), ($$numregions 'many'$$),
    ($$numregions '2', splitalgo 'Random'$$), ($$numregions '2', splitalgo 'HexStringSplit'$$),
    ($$splitalgo 'UniformSplit'$$), ($$numregions '2', splits '{1}'$$)) o(options);
SELECT create_with('text', $$numregions '16'$$);
INSERT INTO t SELECT md5(i::text), i FROM generate_series(1, 1600) i;
SELECT count(*), min(writes) > 70, max(writes) < 130 FROM hbase.regions('t');
ALTER FOREIGN TABLE t OPTIONS (SET numregions '2');
TRUNCATE t;
ALTER FOREIGN TABLE t OPTIONS (SET numregions '2');
SELECT starts();

-- A splits file, however it was saved
CREATE FUNCTION save(contents bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    object oid := lo_from_bytea(0, contents);
BEGIN
    PERFORM lo_export(object, 'regress_splits.txt'), lo_unlink(object);
    RETURN 'splits_file ''regress_splits.txt''';
END $$;
SELECT try('int', save(contents)) FROM (VALUES
    ('10\01220\01230\012'::bytea), ('10\015\01220\015\01230'), ('10\01520\01530\015'),
    ('\357\273\27710\01220\01230'), ('\01230\012\012  10 \012\011\01220\012\012')) f(contents);
SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = 't'::regclass;
SELECT try('text', save('NULL\012a, "b"\012\\x20c\012{\012'));
SELECT try('bytea', save('row\012\\xFF\\x00\012'));
SELECT try('date', save('2026-07-01\0122026-01-01'));
SELECT try('int', save(contents)) FROM (VALUES
    ('10\015\012\015\012ten'::bytea), ('10\01220\012010'), ('\377\3761\0000\000'), ('\012\012')) f(contents);
SELECT try('text', save('a\012\\xFF'));
SELECT try('int', save(convert_to(string_agg(i::text, E'\n'), 'UTF8'))) FROM generate_series(1, 10000) i;
SELECT left(try('int', $$splits_file 'regress_none.txt'$$), 5);

-- It is read once
SELECT create_with('int', save('1\0122'));
SELECT save('5');
TRUNCATE t;
SELECT starts();
ALTER FOREIGN TABLE t OPTIONS (ADD splits_file 'regress_splits.txt');
ALTER FOREIGN TABLE t OPTIONS (DROP splits, ADD splits_file 'regress_splits.txt');
SELECT starts(), ftoptions FROM pg_foreign_table WHERE ftrelid = 't'::regclass;

CREATE ROLE regress_splitter;
GRANT ALL ON SCHEMA regions_test TO regress_splitter;
GRANT USAGE ON FOREIGN SERVER hbase TO regress_splitter;
SET ROLE regress_splitter;
SELECT hbase.split('t');
SELECT hbase.split('t', 'x');
SELECT hbase.merge_regions('t', 'x');
CREATE FOREIGN TABLE mine (k int) SERVER hbase OPTIONS (rowkey 'k', splits_file 'regress_splits.txt');
RESET ROLE;
GRANT pg_read_server_files TO regress_splitter;
SET ROLE regress_splitter;
CREATE FOREIGN TABLE mine (k int) SERVER hbase OPTIONS (rowkey 'k', splits_file 'regress_splits.txt');
RESET ROLE;

-- Splitting and merging
SELECT create_with('int', $$auto_maintenance 'false'$$);
CREATE TABLE twin (k int PRIMARY KEY, v int);
CREATE PROCEDURE on_both(command text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(command, 't');
    EXECUTE format(command, 'twin');
END $$;
CREATE FUNCTION faults() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT count(*) FROM ((TABLE t EXCEPT ALL TABLE twin) UNION ALL (TABLE twin EXCEPT ALL TABLE t)) d) +
           (SELECT count(*) FROM hbase.verify('t'::text::regclass));
END $$;
SELECT hbase.split('t'), starts();
SELECT hbase.merge_regions('t', '');
CALL on_both('INSERT INTO %I SELECT i, i FROM generate_series(1, 100) i');
SELECT hbase.split('t'), starts();
SELECT hbase.split('t'), starts();
SELECT hbase.split('t', hbase.rowkey('t', 90)), hbase.split(tbl => 't', rowkey => hbase.rowkey('t', 90)), starts();
SELECT count(*), count(DISTINCT run_id), faults() FROM hbase.store_files('t');
SELECT hbase.merge_regions('t', hbase.rowkey('t', 90)), starts();
SELECT hbase.merge_regions('t', hbase.rowkey('t', 60)), starts();
SELECT hbase.merge_regions('t', hbase.rowkey('t', 1)), starts(), faults();
SELECT hbase.split('t', '');
SELECT hbase.split(NULL) IS NULL, hbase.merge_regions('t', NULL) IS NULL;

-- Rows that one side has compacted away must not come back with the shared file
CALL on_both('DELETE FROM %I WHERE k >= 80');
SELECT hbase.flush('t'), hbase.compact('t');
SELECT count(*), count(DISTINCT run_id), bool_or(last_key > hbase.rowkey('t', 79)) FROM hbase.store_files('t');
SELECT hbase.merge_regions('t', hbase.rowkey('t', 80)), starts(), faults();
SELECT bool_or(last_key > hbase.rowkey('t', 79)) FROM hbase.store_files('t');

-- Any mixture of them changes no answer
SELECT setseed(0.5);
DO $$
DECLARE
    k int;
BEGIN
    FOR i IN 1..600 LOOP
        k := random() * 300;
        CASE floor(random() * 9)
            WHEN 0 THEN CALL on_both(format('DELETE FROM %%I WHERE k BETWEEN %s AND %1$s + 20', k));
            WHEN 1 THEN CALL on_both(format('UPDATE %%I SET v = %s WHERE mod(k, 7) = mod(%1$s, 7)', k));
            WHEN 2 THEN CALL on_both(format(
                'INSERT INTO %%I SELECT i, 0 FROM generate_series(%s, 300, 9) i ON CONFLICT DO NOTHING', k));
            WHEN 3 THEN PERFORM hbase.split('t', hbase.rowkey('t', k));
            WHEN 4 THEN PERFORM hbase.merge_regions('t', hbase.rowkey('t', k)) WHERE starts() IS NOT NULL;
            WHEN 5 THEN PERFORM hbase.compact('t');
            ELSE PERFORM hbase.flush('t');
        END CASE;
        COMMIT;
        ASSERT i % 5 > 0 OR faults() = 0, i;
    END LOOP;
END $$;

-- A key that could not be shown is refused
SELECT create_with('numeric', $$versions '1'$$);
SELECT hbase.split('t', '\xfefe00');
SELECT create_with('timestamptz', $$versions '1'$$);
SELECT hbase.split('t', '\x0000000000000001');

-- Regions split by themselves, and rows in key order are written about once
SELECT create_with('int', $$max_filesize '256kB', memstore_flushsize '1MB', blocking_store_files '2'$$);
DO $$
BEGIN
    FOR i IN 0..299 LOOP
        INSERT INTO t SELECT k, hashint4(k) FROM generate_series(i * 500, i * 500 + 499) k;
        COMMIT;
    END LOOP;
END $$;
SELECT count(*) > 2, max(store_bytes) < 300000 FROM hbase.regions('t');
SELECT flushes > 8, compactions, overlapping_files FROM hbase.stat_tables WHERE relid = 't'::regclass;

-- In random order they are merged
SELECT create_with('int', $$max_filesize '256kB', memstore_flushsize '256kB'$$);
DO $$
BEGIN
    FOR i IN 0..199 LOOP
        INSERT INTO t SELECT k::bigint * 7919 % 100003, hashint4(k) FROM generate_series(i * 500, i * 500 + 499) k;
        COMMIT;
    END LOOP;
END $$;
SELECT count(*) > 2, max(store_bytes) < 300000, max(store_files) < 6 FROM hbase.regions('t');
SELECT count(*), (SELECT count(*) FROM hbase.verify('t')) FROM t;

DROP SCHEMA regions_test CASCADE;
DROP OWNED BY regress_splitter;
DROP ROLE regress_splitter;
