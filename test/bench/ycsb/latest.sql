-- Read a row, the newer the likelier: this client's own, then those that were loaded.
\set back :inserted - random_zipfian(1, :rows, 1.001)
\set n CASE WHEN :back >= 0 THEN :first + :back * 8 + :client_id ELSE :rows + :back END
\set key :n * 2654435761 % 4294967311
SELECT * FROM usertable WHERE ycsb_key = 'user' || :key;
