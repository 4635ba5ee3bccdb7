-- Large values: blob files, what reads and rewrites them, and their reclaiming.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS hbase_fdw;
CREATE SCHEMA mob_test;
SET search_path = mob_test;

-- Bytes that do not compress
CREATE FUNCTION noise(seed int, bytes int) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT substr(string_agg(sha512(int4send(seed) || int4send(i)), '' ORDER BY i), 1, bytes)
    FROM generate_series(0, bytes / 64) i
$$;
CREATE FUNCTION megabytes_logged(command text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, WAL, FORMAT JSON) ' || command INTO plan;
    RETURN round((plan -> 0 -> 'Plan' ->> 'WAL Bytes')::numeric / 1000000);
END $$;
CREATE FUNCTION pages_read(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || query INTO plan;
    plan := plan -> 0 -> 'Plan';
    RETURN (plan ->> 'Shared Hit Blocks')::int + (plan ->> 'Shared Read Blocks')::int;
END $$;
CREATE PROCEDURE on_both(command text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(command, 't');
    EXECUTE format(command, 'twin');
END $$;

CREATE FOREIGN TABLE t (k int, n int, body bytea, note text OPTIONS (family 'extra') COLLATE "C")
    SERVER hbase OPTIONS (rowkey 'k', is_mob 'true', mob_threshold '1000',
                          max_filesize '64kB', auto_maintenance 'false');
CREATE TABLE twin (k int PRIMARY KEY, n int, body bytea, note text COLLATE "C");
CREATE VIEW differences AS
    SELECT count(*) FROM ((TABLE t EXCEPT ALL TABLE twin) UNION ALL (TABLE twin EXCEPT ALL TABLE t)) d;
CREATE VIEW stored AS
    SELECT count(*) AS regions, round(sum(store_bytes) / 1000000) AS megabytes FROM hbase.regions('t');

-- Values on both sides of the threshold, empty and missing ones in one block
CALL on_both($$INSERT INTO %I VALUES (-1, 0, noise(1, 1000), repeat('m', 1000)),
    (-2, 0, noise(2, 1001), repeat('z', 1001)), (-3, 0, '', ''), (-4, 0, NULL, NULL),
    (-5, 0, '\x01', repeat('a', 5000))$$);
CALL on_both('INSERT INTO %I SELECT i, i, noise(i, 100000) FROM generate_series(1, 30) i');
SELECT hbase.flush('t');
CALL on_both('INSERT INTO %I SELECT i, i, noise(i, 100000) FROM generate_series(31, 60) i');
SELECT hbase.flush('t');
TABLE differences;

-- They count as stored bytes, but not towards a split
TABLE stored;

-- The index knows them
SELECT left(max(note), 3) AS max, count(note) AS notes, count(body) AS bodies FROM t;
SELECT left(min(note), 3) AS min FROM t WHERE note <> '';
SELECT k FROM t WHERE note > 'y';
SELECT k FROM t WHERE body = noise(17, 100000);

-- Only a query that wants one reads it
SELECT pages_read('SELECT k, n FROM t') < 50 AS without,
       pages_read('SELECT body FROM t WHERE k = 7') BETWEEN 13 AND 50 AS one,
       pages_read('SELECT body FROM t') > 700 AS every;

-- A minor compaction leaves them where they are
CALL on_both('UPDATE %I SET n = n + 1 WHERE k %% 2 = 0');
SELECT hbase.flush('t');
SELECT megabytes_logged($$SELECT hbase.compact('t')$$);
TABLE differences;

-- A major one merges small files, but only once
SELECT hbase.major_compact('t');
SELECT megabytes_logged($$SELECT hbase.major_compact('t')$$);
TABLE differences;

-- A few dead values are not worth a rewrite; many are
CALL on_both('DELETE FROM %I WHERE k IN (1, 2)');
SELECT hbase.flush('t');
SELECT megabytes_logged($$SELECT hbase.major_compact('t')$$);
CALL on_both('DELETE FROM %I WHERE k > 12');
SELECT hbase.flush('t');
SELECT megabytes_logged($$SELECT hbase.major_compact('t')$$);
TABLE stored;
VACUUM t_store;
SELECT pg_relation_size('t_store') < 4000000 AS shrunk;
TABLE differences;

-- An open cursor keeps the values that it may still read
BEGIN;
DECLARE c CURSOR FOR SELECT k, body = noise(k, 100000) AS intact FROM t WHERE k > 9 ORDER BY k;
FETCH c;
CALL on_both('UPDATE %I SET body = noise(-k, 100000) WHERE k > 0');
SELECT hbase.flush('t'), hbase.major_compact('t');
FETCH ALL c;
COMMIT;

-- VACUUM FULL copies them, and they outlast the option
VACUUM FULL t_store;
TABLE stored;
ALTER FOREIGN TABLE t OPTIONS (SET is_mob 'false');
SELECT hbase.major_compact('t');
TABLE differences;

-- Regions that come of a split share the files
ALTER FOREIGN TABLE t OPTIONS (SET is_mob 'true');
CALL on_both('INSERT INTO %I SELECT i, i, noise(i, 900 + i %% 2 * 200) FROM generate_series(100, 699) i');
SELECT hbase.flush('t'), hbase.major_compact('t');
SELECT regions > 1 AS split FROM stored;
TABLE differences;

-- Once all are dead, their space is given back
DELETE FROM t;
SELECT hbase.flush('t'), hbase.major_compact('t');
VACUUM t_store;
VACUUM t_store;
SELECT pg_relation_size('t_store') < 200000 AS small;

-- The policy says which days' files are merged: Monday, Tuesday and next Monday
CREATE FUNCTION megabytes_merged(policy text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    day int;
    megabytes int;
BEGIN
    EXECUTE format('CREATE FOREIGN TABLE dated (k int, v text) SERVER hbase OPTIONS (rowkey ''k'',
        is_mob ''true'', compression ''none'', mob_compact_partition_policy %L)', policy);
    FOREACH day IN ARRAY '{6,7,13}'::int[] LOOP
        INSERT INTO dated_store VALUES ('load', 'k', 'cf:v',
            format('row,2020-01-%s 12:00,%1$s,%s', day, repeat('x', 1000000)));
        PERFORM hbase.flush('dated');
    END LOOP;
    megabytes := megabytes_logged($q$SELECT hbase.major_compact('dated')$q$);
    DROP FOREIGN TABLE dated;
    RETURN megabytes;
END $$;
SELECT megabytes_merged('daily') AS daily, megabytes_merged('weekly') AS weekly,
       megabytes_merged('monthly') AS monthly;

-- Older versions, cells written out of order, and a wide column's members
CREATE FOREIGN TABLE cells (rowkey bytea, v bytea, rest jsonb OPTIONS (qualifier '*'))
    SERVER hbase OPTIONS (is_mob 'true', mob_threshold '10', versions '2', auto_maintenance 'false');
DO $$
DECLARE
    day int;
BEGIN
    FOREACH day IN ARRAY '{2,3,1}'::int[] LOOP
        PERFORM hbase.put('cells', 'r', col, repeat(day::text, 20)::bytea,
                          ts => make_timestamptz(2020, 1, day, 0, 0, 0, 'UTC'))
            FROM unnest('{cf:v,cf:other}'::text[]) col;
        PERFORM hbase.flush('cells'), hbase.compact('cells');
    END LOOP;
    PERFORM hbase.major_compact('cells');
END $$;
SELECT col, encode(value, 'escape') FROM hbase.get('cells', 'r', versions => 3);

-- A log of little but large values becomes their file, unless they compress
CREATE FOREIGN TABLE logged (k int, body bytea) SERVER hbase
    OPTIONS (rowkey 'k', splits '{10}', is_mob 'true', mob_threshold '1000', auto_maintenance 'false');
CREATE FUNCTION megabytes_flushed(first int, body text) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    FOR k IN first .. first + 19 LOOP
        EXECUTE format('INSERT INTO logged SELECT k, %s FROM int4(%s) k', body, k);
    END LOOP;
    RETURN megabytes_logged($q$SELECT hbase.flush('logged')$q$);
END $$;
SELECT megabytes_flushed(0, 'noise(k, 100000)') AS noise,
       megabytes_flushed(20, $$noise(k, 50000) || repeat('x', 50000)::bytea$$) AS half_noise;
SELECT count(*) FROM logged WHERE substr(body, 1, 50000) = noise(k, 50000) AND length(body) = 100000;
SELECT * FROM hbase.verify('logged');
DELETE FROM logged WHERE k NOT IN (3, 13);
SELECT hbase.major_compact('logged');
VACUUM logged;
VACUUM logged;
SELECT k, body = noise(k, 100000) AS intact, pg_relation_size('logged_store') < 1000000 AS shrunk FROM logged;

-- 100 MB in one value, in a blob file and in a block
CREATE FOREIGN TABLE huge (k int, mob text OPTIONS (family 'mob'), plain text)
    SERVER hbase OPTIONS (rowkey 'k', "mob.is_mob" 'true');
INSERT INTO huge VALUES (1, repeat(repeat('0123456789', 1024), 10240), NULL), (2, 'a', 'b');
UPDATE huge SET plain = repeat(repeat('abcdefghij', 1024), 10240) WHERE k = 2;
SELECT hbase.flush('huge'), hbase.major_compact('huge');
SELECT k, octet_length(mob) AS mob, right(mob, 3), octet_length(plain) AS plain, right(plain, 3)
    FROM huge ORDER BY k;

-- A write reads no large value that it does not need
CREATE FOREIGN TABLE beside (k int, n int NOT NULL, m int, body bytea)
    SERVER hbase OPTIONS (rowkey 'k', is_mob 'true', blockcache 'false');
INSERT INTO beside SELECT i, i, i, noise(i, 1000000) FROM generate_series(1, 3) i;
SELECT hbase.flush('beside');
SELECT pages_read('UPDATE beside SET m = m + 1 WHERE k = 1') < 100 AS update_spares_it,
       pages_read('DELETE FROM beside WHERE k = 2') < 100 AS delete_spares_it,
       pages_read('UPDATE beside b SET m = length(b::text) WHERE k = 3') > 100 AS whole_row_reads_it;
SELECT k, n, m, body = noise(k, 1000000) AS intact FROM beside ORDER BY k;

DROP SCHEMA mob_test CASCADE;
