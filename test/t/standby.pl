# A hot standby answers as the primary does, never shows rows from reused space,
# and takes over when promoted.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node start_standby crash open_session create_twins
  on_twins insert_rows twins_agree);
use Test::More;

my $primary =
  start_node('primary', allows_streaming => 1, conf => 'autovacuum = off');

sub run
{
	my @sql = @_;
	return $primary->safe_psql('postgres', join ";\n", @sql);
}

run(create_twins('t'), on_twins('t', insert_rows(1, 100)));
my $standby =
  start_standby($primary, 'standby', 'max_standby_streaming_delay = 0');

sub replicates
{
	my ($name, @sql) = @_;

	# A commit of its own sends the WAL of whatever came before it.
	run(@sql, 'SELECT pg_logical_emit_message(true, \'\', \'\')');
	$primary->wait_for_catchup($standby);
	return twins_agree($standby, 't', $name);
}

my $flush = "SELECT hbase.flush('t')";
my $compact = "SELECT hbase.major_compact('t')";
my @changes = (
	'UPDATE @ SET v = v + 1000 WHERE k % 50 = 1',
	'DELETE FROM @ WHERE k % 70 = 2');

replicates('rows from the base backup');
replicates('more rows in the log', on_twins('t', insert_rows(101, 200)));
replicates('a flush, and rows after it',
	$flush, on_twins('t', insert_rows(201, 300)));
replicates('a bulk load', on_twins('t', insert_rows(1000, 30_000)));
replicates('updates and deletes', on_twins('t', @changes));
replicates('a rollback', 'BEGIN', on_twins('t', 'DELETE FROM @ WHERE k < 99'),
	$flush, 'ROLLBACK');
replicates('compaction and vacuum', $compact, 'VACUUM (FREEZE) t');
replicates('a TRUNCATE', on_twins('t', 'TRUNCATE @', insert_rows(1, 25_000)));
replicates(
	'a new table of the same name',
	'DROP FOREIGN TABLE t; DROP TABLE t_heap',
	create_twins('t'),
	on_twins('t', insert_rows(1000, 30_000), insert_rows(1, 300)));

my $writer = open_session($primary,
	'BEGIN;' . on_twins('t', insert_rows(301, 400), @changes));
replicates('an open transaction is not seen, though flushed', $flush);
$writer->query_safe('COMMIT');
$writer->quit;
replicates('until it commits');

crash($standby);
replicates('after a crash of the standby');

for my $write ('INSERT INTO t VALUES (0)', $flush, $compact)
{
	my (undef, undef, $error) = $standby->psql('postgres', $write);

	like(
		$error,
		qr/read-only transaction|recovery/,
		"refused on a standby: $write");
}

# The heap twin is left out here, so that any conflict is our own.
sub cursor_outlives
{
	my ($name, @sql) = @_;
	my $query = 'SELECT * FROM c ORDER BY k';

	run('SELECT pg_logical_emit_message(true, \'\', \'\')');
	$primary->wait_for_catchup($standby);

	my $original = run($query);
	my $reader = open_session($standby, "BEGIN; DECLARE r CURSOR FOR $query");
	my $rows = $reader->query_safe('FETCH 100 FROM r');

	run(@sql);
	$primary->wait_for_catchup($standby);

	# A conflict may end the session, so take whatever it says before it goes.
	$reader->{stdin} .= "FETCH ALL FROM r;\n";
	$reader->quit;
	chomp($rows .= "\n$reader->{stdout}");

	return like($reader->{stderr}, qr/conflict with recovery/,
		"$name: a conflict")
	  if $reader->{stderr} ne '';
	return ok($rows eq $original, "$name: the original rows");
}

sub fill_c {
	my ($from, $to) = @_;
	return insert_rows($from, $to) =~ s/@/c/r;
}

my @rewrite = ("SELECT hbase.flush('c')", "SELECT hbase.major_compact('c')");

run(create_twins('c'), fill_c(1, 30_000));
cursor_outlives('a cursor while unchanged rows move',
	map { (@rewrite, fill_c($_ * 100_000, $_ * 100_000 + 10_000)) } 1 .. 2);
run(fill_c(-500, 0));
cursor_outlives(
	'a cursor while the log is reused',
	map { ($rewrite[0], fill_c($_ * 1000 + 40_000, $_ * 1000 + 40_500)) }
	  1 .. 3);
cursor_outlives(
	'a cursor while rows are purged and replaced',
	'DELETE FROM c',
	@rewrite,
	'VACUUM (FREEZE) c',
	fill_c(50_000, 90_000));

$writer =
  open_session($primary, 'BEGIN;' . on_twins('t', insert_rows(501, 600)));
replicates(
	'rows in the log before promotion',
	on_twins('t', insert_rows(401, 500)));
$primary->stop('immediate');
$writer->quit;
$standby->promote;
twins_agree($standby, 't', 'after promotion');

$standby->safe_psql(
	'postgres',
	on_twins(
		't',
		insert_rows(501, 600),
		insert_rows(30_001, 40_000), @changes)
	  . "$flush; $compact");
crash($standby);
twins_agree($standby, 't', 'the new primary takes writes and recovers them');

done_testing();
