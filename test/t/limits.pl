# The limits of docs/limits.md that take a file or much memory to reach.  The
# size of a row needs 3 GB, and is tested only with PG_TEST_EXTRA=large_rows.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node);
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

my $MB = 1024 * 1024;
my $node = start_node('main');

sub errors_of { my ($sql) = @_; return ($node->psql('postgres', $sql))[2]; }

my $file = $node->basedir . '/splits';
my $create = "SET client_min_messages = warning; BEGIN; CREATE FOREIGN TABLE t (k text) "
  . "SERVER hbase OPTIONS (rowkey 'k', splits_file '$file'); ROLLBACK";

append_to_file($file, 'a' . ' ' x (16 * $MB - 1));
is(errors_of($create), '', 'a splits file at its limit');
append_to_file($file, "\n");
like(errors_of($create), qr/is larger than 16777216 bytes/, 'and past it');

if (($ENV{PG_TEST_EXTRA} // '') =~ /\blarge_rows\b/)
{
	my $insert = "INSERT INTO t VALUES (1, repeat('x', 512 * $MB - %d))";

	$node->safe_psql('postgres',
		"CREATE FOREIGN TABLE t (k int, v text) SERVER hbase OPTIONS (rowkey 'k')");
	is($node->safe_psql('postgres', sprintf($insert, 4) . '; SELECT octet_length(v) FROM t'),
		512 * $MB - 4, 'a row at its limit');
	like(errors_of('TRUNCATE t; ' . sprintf $insert, 3), qr/row is too big/, 'and past it');
}

done_testing();
