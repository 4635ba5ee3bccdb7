-- What no heap table has.  The release that wrote the sample gives the answers.
SELECT count(*), md5(string_agg(c::text, '' ORDER BY rowkey, col, ts))
    FROM hbase.scan('calls', versions => 3) c;
SELECT hbase.show(rowkey), col, ts, hbase.show(value) FROM hbase.scan('cells', versions => 5);
SELECT hbase.show(rowkey), col, ts FROM hbase.scan('cells', max_ts => '2026-01-02 00:00+00');
SELECT * FROM cells ORDER BY rowkey COLLATE "C";
