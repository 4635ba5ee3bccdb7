# Cached rows where the same runs are met twice: in a copy of the database, and
# on a standby.  sql/row_cache.sql has the rest.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node start_standby sql open_session);
use JSON::PP;
use Test::More;

my $primary = start_node(
	'primary',
	allows_streaming => 1,
	conf => "autovacuum = off\nhbase.max_workers = 0");
my $lookup = 'SELECT * FROM t WHERE k = 1;';

# The row as the third lookup gives it, and whether a fourth reads a block.
sub third_lookup
{
	my ($node, $database) = @_;
	my @rows = split /\n/, $node->safe_psql($database, $lookup x 3);
	my $plan = $node->safe_psql($database, "EXPLAIN (ANALYZE, FORMAT JSON) $lookup");

	return "$rows[-1] " . (decode_json($plan)->[0]{Plan}{'Blocks Read'} ? 'read' : 'cached');
}

sql(<<~'SQL');
	CREATE FOREIGN TABLE t (k int, a int, b int, c int, d int, e int, f int, g int, h int, i int, j int)
		SERVER hbase OPTIONS (rowkey 'k');
	INSERT INTO t SELECT k, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 FROM generate_series(1, 9) k;
	SELECT hbase.flush('t');
	SQL
$primary->safe_psql('template1', 'CREATE DATABASE copy TEMPLATE postgres');
$primary->safe_psql('copy', 'ALTER FOREIGN TABLE t DROP a');
is(third_lookup($primary, 'copy'), '1|2|3|4|5|6|7|8|9|10 cached', 'a copy caches its own columns');
is(third_lookup($primary, 'postgres'), '1|1|2|3|4|5|6|7|8|9|10 cached', 'and the original all');

my $standby = start_standby($primary, 'standby', 'max_standby_streaming_delay = -1');
is(third_lookup($standby, 'postgres'), '1|1|2|3|4|5|6|7|8|9|10 cached', 'so does a standby');

# A commit of its own sends the WAL of whatever came before it.
sub replay
{
	my (@sql) = @_;

	sql(@sql, "SELECT pg_logical_emit_message(true, '', '')");
	return $primary->wait_for_catchup($standby);
}

replay('UPDATE t SET a = -1');
is(third_lookup($standby, 'postgres'), '1|-1|2|3|4|5|6|7|8|9|10 cached', 'its log lies over the row');

my $writer = open_session($primary, 'BEGIN; UPDATE t SET b = -2');
replay("SELECT hbase.flush('t')");
is(third_lookup($standby, 'postgres'), '1|-1|2|3|4|5|6|7|8|9|10 read',
	'a run with an open transaction is not cached');
$writer->query_safe('COMMIT');
$writer->quit;
replay();
is(third_lookup($standby, 'postgres'), '1|-1|-2|3|4|5|6|7|8|9|10 cached', 'until that commits');

done_testing();
