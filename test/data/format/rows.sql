-- Each way of reading the tables of recipe.sql.  Their twins give the answers.
SELECT count(*), md5(string_agg(c::text, '' ORDER BY phone, started)) FROM calls c;
SELECT count(*), max(seconds), min(started), sum(serial), count(note) FROM calls;
SELECT kind, count(*), max(cost) FROM calls GROUP BY kind ORDER BY kind;
SELECT plain, seconds, md5(audio), tags FROM calls WHERE phone = '13900080' ORDER BY started;
SELECT sum((SELECT seconds FROM calls WHERE phone = (13900000 + n / 10)::text
        AND started = timestamptz '2026-01-01 00:00+00' + n * interval '1 min'))
    FROM generate_series(0, 2600, 3) n;
SELECT phone, seconds, kind FROM calls WHERE seconds = 2 ORDER BY phone, started;
SELECT count(*) FROM calls WHERE tags ? 'q3';
SELECT * FROM keys ORDER BY i2;
SELECT count(*) FROM keys k WHERE i4 = (SELECT i4 FROM keys
    WHERE (t, c, bin, b, i2, i4, i8, f4, f8, n, d, tm, ts, u, ip) =
        (k.t, k.c, k.bin, k.b, k.i2, k.i4, k.i8, k.f4, k.f8, k.n, k.d, k.tm, k.ts, k.u, k.ip));
SELECT k, md5(body) FROM media ORDER BY k;
SELECT k, md5(a), md5(b) FROM strips ORDER BY k;
