-- The main job: load call records, scan by prefix, MAX inside the regions.
BEGIN;
SELECT plan(21);

CREATE FOREIGN TABLE calls (
    phone   text COLLATE "C",
    started timestamptz,
    seconds int,
    note    text OPTIONS (family 'extra')
) SERVER hbase OPTIONS (rowkey 'phone, started desc', splits '{135,139,158}');

SELECT has_foreign_table('calls');
SELECT has_table('calls_store');
SELECT is((SELECT count(*) FROM hbase.regions('calls')), 4::bigint, 'three splits make four regions');
SELECT is((SELECT max(seconds) FROM calls), NULL, 'an empty table has no maximum');

CREATE TABLE twin AS
SELECT (ARRAY['130', '135', '139', '158'])[1 + i % 4] || lpad((i % 1000)::text, 8, '0') COLLATE "C" AS phone,
       timestamptz '2026-01-01 00:00+00' + i * interval '1 minute' AS started,
       i * 7919 % 100003 AS seconds,
       CASE WHEN i % 50 = 0 THEN 'note ' || i END AS note
FROM generate_series(1, 100000) AS i;
INSERT INTO calls TABLE twin;

-- The named property of the node that scans the table, after running the query.
CREATE FUNCTION explained(query text, property text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN jsonb_path_query_first(plan, format('strict $.**.%s', to_json(property))::jsonpath, silent => true);
END $$;

CREATE FUNCTION matches_twin(query text) RETURNS text LANGUAGE sql
RETURN results_eq(query, replace(query, 'FROM calls', 'FROM twin'), query);

SELECT bag_eq('TABLE calls', 'TABLE twin', 'every row comes back');
SELECT matches_twin(query) FROM unnest(ARRAY[
    $$SELECT * FROM calls WHERE phone LIKE '139000001%' ORDER BY phone, started$$,
    $$SELECT * FROM calls WHERE phone = '13900000002' ORDER BY started DESC LIMIT 10$$,
    $$SELECT max(seconds), min(seconds) FROM calls$$,
    $$SELECT max(seconds) FROM calls WHERE phone LIKE '139%'$$,
    $$SELECT max(seconds) FROM calls WHERE phone LIKE '177%'$$
]) AS query;

SELECT isnt(explained($$SELECT * FROM calls WHERE phone LIKE '139%'$$, 'Row Key Ranges'), NULL,
            'a prefix becomes a key range');
SELECT isnt(explained($$SELECT max(seconds) FROM calls WHERE phone LIKE '139%'$$, 'Pushed Aggregates'), NULL,
            'MAX is pushed down');

SELECT lives_ok($$SELECT hbase.flush('calls')$$, 'flush');
SELECT lives_ok($$SELECT hbase.major_compact('calls')$$, 'major compaction');
SELECT bag_eq('TABLE calls', 'TABLE twin', 'housekeeping changes no row');
SELECT cmp_ok(explained($$SELECT * FROM calls WHERE phone LIKE '139%'$$, 'Blocks Read')::int * 2, '<',
              explained($$SELECT * FROM calls$$, 'Blocks Read')::int,
              'a prefix reads only its share of the blocks');

SELECT throws_ok('INSERT INTO calls SELECT * FROM twin LIMIT 1', '23505', NULL, 'a duplicate key is refused');
SELECT throws_ok($$INSERT INTO calls (phone) VALUES ('139')$$, '23502', NULL, 'a null key part is refused');

TRUNCATE calls;
SELECT is_empty('TABLE calls', 'TRUNCATE empties the table');
DROP FOREIGN TABLE calls;
SELECT hasnt_relation('calls');
SELECT hasnt_relation('calls_store');

SELECT * FROM finish();
ROLLBACK;
