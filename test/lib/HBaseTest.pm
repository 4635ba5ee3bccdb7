# What the TAP tests share: servers with the extension, tables that have a heap
# twin, and ways to disturb and compare them.
package HBaseTest;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use Test::More;

our @EXPORT_OK = qw(start_node start_standby sql crash open_session digest_query
  create_twins on_twins insert_rows twins_agree);

my $first_node;

# A running server with the extension in the database postgres.  The option
# conf is added to postgresql.conf, and checksums turns page checksums on or off
# whatever the server's default.  The others go to the node's init.
sub start_node
{
	my ($name, %options) = @_;
	my $conf = delete $options{conf} // '';
	my $checksums = delete $options{checksums};
	my $node = PostgreSQL::Test::Cluster->new($name);

	push @{ $options{extra} }, '--data-checksums' if $checksums;
	push @{ $options{extra} }, '--no-data-checksums'
	  if defined $checksums && !$checksums && $node->pg_version >= 18;
	$node->init(%options);
	$node->append_conf('postgresql.conf', <<~"CONF");
		shared_preload_libraries = 'hbase_fdw'
		# The least there can be, so that small loads take the bulk path.
		hbase.write_buffer = '256kB'
		max_prepared_transactions = 5
		shared_buffers = '16MB'
		jit = off
		$conf
		CONF
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION hbase_fdw');
	$first_node //= $node;
	return $node;
}

# The output of the statements on the server that start_node started first.
sub sql
{
	my @statements = @_;

	return $first_node->safe_psql('postgres', join ";\n", @statements);
}

# A hot standby that streams from the primary.
sub start_standby
{
	my ($primary, $name, $conf) = @_;
	my $standby = PostgreSQL::Test::Cluster->new($name);

	$primary->backup($name);
	$standby->init_from_backup($primary, $name, has_streaming => 1);
	$standby->append_conf('postgresql.conf', $conf // '');
	$standby->start;
	return $standby;
}

# Stop without a checkpoint, with the given sessions still open, and recover.
sub crash
{
	my ($node, @sessions) = @_;

	$node->stop('immediate');
	$_->quit for @sessions;
	$node->start;
	return;
}

# A psql session that stays open, having run the statements.
sub open_session
{
	my ($node, $sql, $database) = @_;
	my $session =
	  $node->background_psql($database // 'postgres', on_error_stop => 0);

	$session->set_query_timer_restart;
	$session->query_safe($sql);
	return $session;
}

# A query whose one row sums up a relation, whatever the order of its rows.
sub digest_query
{
	my ($from) = @_;

	return "SELECT count(*), sum(hashtext(r::text)) FROM $from r";
}

# The hbase table NAME, of three regions and two families, and NAME_heap.
sub create_twins
{
	my ($name) = @_;

	return <<~"SQL";
		CREATE FOREIGN TABLE $name
			(k int, v int, note text OPTIONS (family 'extra')) SERVER hbase
			OPTIONS (rowkey 'k', splits '{5000,20000}', auto_maintenance 'false');
		CREATE TABLE ${name}_heap (k int PRIMARY KEY, v int, note text);
		SQL
}

# The statements for a table and then for its twin; "@" stands for either.
sub on_twins
{
	my ($name, @statements) = @_;
	my $sql = join '', map { "$_;\n" } @statements;

	return join '', map { $sql =~ s/@/$_/gr } $name, "${name}_heap";
}

# A statement for on_twins.  A few hundred rows go to the log, and ten thousand
# take the bulk path.
sub insert_rows
{
	my ($from, $to) = @_;

	return
		'INSERT INTO @ SELECT n, n * 7 % 1000, nullif(md5((n % 900)::text), '
	  . "md5('0')) FROM generate_series($from, $to) n";
}

# Test that a scan, lookups by key and the index's figures all match the twin,
# and that hbase.verify finds nothing.
sub twins_agree
{
	my ($node, $name, $test_name) = @_;
	my $queries = join ";\n", digest_query('@'),
	  'SELECT max(k), min(k), max(v), min(v) FROM @',
	  digest_query('(SELECT n, (SELECT v FROM @ WHERE k = n) '
		  . 'FROM generate_series(1, 60000, 97) n)');
	my ($got, $expected) =
	  map { $node->safe_psql('postgres', $queries =~ s/@/$_/gr) } $name,
	  "${name}_heap";

	$got .= $node->safe_psql('postgres', "SELECT * FROM hbase.verify('$name')");

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is($got, $expected, $test_name);
}

1;
