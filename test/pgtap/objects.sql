-- What CREATE EXTENSION makes: the names that programs rely on, their comments
-- and their rights.
BEGIN;
SELECT plan(22);

SELECT has_extension('hbase_fdw');
SELECT has_schema('hbase');
SELECT schema_privs_are('hbase', 'pg_monitor', ARRAY['USAGE'],
                        'any role may use the schema, but not create in it');

SELECT results_eq(
    $$SELECT fdwname, fdwhandler::regproc, fdwvalidator::regproc
      FROM pg_foreign_server JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw
      WHERE srvname = 'hbase'$$,
    $$VALUES ('hbase_fdw'::name, 'hbase.fdw_handler'::regproc, 'hbase.fdw_validator'::regproc)$$,
    'the server hbase is ready to use');
SELECT server_privs_are('hbase', 'pg_monitor', '{}', 'creating tables takes a grant on the server');
SELECT is((SELECT amtype FROM pg_am WHERE amname = 'hbase_store'), 't',
          'hbase_store is a table access method');

SELECT has_function('hbase', 'flush', ARRAY['regclass']);
SELECT has_function('hbase', 'compact', ARRAY['regclass', 'text']);
SELECT has_function('hbase', 'major_compact', ARRAY['regclass', 'text']);
SELECT has_function('hbase', 'regions', ARRAY['regclass']);
SELECT volatility_is('hbase', f, 'volatile')
FROM unnest(ARRAY['flush', 'compact', 'major_compact', 'regions']::name[]) AS f;
SELECT is(proargnames, '{tbl,family}', proname || ' takes its arguments by name')
FROM pg_proc
WHERE pronamespace = 'hbase'::regnamespace AND proname IN ('compact', 'major_compact');
SELECT set_has(
    $$SELECT unnest(proargnames) FROM pg_proc WHERE oid = 'hbase.regions'::regproc$$,
    $$SELECT unnest('{region_id, start_key, end_key, store_files, store_bytes,
                      memstore_bytes, reads, writes}'::text[])$$,
    'regions has its documented columns');

CREATE TEMP VIEW members AS
SELECT d.classid, d.objid, o.type, o.schema, o.identity
FROM pg_depend d
     JOIN pg_extension e ON e.oid = d.refobjid AND d.refclassid = 'pg_extension'::regclass,
     pg_identify_object(d.classid, d.objid, 0) o
WHERE e.extname = 'hbase_fdw' AND d.deptype = 'e';

SELECT set_has('SELECT identity FROM members',
               $$VALUES ('hbase_fdw'), ('hbase_store'), ('hbase.flush(pg_catalog.regclass)')$$,
               'the objects belong to the extension');
SELECT is_empty($$SELECT identity FROM members WHERE schema <> 'hbase'$$,
                'nothing lands in another schema');
SELECT is_empty($$SELECT type, identity FROM members
                  WHERE type <> 'type' AND obj_description(objid, classid::regclass::name) IS NULL$$,
                'every object has a comment');
SELECT is_empty($$SELECT proname FROM pg_proc
                  WHERE pronamespace = 'hbase'::regnamespace AND prosecdef$$,
                'no function runs with its owner''s rights');
SELECT is_empty($$SELECT name FROM pg_settings
                  WHERE name LIKE 'hbase.%' AND coalesce(short_desc, '') = ''$$,
                'every setting has a description');

SELECT * FROM finish();
ROLLBACK;
