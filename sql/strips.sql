-- Long values that do not compress, which store files keep row by row.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all

CREATE FUNCTION twin.noise(seed int, len int) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT left(string_agg(encode(sha512(int4send(seed) || int4send(i)), 'hex'), ''), len)
    FROM generate_series(0, len / 128) i
$$;
CALL twin.make('t', 'k int, n int, a text COLLATE "C", tag text, b text COLLATE "C", c bytea,
                     same text, other text', 'k', $$, versions '2', blocksize '16kB'$$);
ALTER FOREIGN TABLE t ALTER other OPTIONS (family 'f2');

-- Among them are absent and empty values, and one too long to go with the others.
CALL twin.run($$
    INSERT INTO t
    SELECT i * 2, i * 37 % 1009, noise(i, 200 + i % 50), 't' || i % 5,
           CASE WHEN i % 7 = 1 THEN '' WHEN i % 7 > 1 THEN noise(-i, 150) END,
           CASE WHEN i = 900 THEN noise(i, 70000) WHEN i < 1500 THEN noise(i + 5000, 90) END::bytea,
           repeat('compresses ', 10), noise(i + 9000, 40)
    FROM generate_series(1, 2000) i $$);
CALL twin.flush(compact => true);

-- A lookup finds the keys and the rows' ends in vectors, and no more however much it reads.
CREATE FUNCTION twin.vectors(columns text) RETURNS int LANGUAGE sql AS $$
    SELECT (n ->> 'Block Cache Hits')::int + (n ->> 'Block Cache Misses')::int
    FROM twin.nodes('SELECT ' || columns || ' FROM t WHERE k = 1000') n
$$;
SELECT vectors('a') - vectors('k') AS one, vectors('a, b, c') - vectors('k') AS three,
       vectors('n, tag, other') - vectors('k') AS by_column;

INSERT INTO twin.queries VALUES
    ('SELECT * FROM t'),
    ('SELECT * FROM t ORDER BY k DESC'),
    ('SELECT k, c FROM t WHERE k > 1700 ORDER BY k LIMIT 150'),
    ('SELECT k, b FROM t WHERE k < 3000 AND n > 900 ORDER BY k DESC LIMIT 40'),
    ('SELECT k, n FROM t WHERE b IS NULL'),
    ('SELECT k FROM t WHERE a LIKE ''a%'' AND b > ''8'''),
    ('SELECT count(*), count(a), count(b), count(c), sum(n) FROM t'),
    ('SELECT min(a), max(a), min(b), max(b) FROM t'),
    ('SELECT a FROM t ORDER BY a DESC LIMIT 5'),
    ('SELECT b, count(*) FROM t GROUP BY b'),
    ('SELECT x, (SELECT t FROM t WHERE k = x) FROM generate_series(1, 4000, 17) x'),
    ('SELECT x, (SELECT b FROM t WHERE k = x) FROM generate_series(1780, 1820) x');
TABLE twin.differences;

CALL twin.run($$
    UPDATE t SET a = noise(k, 300) WHERE k % 53 = 0;
    UPDATE t SET b = NULL, n = 0 WHERE k % 61 = 0;
    DELETE FROM t WHERE k % 101 = 0;
    INSERT INTO t (k, b) SELECT i, noise(i, 400) FROM generate_series(1, 4000, 86) i $$);
TABLE twin.differences;
CALL twin.flush();
TABLE twin.differences;

-- The others keep their places when a column goes, or comes.
CALL twin.run('ALTER TABLE t DROP a');
CALL twin.run('ALTER TABLE t ADD a text COLLATE "C"');
TABLE twin.differences;
SELECT * FROM hbase.verify('t');

CALL twin.run('UPDATE t SET a = noise(k, 300) WHERE k % 10 > 0');
CALL twin.flush(compact => true);
TABLE twin.differences;
SELECT * FROM hbase.verify('t');

-- Updates of one long column each go by row too, in all but a group's first block.
CALL twin.run($$
    UPDATE t SET a = noise(-k, 200) WHERE k % 4 = 0;
    UPDATE t SET b = noise(-k, 200) WHERE k % 4 = 2 $$);
CALL twin.flush();
TABLE twin.differences;
SELECT vectors('a, b') - vectors('a') AS another;

CALL twin.finish();
