-- Seeded queries over seeded key designs must answer as they do on a heap table.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
DO $$ BEGIN PERFORM setseed(0.25); END $$;
CREATE FUNCTION twin.pick(anyarray) RETURNS anyelement LANGUAGE sql
    AS 'SELECT $1[1 + floor(random() * cardinality($1))]';

-- No two values of a type are equal, so that every answer has one spelling.
CREATE TABLE twin.types (type text, pool text[]);
INSERT INTO types VALUES
    ('int2', '{-32768,-1,0,1,2,255,256,32767}'),
    ('int8', '{-9223372036854775808,-256,0,1,2,3,65535,9223372036854775807}'),
    ('float8', '{-Infinity,-1.5,0,1e-300,2,3,Infinity,NaN}'),
    ('numeric', '{-1e20,-1,0,0.5,1,1.00000000000000000001,100,NaN}'),
    ('text COLLATE "C"', '{"",a,aa,ab,b,B,abcdefgh1,abcdefgh2}'),
    ('varchar COLLATE linguistic', '{"",a,aa,ab,b,B,abcdefgh1,abcdefgh2}'),
    ('char(4) COLLATE "C"', '{"",a,aa,ab,"a b",b,B,zzzz}'),
    ('bytea', '{\\x,\\x00,\\x0000,\\x0001,\\x01,\\xfe,\\xff,\\xffff}'),
    ('timestamptz', '{-infinity,1999-12-31,2000-01-01,2000-01-02,2026-01-01,2027-01-01,2028-01-01,infinity}'),
    ('inet', '{0.0.0.0/0,10.0.0.0/8,10.0.0.1/8,10.0.0.1,10.0.0.2,255.255.255.255,::/0,::1}');
CREATE TABLE twin.columns AS
SELECT tbl, col, chosen.*
FROM (SELECT 't' || i AS tbl, col FROM generate_series(1, 20) i, unnest('{a,b,c,v,w}'::text[]) col) x,
     LATERAL (SELECT * FROM types WHERE col IS NOT NULL AND tbl IS NOT NULL ORDER BY random() LIMIT 1) chosen;

CREATE FUNCTION twin.literal(t text, c text) RETURNS text LANGUAGE sql AS $$
    SELECT format(CASE WHEN random() < 0.2 THEN '(SELECT %L::%s)' ELSE '%L::%s' END,
                  CASE WHEN random() < 0.97 THEN pick(pool) END, split_part(type, ' ', 1))
    FROM columns WHERE (tbl, col) = (t, c)
