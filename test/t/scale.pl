# Many tables, many regions, and a long dump, under default memory settings.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node sql open_session digest_query);
use Test::More;

# HBASE_SCALE multiplies the rows.
my $scale = $ENV{HBASE_SCALE} // 1;

my $node = start_node('main', conf => <<~'CONF');
	shared_buffers = '128MB'
	hbase.write_buffer = '64MB'
	max_connections = 100
	log_statement = none
	CONF

# Run a statement on each of 1,000 tables, each time in a transaction of its own.
sub on_all_tables
{
	my ($statement) = @_;

	return sql(<<~"SQL");
		DO \$\$ BEGIN FOR i IN 1..1000 LOOP
			EXECUTE format(\$q\$$statement\$q\$, 't' || i);
			COMMIT;
		END LOOP; END \$\$
		SQL
}

# Together their memstores outgrow hbase.memstore_size.
on_all_tables("CREATE FOREIGN TABLE %I (k int, v text) SERVER hbase OPTIONS (rowkey 'k')");
for my $pass (1 .. 2 * $scale)
{
	on_all_tables("INSERT INTO %I SELECT n * 1000 + $pass, repeat('x', 2000) FROM generate_series(1, 35) n");
}
on_all_tables('INSERT INTO %I VALUES (0)');
ok( $node->poll_query_until('postgres',
		'SELECT sum(flushes) > 100 AND sum(memstore_bytes) < 128 * 1024 * 1024 FROM hbase.stat_tables'),
	'1,000 tables share the memstores');
is( sql('SELECT count(*), min(rows), max(rows), count(last_error) FROM hbase.stat_tables'),
	join('|', 1000, (70 * $scale + 1) x 2, 0),
	'and each has its rows');
is(sql('SELECT count(*) FROM hbase.stat_tables, hbase.verify(relid)'), 0, 'in good order');

my $batches = 400 * $scale;
sql(<<~"SQL");
	CREATE FOREIGN TABLE wide (k text, v int) SERVER hbase
		OPTIONS (rowkey 'k', numregions '1000', memstore_flushsize '1MB');
	DO \$\$ BEGIN FOR i IN 1..$batches LOOP
		INSERT INTO wide SELECT md5(n::text), n FROM generate_series(i * 100 - 99, i * 100) n;
		COMMIT;
	END LOOP; END \$\$
	SQL
ok( $node->poll_query_until('postgres',
		"SELECT regions = 1000 AND compactions > 0 AND overlapping_files <= 3 FROM hbase.stat_tables WHERE relname = 'wide'"),
	'1,000 regions are flushed and compacted');
is( sql(digest_query('wide') . "; SELECT * FROM hbase.verify('wide')"),
	sql(digest_query("(SELECT md5(n::text), n FROM generate_series(1, $batches * 100) n)")),
	'and keep their rows');

# A dump keeps the files that it began with, and no others.
sql(<<~'SQL');
	CREATE FOREIGN TABLE t (k int, v text) SERVER hbase OPTIONS (rowkey 'k');
	INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 40000) n;
	VACUUM t;
	SQL
my $bytes = sql("SELECT store_bytes FROM hbase.stat_tables WHERE relname = 't'");
my $size = sql("SELECT pg_relation_size('t_store')");
my $store_rows = sql('SELECT count(*) FROM t_store');
my $dump = open_session($node,
	'BEGIN ISOLATION LEVEL REPEATABLE READ; DECLARE c CURSOR FOR TABLE t_store; MOVE 10 IN c');
sql(join '', map { "UPDATE t SET v = 'new' WHERE k % 500 = $_; SELECT hbase.major_compact('t');" } 1 .. 25);
cmp_ok(sql("SELECT pg_relation_size('t_store')"),
	'<', $size + 3 * $bytes, '25 rewrites beside a long dump take the space of a few');
is($dump->query_safe("MOVE ALL IN c;\n\\echo :ROW_COUNT"), $store_rows - 10, 'the dump reads on');
is($dump->query_safe("SELECT count(*) FROM t WHERE v = 'new'"), 0, 'and sees the old rows');
$dump->quit;

done_testing();
