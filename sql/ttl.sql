-- Expiry, and changing the rules of retention.
\set ECHO none
\i test/cell_helpers.sql
\set ECHO all

CREATE FUNCTION pg_temp.ago(days int) RETURNS timestamptz RETURN now() - days * interval '1 day';
CREATE FUNCTION pg_temp.define(columns text, options text) RETURNS text RETURN pg_temp.try(format(
    'CREATE FOREIGN TABLE d (%s) SERVER hbase OPTIONS (%s); DROP FOREIGN TABLE d', columns, options));

SELECT o, pg_temp.define('rowkey date, v int', o) FROM unnest(ARRAY[
    $$ttl '90 minutes'$$, $$ttl 'FOREVER'$$, $$ttl '1d 12h'$$, $$ttl '30'$$, $$ttl '1 day 30'$$, $$ttl '0 s'$$,
    $$ttl '-1 day'$$, $$ttl '2000 years'$$, $$ttl 'infinity'$$, $$min_versions '2'$$, $$versions '2', min_versions '2', "cf.versions" '1'$$,
    $$keep_deleted_cells 'maybe'$$, $$major_compaction_period '0'$$, $$major_compaction_period '7'$$,
    $$ttl_column 'rowkey'$$, $$ttl_column 'v', ttl '1 day'$$, $$ttl_column 'nope', ttl '1 day'$$,
    $$ttl_column 'rowkey', ttl '1 day', "cf.ttl" '2 days'$$]) o;

-- Constraints that expiry could break are refused.
CREATE DOMAIN required AS int NOT NULL;
CREATE DOMAIN small AS int CHECK (VALUE < 10);
SELECT c, pg_temp.define('rowkey int, ' || c, $$ttl '1 day', "keep.ttl" 'forever'$$) FROM (
    SELECT $$k int OPTIONS (family 'keep') NOT NULL, $$ || c FROM unnest(ARRAY[
    'v int NOT NULL', 'v int CHECK (v BETWEEN 1 AND k OR v IN (20, 30))', 'v int CHECK (v IS NULL OR v > 0)',
    'v int CHECK (NOT v IS NULL)', 'v int CHECK (coalesce(v, k) > 0)', 'v required', 'v small',
    'v int GENERATED ALWAYS AS (k) STORED', $$v int, g int OPTIONS (family 'keep') GENERATED ALWAYS AS (v) STORED$$,
    $$v jsonb OPTIONS (qualifier '*') CHECK (v ? 'x')$$]) c) s (c);
SELECT pg_temp.define('rowkey date, v int NOT NULL', o)
FROM unnest(ARRAY[$$ttl '1 day', min_versions '1'$$, $$ttl '1 day', ttl_column 'rowkey'$$]) o;
CREATE TABLE parent (rowkey int, v int) PARTITION BY LIST (v);
SELECT pg_temp.try($$CREATE FOREIGN TABLE part PARTITION OF parent FOR VALUES IN (1) SERVER hbase OPTIONS (ttl '1 day')$$);
DROP TABLE parent;

-- An expired cell stays gone, whatever else is written to its row.
CREATE FOREIGN TABLE e (rowkey text COLLATE "C", v small, note text) SERVER hbase
    OPTIONS (ttl '10 days', auto_maintenance 'false');
SELECT hbase.put('e', 'old', 'cf:v', hbase.to_bytes(9), pg_temp.ago(11)),
       hbase.put('e', 'gone', 'cf:v', hbase.to_bytes(8), pg_temp.ago(12)),
       hbase.put('e', 'live', 'cf:v', hbase.to_bytes(3), pg_temp.ago(5));
