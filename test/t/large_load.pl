# A large load adds its pages to the store past shared buffers.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node start_standby crash sql digest_query);
use Test::More;

my $ROWS = 30_000;

my $node = start_node(
	'main',
	allows_streaming => 1,
	checksums => 1,
	conf => "shared_buffers = 64MB\nhbase.write_buffer = 8MB");
my $standby = start_standby($node, 'standby');

# A kilobyte a row, of which the second family has a tenth.
my $rows = <<~"SQL";
	(SELECT n * 7919 % $ROWS AS k, repeat(md5(n::text), 28) AS a, repeat(n::text, 20) AS b
	 FROM generate_series(1, $ROWS) n)
	SQL
my $expected = sql(digest_query($rows));

sub load
{
	my ($table) = @_;

	return (
		"CREATE FOREIGN TABLE $table (k int, a text, b text OPTIONS (family 'f2')) "
		  . "SERVER hbase OPTIONS (rowkey 'k', compression 'none')",
		"INSERT INTO $table SELECT * FROM $rows r");
}

sub is_whole
{
	my ($server, $table, $name) = @_;
	my $query = digest_query($table) . "; SELECT * FROM hbase.verify('$table')";

	return is($server->safe_psql('postgres', $query), $expected, $name);
}

sql('CREATE EXTENSION pg_buffercache', load('t'));
my ($pages, $buffered) = split /\|/, sql(<<~'SQL');
	SELECT relation.pages, (SELECT count(*) FROM pg_buffercache WHERE relfilenode = file)
	FROM (SELECT pg_relation_size(oid) / 8192 AS pages, pg_relation_filenode(oid) AS file
	      FROM pg_class ORDER BY 1 DESC LIMIT 1) relation
	SQL
cmp_ok($buffered, '<', $pages - 500, 'shared buffers do not get all of the pages');
is_whole($node, 't', 'they can be read');

$node->wait_for_catchup($standby);
is_whole($standby, 't', 'a standby has them');
$standby->stop;

crash($node);
is_whole($node, 't', 'they are replayed after a crash');

$node->append_conf('postgresql.conf', "wal_level = minimal\nmax_wal_senders = 0");
$node->restart;
sql('BEGIN', load('unlogged_pages'), 'COMMIT');
crash($node);
is_whole($node, 'unlogged_pages', 'and are kept where WAL was skipped');

done_testing();
