-- Read a row. 1.001 is the nearest that pgbench comes to YCSB's Zipfian constant, 0.99.
\set key permute(random_zipfian(0, :rows - 1, 1.001), :rows, 1) * 2654435761 % 4294967311
SELECT * FROM usertable WHERE ycsb_key = 'user' || :key;
