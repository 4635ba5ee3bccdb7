-- Joins on the row key: a lookup for each outer row, or a merge.
\set ECHO none
\i test/read_helpers.sql
\set ECHO all
CALL make('calls', 'phone text COLLATE "C", n int, owner int', 'phone, n desc');
CALL make('people', 'id int8, name text', 'id');
CALL run($$INSERT INTO calls SELECT p::text, n, p * n % 30000
           FROM generate_series(100, 399) p, generate_series(1, 100) n$$);
CALL run($$INSERT INTO people SELECT i, 'p' || i FROM generate_series(1, 20000) i$$);
CREATE TABLE twin.wanted (phone text COLLATE "C", n int);
INSERT INTO wanted VALUES ('150', 3), ('399', 100), ('none', 1), (NULL, 1), ('150', NULL), ('150', 3);
ANALYZE wanted;

INSERT INTO queries VALUES
    ('SELECT * FROM wanted JOIN calls USING (phone, n)'),
    ('SELECT * FROM wanted w LEFT JOIN calls c ON c.phone = w.phone AND c.n < w.n'),
    ('SELECT * FROM wanted w JOIN calls c ON c.phone ^@ left(w.phone, 2) AND c.n = w.n'),
    ('SELECT * FROM wanted w JOIN calls c ON c.phone = w.phone OR c.phone = w.n::text'),
    ('SELECT * FROM wanted w WHERE NOT EXISTS (SELECT FROM calls c WHERE (c.phone, c.n) = (w.phone, w.n))'),
    ('SELECT * FROM wanted a, wanted b, calls c WHERE c.phone = a.phone AND c.n = b.n'),
    ('SELECT * FROM calls JOIN people ON id = owner WHERE phone = ''200'''),
    ('SELECT * FROM wanted w LEFT JOIN LATERAL
      (SELECT coalesce(owner, w.n) FROM calls WHERE phone = w.phone AND n = 3) c ON true'),
    ('SELECT * FROM wanted w, LATERAL (SELECT max(owner), count(*) FROM calls WHERE phone = w.phone AND n > w.n) c'),
    ('SELECT count(*), max(b.name) FROM people a JOIN people b USING (id)'),
    ('SELECT count(*), sum(a.owner - b.n) FROM calls a FULL JOIN calls b USING (phone, n)');
TABLE differences;
CALL flush(compact => true);
TABLE differences;
SET enable_hashjoin = off;
TABLE differences;

SELECT shape('SELECT * FROM people a JOIN people b USING (id)');
RESET enable_hashjoin;
SELECT shape('SELECT * FROM wanted JOIN calls USING (phone, n)'),
       blocks('SELECT * FROM wanted JOIN calls USING (phone, n)') <= 4 AS few;
SELECT shape($$SELECT * FROM calls JOIN people ON id = owner WHERE phone = '200' AND n < 9$$);

-- A one-column key is known to be unique without ANALYZE.
SELECT estimate('SELECT * FROM people a JOIN people b USING (id)');

-- From PostgreSQL 17 on, a partition's lateral references are translated last of all.
CREATE TABLE parted (a int, b int, k int) PARTITION BY RANGE (a);
CREATE FOREIGN TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (100)
    SERVER hbase OPTIONS (rowkey 'k, a');
CREATE FOREIGN TABLE high PARTITION OF parted FOR VALUES FROM (100) TO (200)
    SERVER hbase OPTIONS (rowkey 'k, a');
INSERT INTO parted SELECT i, i - i % 3, i % 5 FROM generate_series(0, 199) i;
ANALYZE parted;
SET enable_partitionwise_join = on;
SET max_parallel_workers_per_gather = 0;
SELECT count(*) FROM parted x LEFT JOIN parted y ON y.a = x.a
LEFT JOIN LATERAL (SELECT least(y.b + 1, a) AS c, * FROM parted) z ON z.a = x.a WHERE z.c = z.b;

CALL finish();
