-- Tables with every stored structure, for "make format-sample".  What SQL
-- writes to them it also writes to their twins in the schema heap.
SET client_min_messages = warning;
CREATE EXTENSION hbase_fdw;
CREATE SCHEMA heap;

CREATE FUNCTION heap.noise(seed int, bytes int) RETURNS bytea LANGUAGE sql AS $$
    SELECT substr(string_agg(sha512(int4send(seed) || int4send(i)), '' ORDER BY i), 1, bytes)
    FROM generate_series(0, bytes / 64) i
$$;
CREATE PROCEDURE heap.on_both(command text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE replace(command, '@', 'public.');
    EXECUTE replace(command, '@', 'heap.');
END $$;
SET search_path = public, heap;

-- Regions, a family for each codec, a column for each encoding, large values,
-- a wide column and an index
CREATE FOREIGN TABLE calls (
    phone text COLLATE "C", started timestamptz,
    constant int, serial bigint, seconds int, cell smallint, kind text, dropped bool,
    cost numeric, quality float8,
    note text OPTIONS (family 'lz4'),
    remark text OPTIONS (family 'zstd'),
    plain int OPTIONS (family 'raw'),
    audio bytea OPTIONS (family 'mob'),
    tags jsonb OPTIONS (family 'wide', qualifier '*')
) SERVER hbase OPTIONS (rowkey 'phone, started desc', splits '{13900150}', versions '3',
    bloomfilter 'rowcol', "zstd.compression" 'zstd', "raw.compression" 'none',
    "raw.data_block_encoding" 'none', "mob.is_mob" 'true', "mob.mob_threshold" '500');
CREATE INDEX by_seconds ON calls (seconds DESC) INCLUDE (kind);
CREATE TABLE heap.calls (LIKE calls);

CREATE FUNCTION heap.source(first int, last int) RETURNS SETOF heap.calls LANGUAGE sql AS $$
    SELECT (13900000 + n / 10)::text, timestamptz '2026-01-01 00:00+00' + n * interval '1 min',
        7, n * 1000 + n % 3, n * n % 601, n / 200, ('{voice,video,fax}'::text[])[n % 3 + 1],
        nullif(n % 5, 0) = 1, n % 97 * 0.25, n / 8.0,
        CASE WHEN n % 4 = 0 THEN n || repeat(' a note', 10) END,
        CASE WHEN n % 3 = 0 THEN n || repeat(' a remark', 10) END, n,
        CASE n % 400 WHEN 0 THEN noise(n, 2000) WHEN 1 THEN repeat('a', 9000)::bytea WHEN 2 THEN 'x' END,
        CASE WHEN n % 20 = 0 THEN jsonb_build_object('n', n::text, 'q' || n % 7, 'x') END
    FROM generate_series(first, last) n
$$;

-- A frozen run, loaded in bulk
SET hbase.write_buffer = '256kB';
CALL on_both('INSERT INTO @calls SELECT * FROM source(0, 2299)');
RESET hbase.write_buffer;
VACUUM FREEZE calls;

-- A run with versions and markers, flushed too early to be frozen
BEGIN;
CALL on_both('UPDATE @calls SET seconds = seconds + 1, note = NULL WHERE plain % 40 = 0');
CALL on_both($$UPDATE @calls SET tags = tags - 'n' || '{"new": "y"}' WHERE plain % 60 = 0$$);
CALL on_both('DELETE FROM @calls WHERE plain % 70 = 0');
CALL on_both('INSERT INTO @calls SELECT * FROM source(2300, 2399)');
SELECT hbase.flush('calls');
COMMIT;

-- The log, with locks, a subtransaction and aborted writes
BEGIN;
CALL on_both('INSERT INTO @calls SELECT * FROM source(2400, 2499)');
SAVEPOINT kept;
CALL on_both($$UPDATE @calls SET seconds = seconds + 1, tags = '{"z": "z"}' WHERE plain % 80 = 0$$);
SAVEPOINT undone;
DELETE FROM calls WHERE plain % 90 = 1;
ROLLBACK TO undone;
CALL on_both('DELETE FROM @calls WHERE plain % 110 = 0');
SELECT count(*) FROM (SELECT FROM calls WHERE plain = 5 FOR UPDATE) locked;
COMMIT;

-- Each type of key, with a salt
CREATE FOREIGN TABLE keys (
    t text, c char(3), bin bytea, b bool, i2 int2, i4 int4, i8 int8, f4 float4, f8 float8,
    n numeric, d date, tm time, ts timestamp, u uuid, ip inet, list int[], doc jsonb
) SERVER hbase OPTIONS (rowkey
    'salt(4), reverse(t), c, bin desc, b, i2, i4 desc, i8, f4, f8, n, d, tm, ts, u, ip');
CREATE TABLE heap.keys (LIKE keys);
CALL on_both($$INSERT INTO @keys
    SELECT 'é' || i, 'a', '\x0001ff', i > 0, i, -i, i * 1e15, i / 4.0, i * 1e100, i * 1.50,
        date '2026-01-01' + i, '01:02:03.4', '1999-12-31', md5(i::text)::uuid, '10.1.2.3/8',
        ARRAY[i, NULL], jsonb_build_array(i)
    FROM generate_series(-10, 10) i$$);
SELECT hbase.flush('keys');

-- A blob file that was a segment of the log
CREATE FOREIGN TABLE media (k int, body bytea)
    SERVER hbase OPTIONS (rowkey 'k', is_mob 'true', mob_threshold '1000');
CREATE TABLE heap.media (LIKE media);
CALL on_both('INSERT INTO @media SELECT i, noise(i, 9000) FROM generate_series(1, 3) i');
SELECT hbase.flush('media');

-- Values that are stored by row
CREATE FOREIGN TABLE strips (k int, a bytea, b bytea)
    SERVER hbase OPTIONS (rowkey 'k', blocksize '2kB');
CREATE TABLE heap.strips (LIKE strips);
CALL on_both('INSERT INTO @strips SELECT i, noise(i, 300 + i), CASE WHEN i % 3 > 0 THEN noise(-i, 100) END
    FROM generate_series(1, 30) i');
SELECT hbase.flush('strips');

-- Chosen timestamps, times to live and each kind of marker, in a run and in the log
CREATE FOREIGN TABLE cells (rowkey text, a text, rest jsonb OPTIONS (family 'f', qualifier '*'))
    SERVER hbase OPTIONS (versions '5', new_version_behavior 'false', keep_deleted_cells 'true');
CREATE PROCEDURE heap.write_cells(prefix bytea) LANGUAGE sql AS $$
    SELECT hbase.put('cells', prefix || r::text::bytea, col, ('day ' || day)::bytea,
        make_timestamptz(2026, 1, day, 0, 0, 0, 'UTC'), CASE day WHEN 3 THEN interval '900 years' END)
    FROM generate_series(1, 5) r, unnest('{cf:a,f:x,f:y}'::text[]) col, generate_series(1, 3) day;
    SELECT hbase.delete('cells', prefix || r, col, '2026-01-02 00:00+00', exact)
    FROM (VALUES ('1'::bytea, 'cf:a', true), ('2', 'f:x', false), ('3', 'f', true), ('4', NULL, false))
        markers (r, col, exact);
$$;
CALL write_cells('run');
SELECT hbase.flush('cells');
CALL write_cells('log');
