-- Rows that are still in a memstore, which a scan takes in stretches.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
RESET client_min_messages;

CREATE FOREIGN TABLE fresh (a text COLLATE "C", b int, flag boolean, n bigint, s text, small smallint, d numeric)
  SERVER hbase OPTIONS (rowkey 'a, b', auto_maintenance 'false');
CREATE TABLE fresh_twin (LIKE fresh);
CREATE VIEW fresh_source AS
  SELECT 'key ' || i / 150 AS a, i AS b, i % 2 = 0 AS flag, -1000003::bigint * i AS n,
         CASE WHEN i % 97 = 0 THEN repeat('long', 3000) WHEN i % 41 > 0 THEN repeat('x', i % 140) END AS s,
         (-i)::smallint AS small, i * 0.25 AS d
  FROM generate_series(0, 599) i;

CREATE PROCEDURE on_both(statement text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format(statement, 'fresh');
  EXECUTE format(statement, 'fresh_twin');
END $$;

-- PL/pgSQL gets its rows as heap tuples, whose sizes have to agree too.
CREATE FUNCTION looped(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  r record;
  result text[] := '{}';
BEGIN
  FOR r IN EXECUTE query LOOP
    result := result || (r::text || CASE WHEN length(r::text) < 1000 THEN pg_column_size(r) ELSE 0 END);
  END LOOP;
  RETURN result;
END $$;

CREATE VIEW verdict AS
  SELECT count(*) AS queries, sum(cardinality(ours)) AS rows, count(*) FILTER (WHERE ours <> twin) AS wrong
  FROM unnest(ARRAY['*', 'a, b, flag, n, s, small', 'flag, s, n, a, small, b']) list,
       unnest(ARRAY['true', $$a = 'key 1'$$, $$a = 'key 2' AND b BETWEEN 310 AND 400$$]) condition,
       unnest(ARRAY['a, b', 'a DESC, b DESC', 'a, b LIMIT 70']) ordering,
       format('SELECT %s FROM %%s WHERE %s ORDER BY %s', list, condition, ordering) query,
       looped(format(query, 'fresh')) ours, looped(format(query, 'fresh_twin')) twin;

-- A store file with a few of the keys, and the others around them
CALL on_both('INSERT INTO %s SELECT * FROM fresh_source WHERE b %% 100 = 50');
DO $$ BEGIN PERFORM hbase.flush('fresh'); END $$;
CALL on_both('INSERT INTO %s SELECT * FROM fresh_source WHERE b %% 100 <> 50 AND b %% 30 > 1');
TABLE verdict;

-- Among them, rows of other transactions, of which one was rolled back
CALL on_both('INSERT INTO %s SELECT * FROM fresh_source WHERE b %% 30 = 0 AND b %% 100 <> 50');
BEGIN;
CALL on_both('INSERT INTO %s SELECT * FROM fresh_source WHERE b %% 30 = 1');
TABLE verdict;
ROLLBACK;
TABLE verdict;

-- A cursor does not see what its own transaction adds later
BEGIN;
CALL on_both('INSERT INTO %s (a, b) VALUES (''late'', 1), (''late'', 3)');
DECLARE early CURSOR FOR SELECT a, b FROM fresh WHERE a = 'late';
CALL on_both('INSERT INTO %s (a, b) VALUES (''late'', 2), (''late'', 4)');
SELECT count(*) FROM fresh WHERE a = 'late';
FETCH ALL early;
COMMIT;

-- Changes, and a column that the older records lack
CALL on_both('UPDATE %s SET n = NULL, s = ''changed'' WHERE b %% 17 = 0');
CALL on_both('DELETE FROM %s WHERE b %% 23 = 0');
CALL on_both('ALTER TABLE %s ADD COLUMN extra int');
CALL on_both('INSERT INTO %s SELECT *, b FROM fresh_source WHERE b %% 30 = 1');
TABLE verdict;

-- The tuples can be stored as they are
CREATE TABLE fresh_copy AS SELECT a, b, flag, n, s, small FROM fresh;
(TABLE fresh_copy EXCEPT ALL SELECT a, b, flag, n, s, small FROM fresh_twin)
UNION ALL
(SELECT a, b, flag, n, s, small FROM fresh_twin EXCEPT ALL TABLE fresh_copy);

DROP VIEW verdict, fresh_source;
DROP ROUTINE on_both, looped;
DROP TABLE fresh_twin, fresh_copy;
DROP FOREIGN TABLE fresh;