SELECT hbase.put('e', 'old', 'cf:note', 'x');
SELECT *, (SELECT max(v) FROM e), (SELECT count(*) FROM e) FROM e;
SELECT hbase.flush('e');
SELECT *, (SELECT max(v) FROM e), (SELECT count(*) FROM e) FROM e;
SELECT pg_temp.try(s) FROM unnest(ARRAY[
    'ALTER FOREIGN TABLE e ADD c int NOT NULL DEFAULT 1', 'ALTER FOREIGN TABLE e ALTER v TYPE int8',
    $$ALTER FOREIGN TABLE e ADD CHECK (num_nonnulls(v, note) > 0)$$,
    'ALTER DOMAIN small ADD CHECK (coalesce(VALUE, 1) > 0)']) s;

-- A shorter ttl says what it hides, and can be rolled back.
SET client_min_messages = notice;
BEGIN;
ALTER FOREIGN TABLE e OPTIONS (SET ttl '2 days');
SELECT hbase.major_compact('e');
SELECT * FROM e;
ROLLBACK;
SET client_min_messages = warning;

-- A longer one brings nothing back.
SELECT hbase.put('e', 'late', 'cf:v', hbase.to_bytes(7), pg_temp.ago(20));
ALTER FOREIGN TABLE e OPTIONS (SET ttl 'forever');
SELECT * FROM e;
DROP FOREIGN TABLE e;

