# A hot standby answers as the primary does, never shows rows from reused space,
# and takes over when promoted.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node start_standby sql crash open_session create_twins
  on_twins insert_rows twins_agree);
use Test::More;

my $primary =
  start_node('primary', allows_streaming => 1, conf => 'autovacuum = off');

sql(create_twins('t'), on_twins('t', insert_rows(1, 100)));
my $standby =
  start_standby($primary, 'standby', 'max_standby_streaming_delay = 0');

# A commit of its own sends the WAL of whatever came before it.
my $send_wal = "SELECT pg_logical_emit_message(true, '', '')";

sub replicates
{
	my ($name, @sql) = @_;

	sql(@sql, $send_wal);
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

# A cursor on the standby is half read when the primary runs the statements.
# The heap twin is left out here, so that any conflict is our own.
sub cursor_outlives
{
	my ($name, $may_conflict, @sql) = @_;
	my $query = 'SELECT * FROM c ORDER BY k';

	sql($send_wal);
	$primary->wait_for_catchup($standby);

	my $original = sql($query);
	my $reader = open_session($standby, "BEGIN; DECLARE r CURSOR FOR $query");
	my $rows = $reader->query_safe('FETCH 100 FROM r');

	sql(@sql, $send_wal);
	$primary->wait_for_catchup($standby);

	# A conflict may end the session, so take whatever it says before it goes.
	$reader->{stdin} .= "FETCH ALL FROM r;\n";
	$reader->quit;
	chomp($rows .= "\n$reader->{stdout}");

	return like($reader->{stderr}, qr/conflict with recovery/,
		"$name: a conflict")
	  if $may_conflict && $reader->{stderr} ne '';
	return ok($rows eq $original, "$name: the original rows")
	  || diag $reader->{stderr};
}

sub fill_c {
	my ($from, $to) = @_;
	return insert_rows($from, $to) =~ s/@/c/r;
}

sub cursors_outlive
{
	my ($name, $may_conflict) = @_;
	my @rewrite =
	  ("SELECT hbase.flush('c')", "SELECT hbase.major_compact('c')");

	sql('TRUNCATE c', fill_c(1, 30_000));
	cursor_outlives("$name, while unchanged rows move",
		$may_conflict,
		map { (@rewrite, fill_c($_, $_ + 10_000)) } 100_000, 200_000);
	sql(fill_c(-500, 0));
	cursor_outlives(
		"$name, while the log is reused",
		$may_conflict, map { ($rewrite[0], fill_c($_, $_ + 500)) } 41_000,
		42_000, 43_000);
	cursor_outlives(
		"$name, while rows are purged and replaced",
		$may_conflict, 'DELETE FROM c',
		@rewrite,
		'VACUUM (FREEZE) c',
		fill_c(50_000, 90_000));
	return;
}

sql(create_twins('c'));
cursors_outlive('a cursor', 1);

$standby->append_conf('postgresql.conf', 'hot_standby_feedback = on');
$standby->restart;
$primary->poll_query_until('postgres',
	'SELECT backend_xmin IS NOT NULL FROM pg_stat_replication')
  or die 'the standby sent no feedback';
cursors_outlive('a cursor with feedback', 0);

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
