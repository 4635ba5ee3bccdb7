-- Scans over many wide rows, whose members are streamed, agree with a heap table.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;

CREATE TABLE twin (k int PRIMARY KEY, dense jsonb, sparse jsonb);
CREATE FOREIGN TABLE wide (
    k int PRIMARY KEY,
    dense jsonb OPTIONS (family 'd', qualifier '*'),
    sparse jsonb OPTIONS (family 's', qualifier '*')
) SERVER hbase OPTIONS (splits '{300}', blocksize '1kB');

-- Most rows have a few members, and some have none or many.
CREATE FUNCTION pg_temp.object(members int, salt int) RETURNS jsonb
    RETURN (SELECT jsonb_object_agg('q' || i, (i * salt)::text) FROM generate_series(1, members) i);
CREATE PROCEDURE pg_temp.on_both(statement text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(statement, 'twin');
    EXECUTE format(statement, 'wide');
END $$;
CALL pg_temp.on_both($$INSERT INTO %s
    SELECT k, pg_temp.object(CASE WHEN mod(k, 97) = 0 THEN 300 ELSE mod(k, 4) END, k),
           pg_temp.object((mod(k, 50) = 7)::int, k) FROM generate_series(1, 600) k$$);
SELECT hbase.flush('wide');
CALL pg_temp.on_both('DELETE FROM %s WHERE mod(k, 11) = 0 OR k BETWEEN 400 AND 430');
CALL pg_temp.on_both('UPDATE %s SET dense = pg_temp.object(2, -k) WHERE mod(k, 7) = 0');

CREATE FUNCTION pg_temp.agree(on_twin text, on_wide text DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    expected text;
    actual text;
BEGIN
    EXECUTE format('SELECT array_agg(r)::text FROM (%s) r', format(on_twin, 'twin')) INTO expected;
    EXECUTE format('SELECT array_agg(r)::text FROM (%s) r', format(coalesce(on_wide, on_twin), 'wide'))
        INTO actual;
    RETURN actual = expected;
END $$;
SELECT pg_temp.agree(query), query FROM (VALUES
    ($$SELECT * FROM %s ORDER BY k$$),
    ($$SELECT * FROM %s ORDER BY k DESC$$),
    ($$SELECT k, dense->>'q2', dense->>'q200' FROM %s ORDER BY k$$),
    ($$SELECT k, dense->>'none', dense IS NULL FROM %s ORDER BY k$$),
    ($$SELECT * FROM %s WHERE k = ANY (array(SELECT i * i FROM generate_series(1, 25) i)) ORDER BY k$$),
    ($$SELECT (SELECT t FROM %s t WHERE k = mod(i * 2, 601)) FROM generate_series(1, 700) i$$)) v (query);

CREATE TEMP VIEW cells AS
    SELECT k, col, value
    FROM twin, LATERAL (SELECT 'd:' || key, value FROM jsonb_each_text(dense) UNION ALL
                        SELECT 's:' || key, value FROM jsonb_each_text(sparse)) c (col, value);
SELECT pg_temp.agree(
           format($$SELECT hbase.rowkey('wide', k), col, value FROM cells WHERE %s ORDER BY k, col COLLATE "C"$$, condition),
           format($$SELECT rowkey, col, hbase.show(value) FROM hbase.scan('wide', columns => %L)$$, columns)),
       columns
FROM (VALUES ('{}', 'true'), ('{s}', $$col = 's:q1'$$),
             ('{d:q2,d:q200}', $$col IN ('d:q2', 'd:q200')$$)) v (columns, condition);

DROP FOREIGN TABLE wide;
DROP TABLE twin CASCADE;
