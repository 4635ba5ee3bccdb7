-- Read up to 100 rows in key order.
\set key permute(random_zipfian(0, :rows - 1, 1.001), :rows, 1) * 2654435761 % 4294967311
\set length random(1, 100)
SELECT * FROM usertable WHERE ycsb_key >= 'user' || :key ORDER BY ycsb_key LIMIT :length;
