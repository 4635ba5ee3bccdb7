-- The sort of inserted rows, with keys that its abbreviations find hard.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;

CREATE FOREIGN TABLE sorted (k bytea, n int, pad text) SERVER hbase
    OPTIONS (rowkey 'k', on_duplicate 'overwrite');

-- Most keys come several times.
CREATE TABLE arriving AS
    SELECT row_number() OVER (ORDER BY hashint4(i), kind)::int AS n, k
    FROM generate_series(1, 3000) i, LATERAL (VALUES
        -- nothing but their lengths tells these apart
        (1, decode(repeat('00', i % 70), 'hex')),
        (2, decode(repeat('ff', i % 70), 'hex')),
        -- each is the start of the next
        (3, repeat('a', i % 700)::bytea),
        -- they differ late, here and there, or in every bit
        (4, (repeat('b', 100) || i % 900)::bytea),
        (5, ('c' || i % 3 || repeat('-', 14) || i % 5 || repeat('-', 30) || i % 77)::bytea),
        (6, 'd' || sha224(int4send(i % 40)) || sha224(int4send(i % 1500))),
        (7, substr(sha224(int4send(i % 2500)), 1, i % 20)),
        (8, 'same')) AS keys(kind, k);

CREATE FUNCTION misplaced(pad int, skipping bool) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE sorted;
    EXECUTE 'INSERT INTO sorted SELECT k, n, repeat(''x'', $1) FROM arriving ORDER BY n'
            || CASE WHEN skipping THEN ' ON CONFLICT DO NOTHING' ELSE '' END USING pad;
    RETURN (SELECT count(*) FROM hbase.verify('sorted')) + count(*)
    FROM (SELECT row_number() OVER () AS place, k, n FROM sorted) got
    FULL JOIN (SELECT row_number() OVER (ORDER BY k) AS place, k,
                      CASE WHEN skipping THEN min(n) ELSE max(n) END AS n
               FROM arriving GROUP BY k) wanted USING (place)
    WHERE (got.k, got.n) IS DISTINCT FROM (wanted.k, wanted.n);
END $$;

-- In memory, then on a few tapes, then on more than are merged at once.
SET hbase.write_buffer = '64MB';
SELECT misplaced(0, false), misplaced(0, true);
SET hbase.write_buffer = '256kB';
SELECT misplaced(0, false), misplaced(0, true);
SELECT misplaced(800, false), misplaced(800, true);
SELECT count(*) FROM sorted;

DROP FUNCTION misplaced;
DROP TABLE arriving;
DROP FOREIGN TABLE sorted;
