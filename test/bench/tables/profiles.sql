-- Sparse profiles, empty, for each side, and a view of :rows rows to fill them with.
CREATE TABLE heap.profiles (
    id uuid PRIMARY KEY, email text, joined date, country text, name text, phone text,
    born date, city text, company text, website text, bio text, avatar uuid, referrer uuid,
    plan text, verified boolean, logins int, last_login timestamptz, balance numeric,
    tags text[], settings jsonb
);
CREATE FOREIGN TABLE ours.profiles (
    id uuid PRIMARY KEY, email text, joined date, country text, name text, phone text,
    born date, city text, company text, website text, bio text, avatar uuid, referrer uuid,
    plan text, verified boolean, logins int, last_login timestamptz, balance numeric,
    tags text[], settings jsonb
) SERVER hbase;

-- A number below "choices" that depends on the row and the column.
CREATE FUNCTION pick(n int, col int, choices int) RETURNS int IMMUTABLE PARALLEL SAFE
    RETURN abs(hashint4extended(n, col) % choices);

-- Three columns are always there. Each of the others is in 2% to 60% of the rows.
CREATE VIEW profiles_rows AS
    SELECT md5(n::text)::uuid AS id,
           to_hex(pick(n, 1, 1 << 30)) || '@mail' || pick(n, 2, 40) || '.example' AS email,
           date '2020-01-01' + pick(n, 3, 2000) AS joined,
           CASE WHEN pick(n, 4, 100) < 60 THEN 'C' || pick(n, 5, 1 + pick(n, 6, 80)) END AS country,
           CASE WHEN pick(n, 7, 100) < 50 THEN initcap(to_hex(hashint4(pick(n, 8, 5000)))) END AS name,
           CASE WHEN pick(n, 9, 100) < 20 THEN '+1' || pick(n, 10, 2000000000) END AS phone,
           CASE WHEN pick(n, 11, 100) < 15 THEN date '1950-01-01' + pick(n, 12, 20000) END AS born,
           CASE WHEN pick(n, 13, 100) < 20 THEN 'City ' || pick(n, 14, 3000) END AS city,
           CASE WHEN pick(n, 15, 100) < 8 THEN 'Company ' || pick(n, 16, 50000) END AS company,
           CASE WHEN pick(n, 17, 100) < 4 THEN 'https://' || to_hex(n) || '.example/' END AS website,
           CASE WHEN pick(n, 18, 100) < 5 THEN encode(sha512(int4send(n)), 'hex') END AS bio,
           CASE WHEN pick(n, 19, 100) < 10 THEN md5('avatar' || n)::uuid END AS avatar,
           CASE WHEN pick(n, 20, 100) < 5 THEN md5(pick(n, 21, n + 1)::text)::uuid END AS referrer,
           CASE WHEN pick(n, 22, 100) < 10 THEN (ARRAY['plus', 'pro', 'team'])[1 + n % 3] END AS plan,
           CASE WHEN pick(n, 23, 100) < 30 THEN n % 10 > 0 END AS verified,
           CASE WHEN pick(n, 24, 100) < 40 THEN pick(n, 25, 500) END AS logins,
           CASE WHEN pick(n, 24, 100) < 40
                THEN to_timestamp(1767225600 + pick(n, 26, 7776000)) END AS last_login,
           CASE WHEN pick(n, 22, 100) < 10 THEN pick(n, 27, 100000) * 0.01 END AS balance,
           CASE WHEN pick(n, 28, 100) < 3 THEN ARRAY['beta', 'tag' || pick(n, 29, 30)] END AS tags,
           CASE WHEN pick(n, 30, 100) < 2
                THEN jsonb_build_object('theme', 'dark', 'digest', n % 7) END AS settings
    FROM generate_series(0, :rows - 1) n;
