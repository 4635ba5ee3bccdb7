# Without shared_preload_libraries, every way in names that setting, and no data
# is harmed.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node create_twins on_twins insert_rows twins_agree);
use Test::More;

my $node = start_node('main', conf => 'autovacuum = off');

sub restart_with
{
	my ($libraries) = @_;

	$node->append_conf('postgresql.conf',
		"shared_preload_libraries = '$libraries'");
	$node->restart;
	return;
}

sub names_setting
{
	my ($database, $sql) = @_;

	# Twice, since a library whose start failed stays mapped in the session.
	my (undef, undef, $errors) =
	  $node->psql($database, "$sql; $sql;", on_error_stop => 0);
	my $count = () = $errors =~ /ERROR: .*shared_preload_libraries/g;

	return is($count, 2, $sql) || diag $errors;
}

$node->safe_psql('postgres',
	create_twins('t') . on_twins('t', insert_rows(1, 100)));
$node->safe_psql('postgres', 'CREATE DATABASE fresh');

restart_with('');
names_setting('fresh', 'CREATE EXTENSION hbase_fdw');
names_setting('postgres', $_)
  for "LOAD 'hbase_fdw'",
  'SELECT * FROM t',
  'SELECT * FROM t_store',
  'INSERT INTO t VALUES (0)',
  "SELECT hbase.flush('t')",
  "CREATE FOREIGN TABLE u (k int) SERVER hbase OPTIONS (rowkey 'k')";

restart_with('hbase_fdw');
twins_agree($node, 't', 'with the setting back, the rows are there');

done_testing();