$$;
CREATE FUNCTION twin.condition(t text, depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    c text = pick('{a,a,a,b,b,c,v,w}'::text[]);
    d text = pick('{b,b,c,v}'::text[]);
    op text = pick('{<,<=,>,>=}'::text[]);
BEGIN
    RETURN CASE floor(random() * CASE WHEN depth > 0 THEN 14 ELSE 6 END)
        WHEN 0 THEN format('%s IN (%s, %s, %s)', c, literal(t, c), literal(t, c), literal(t, c))
        WHEN 1 THEN format('(%s, %s) %s (%s, %s)', c, d, op, literal(t, c), literal(t, d))
        WHEN 2 THEN format('%s %s', c, pick(ARRAY['IS NULL', 'IS NOT NULL', '<> ' || literal(t, c)]))
        WHEN 3 THEN format('%s %s %s', c, op, literal(t, c))
        WHEN 4 THEN format('%s %s %s', literal(t, c), pick(ARRAY[op, '=']), c)
        WHEN 5 THEN format('%s = %s', c, literal(t, c))
        ELSE format('(%s %s %s)', condition(t, depth - 1), pick('{AND,AND,OR}'::text[]), condition(t, depth - 1))
    END;
END $$;

CREATE FUNCTION twin.key_part(c text) RETURNS text LANGUAGE sql AS $$
    SELECT format(pick('{%s,%s,%s,reverse(%s)}'::text[]), c) || pick('{""," desc"}'::text[])
$$;

DO $$
DECLARE
    t record;
BEGIN
    FOR t IN SELECT tbl, string_agg(col || ' ' || type, ', ' ORDER BY col) AS definition,
                    array_agg(format('(%L::%s[])', pool, split_part(type, ' ', 1)) ORDER BY col) AS pools
             FROM columns GROUP BY tbl ORDER BY tbl LOOP
        CALL make(t.tbl, t.definition,
                  format('%s%s, %s, %s',
                         pick(ARRAY['', '', '', 'salt(3), ', 'salt(4, a), ', 'salt(2, b), ', 'salt(5, a, c), ']),
                         key_part('a'), key_part('b'), key_part('c')),
                  $o$, blocksize '1kB'$o$);
        CALL run(format('INSERT INTO %s SELECT %s[i / 64 + 1], %s[i / 8 %% 8 + 1], %s[i %% 8 + 1],
                         %s[i / 60 + 1], %s[i * i %% 11] FROM generate_series(0, 511) i WHERE i %% 7 > 0',
                        VARIADIC t.tbl || t.pools));
    END LOOP;
END $$;

INSERT INTO queries
SELECT format(pick(ARRAY[
           'SELECT * FROM %s WHERE %s',
           'SELECT * FROM %s WHERE %s ORDER BY a %3$s, b %4$s, c',
           'SELECT * FROM %s WHERE %s ORDER BY %5$s %3$s, a, b, c LIMIT 7',
           'SELECT %5$s FROM %1$s WHERE %2$s ORDER BY 1 %3$s LIMIT 40',
           'SELECT DISTINCT ON (a) * FROM %s WHERE %s ORDER BY a %3$s, b %4$s, c',
           'SELECT %6$s(%5$s) FROM %1$s WHERE %2$s',
           'SELECT count(*), count(w), %6$s(%5$s) FROM %1$s WHERE %2$s']),
       tbl, condition(tbl, 2), pick('{ASC,DESC}'::text[]), pick('{ASC,DESC}'::text[]), col,
       CASE WHEN type = 'bytea' THEN 'count' ELSE pick('{min,max}'::text[]) END)
FROM columns, generate_series(1, 12);

-- Sums of these floats do not depend on the order of the rows.
CREATE FUNCTION twin.aggregate(t text) RETURNS text LANGUAGE sql AS $$
    SELECT format(pick(ARRAY['count(%s)'] ||
                       CASE WHEN type <> 'bytea' THEN '{min(%s),max(%s)}'::text[] END ||
                       CASE WHEN type ~ 'int|numeric' THEN '{sum(%s),avg(%s),var_pop(%s)}'::text[] END ||
                       CASE WHEN type = 'float8' THEN '{sum(round(%s)),avg(round(%s))}'::text[] END), col) ||
           CASE WHEN random() < 0.25 THEN format(' FILTER (WHERE %s)', condition(t, 0)) ELSE '' END
    FROM (SELECT * FROM columns WHERE tbl = t ORDER BY random() LIMIT 1) chosen
$$;
CREATE FUNCTION twin.group_key(t text) RETURNS text LANGUAGE sql AS $$
    SELECT format(pick(ARRAY['%s', '%s', '%s IS NULL', '%s::text'] ||
                       CASE WHEN type = 'timestamptz' THEN
                           ARRAY['date_trunc(''month'', %s)', 'date_bin(''2 days'', %s, ''2000-01-01'')'] END), col)
    FROM (SELECT * FROM columns WHERE tbl = t ORDER BY random() LIMIT 1) chosen
$$;
INSERT INTO queries
SELECT format(pick(ARRAY[
           'SELECT %3$s, %4$s FROM %1$s WHERE %2$s',
           'SELECT a, %3$s, %4$s FROM %1$s WHERE %2$s GROUP BY a ORDER BY a %6$s LIMIT 5',
           'SELECT b, a, %3$s FROM %1$s WHERE %2$s GROUP BY b, a HAVING %4$s IS NOT NULL',
           'SELECT b, count(*), %3$s FROM %1$s WHERE a = %7$s GROUP BY b',
           'SELECT %5$s, count(*), %3$s, %4$s FROM %1$s WHERE %2$s GROUP BY 1',
           'SELECT w, %5$s, %3$s FROM %1$s WHERE %2$s GROUP BY 1, 2']),
       tbl, condition(tbl, 1), aggregate(tbl), aggregate(tbl), group_key(tbl), pick('{ASC,DESC}'::text[]),
       literal(tbl, 'a'))
FROM columns, generate_series(1, 4);
SELECT count(*) FROM queries;

TABLE differences;
CALL flush();
TABLE differences;
DO $$
DECLARE
    t text;
BEGIN
    FOR t IN SELECT DISTINCT tbl FROM columns ORDER BY tbl LOOP
        CALL run(format('DELETE FROM %s WHERE b = %s', t, literal(t, 'b')));
        CALL run(format('UPDATE %s SET v = %s WHERE %s', t, literal(t, 'v'), condition(t, 1)));
    END LOOP;
END $$;
TABLE differences;
CALL flush(compact => true);
TABLE differences;

-- The scan does group, and plans without it agree, as do those for workers.
SELECT count(*) FILTER (WHERE n ? 'Pushed Group Key') > 40 AS runs,
       count(*) FILTER (WHERE n ? 'Pushed Hash Key') > 40 AS hashed
FROM queries, nodes(query) n WHERE query ~ 'GROUP BY';
DELETE FROM queries WHERE random() < 0.7;
SET hbase.enable_pushdown = off;
TABLE differences;
RESET hbase.enable_pushdown;
DELETE FROM queries WHERE random() < 0.8;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET twin.at_once = on;
SELECT count(*) > 20 AS shared FROM queries, nodes(query) n WHERE n @> '{"Parallel Aware": true}';
TABLE differences;

CALL finish();