-- Nor does any other loosening, even of what this very transaction wrote.
CREATE FUNCTION pg_temp.loosen(options text, action text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    listing text := $q$SELECT string_agg(hbase.show(rowkey) || right(col, 2) || '=' || hbase.show(value), ', '
                                         ORDER BY rowkey, right(col, 1), ts DESC)
                       FROM hbase.scan('l', versions => 9, max_ts => pg_temp.ago(2))$q$;
    before text;
    after text;
BEGIN
    EXECUTE format($q$CREATE FOREIGN TABLE l (rowkey text, v text, w jsonb OPTIONS (qualifier '*'),
                      o text OPTIONS (family 'o')) SERVER hbase OPTIONS ("o.versions" '9', %s)$q$, options);
    PERFORM hbase.put('l', k::bytea, c, d::text::bytea, pg_temp.ago(d))
    FROM unnest('{a,b}'::text[]) k, unnest('{cf:v,cf:x}'::text[]) c, unnest('{30,20,5}'::int[]) d;
    PERFORM hbase.delete('l', 'b', ts => pg_temp.ago(1)), hbase.put('l', 'b', 'cf:v', 'after', pg_temp.ago(4));
    EXECUTE listing INTO before;
    EXECUTE 'ALTER FOREIGN TABLE l ' || action;
    EXECUTE listing INTO after;
    DROP FOREIGN TABLE l;
    RETURN CASE WHEN before = after THEN 'still ' || after ELSE concat(before, ' became ', after) END;
END $$;
SELECT pg_temp.loosen(o, a) FROM (VALUES
    ($$versions '2'$$, $$OPTIONS (SET versions '3')$$),
    ($$versions '3', ttl '10 days'$$, $$OPTIONS (DROP ttl)$$),
    ($$versions '3', ttl '10 days'$$, $$OPTIONS (min_versions '3')$$),
    ($$versions '3'$$, $$OPTIONS (keep_deleted_cells 'true')$$),
    ($$versions '1'$$, $$OPTIONS (new_version_behavior 'false')$$),
    ($$new_version_behavior 'false'$$, $$OPTIONS (DROP new_version_behavior)$$),
    ($$versions '1'$$, $$ALTER v OPTIONS (family 'o')$$)) t (o, a);

-- A cell's own ttl counts from its timestamp.  Counters keep it.
CREATE FOREIGN TABLE o (rowkey text COLLATE "C", v text, n int8, w jsonb OPTIONS (qualifier '*'))
    SERVER hbase OPTIONS (versions '2');
SELECT hbase.put('o', 'a', c, 'older', pg_temp.ago(9)), hbase.put('o', 'a', c, 'expired', pg_temp.ago(5), '1 day'),
       hbase.put('o', 'b', c, 'expired', pg_temp.ago(5), '1 day'), hbase.put('o', 'c', c, 'live', pg_temp.ago(5), '6 days')
FROM unnest('{cf:v,cf:x}'::text[]) c;
SELECT * FROM o;
SELECT hbase.major_compact('o');
SELECT *, (SELECT count(*) FROM o), (SELECT min(v COLLATE "C") FROM o) FROM o;
SELECT pg_temp.try('ALTER FOREIGN TABLE o ALTER v SET NOT NULL');
SELECT hbase.put('o', 'c', 'cf:v', 'lasting'), hbase.delete('o', 'c', 'cf:v', pg_temp.ago(1));
ALTER FOREIGN TABLE o ALTER v SET NOT NULL;
SELECT pg_temp.try($$SELECT hbase.put('o', 'c', 'cf:v', 'x', ttl => '1 day')$$);
BEGIN;
SELECT hbase.put('o', 'c', 'cf:n', hbase.to_bytes(1::int8), now() + '1 hour', '1 ms'), hbase.increment('o', 'c', 'cf:n');
SELECT hbase.delete('o', 'c', 'cf:n', now() + '1 hour');
COMMIT;
SELECT n FROM o WHERE rowkey = 'c';
SELECT pg_temp.try('ALTER FOREIGN TABLE o ADD CHECK (n > 0)');
DROP FOREIGN TABLE o;

-- A version stays evicted after one that crowded it out has expired.
CREATE FOREIGN TABLE o (rowkey text COLLATE "C", v text)
    SERVER hbase OPTIONS (versions '2', auto_maintenance 'false');
SELECT hbase.put('o', 'a', 'cf:v', 'first');
SELECT hbase.flush('o');
SELECT hbase.put('o', 'a', 'cf:v', 'brief', ttl => '300 ms');
SELECT hbase.flush('o');
SELECT hbase.put('o', 'a', 'cf:v', 'still in the log');
SELECT pg_sleep(0.3);
SELECT count(*) AS versions FROM hbase.get('o', 'a', versions => 2) \gset
SELECT hbase.compact('o');
SELECT count(*) = :versions AS unchanged FROM hbase.get('o', 'a', versions => 2);
DROP FOREIGN TABLE o;

-- Whole rows expire by the time in their key, whenever they were written.
CREATE FOREIGN TABLE r (phone text COLLATE "C", started timestamptz, v int NOT NULL, w jsonb OPTIONS (qualifier '*'))
    SERVER hbase OPTIONS (rowkey 'phone, started desc', ttl '10 days 1 hour', ttl_column 'started');
INSERT INTO r SELECT p, pg_temp.ago(d), d, '{"x": 1}' FROM generate_series(1, 50) p, generate_series(1, 40) d;
INSERT INTO r VALUES ('1', 'infinity', 0), ('1', '-infinity', 99);
SELECT count(*), max(v), (SELECT count(*) FROM hbase.scan('r')) FROM r;
SELECT hbase.flush('r');
SELECT count(*), max(v), (SELECT count(*) FROM hbase.scan('r')) FROM r;
ALTER FOREIGN TABLE r RENAME started TO "Began";
SELECT ttl, ttl_column FROM hbase.describe('r');
SET client_min_messages = notice;
ALTER FOREIGN TABLE r OPTIONS (SET ttl '4 days 1 hour');
ALTER FOREIGN TABLE r OPTIONS (SET ttl '1 year');
SET client_min_messages = warning;
SELECT count(*), max(v) FROM r;
DROP FOREIGN TABLE r;

CREATE FOREIGN TABLE r (rowkey date, v int) SERVER hbase OPTIONS (ttl '10 days', ttl_column 'rowkey');
INSERT INTO r SELECT current_date - d, d FROM unnest('{0,8,11,5000}'::int[]) d;
SELECT v FROM r;
DROP FOREIGN TABLE r;
DROP DOMAIN required, small;
