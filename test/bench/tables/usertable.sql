-- YCSB's table, empty, for each side, and a view of :rows rows to fill it with.
CREATE TABLE heap.usertable (
    ycsb_key text COLLATE "C" PRIMARY KEY,
    field0 text, field1 text, field2 text, field3 text, field4 text,
    field5 text, field6 text, field7 text, field8 text, field9 text
);
CREATE FOREIGN TABLE ours.usertable (
    ycsb_key text COLLATE "C" PRIMARY KEY,
    field0 text, field1 text, field2 text, field3 text, field4 text,
    field5 text, field6 text, field7 text, field8 text, field9 text
) SERVER hbase;

-- 100 characters that no other seed has.
CREATE FUNCTION field(seed bigint) RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN encode(substr(sha512(int8send(seed)), 1, 50), 'hex');

-- The modulus is a prime, so the keys are distinct, and scattered as YCSB's are.
CREATE VIEW usertable_rows AS
    SELECT 'user' || n * 2654435761 % 4294967311 AS ycsb_key,
           field(s) AS field0, field(s + 1) AS field1, field(s + 2) AS field2,
           field(s + 3) AS field3, field(s + 4) AS field4, field(s + 5) AS field5,
           field(s + 6) AS field6, field(s + 7) AS field7, field(s + 8) AS field8,
           field(s + 9) AS field9
    FROM (SELECT n, n * 10 AS s FROM generate_series(0::bigint, :rows - 1) n) numbers;
