-- Write one field of a row; with read_first, read the row before.
\set key permute(random_zipfian(0, :rows - 1, 1.001), :rows, 1) * 2654435761 % 4294967311
\set field random(0, 9)
\set seed random(-1000000000000, -1)
\if :read_first
SELECT * FROM usertable WHERE ycsb_key = 'user' || :key;
\endif
\if :field = 0
UPDATE usertable SET field0 = field(:seed) WHERE ycsb_key = 'user' || :key;
\elif :field = 1
UPDATE usertable SET field1 = field(:seed) WHERE ycsb_key = 'user' || :key;
\elif :field = 2
UPDATE usertable SET field2 = field(:seed) WHERE ycsb_key = 'user' || :key;
\elif :field = 3
UPDATE usertable SET field3 = field(:seed) WHERE ycsb_key = 'user' || :key;
\elif :field = 4
UPDATE usertable SET field4 = field(:seed) WHERE ycsb_key = 'user' || :key;
\elif :field = 5
UPDATE usertable SET field5 = field(:seed) WHERE ycsb_key = 'user' || :key;
\elif :field = 6
UPDATE usertable SET field6 = field(:seed) WHERE ycsb_key = 'user' || :key;
\elif :field = 7
UPDATE usertable SET field7 = field(:seed) WHERE ycsb_key = 'user' || :key;
\elif :field = 8
UPDATE usertable SET field8 = field(:seed) WHERE ycsb_key = 'user' || :key;
\elif :field = 9
UPDATE usertable SET field9 = field(:seed) WHERE ycsb_key = 'user' || :key;
\endif
