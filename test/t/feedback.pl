# With hot_standby_feedback, the primary keeps all that a standby's query needs:
# its pages, its row versions, and the commit log for its transaction IDs.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node start_standby sql open_session create_twins insert_rows);
use PostgreSQL::Test::Utils;
use Test::More;

my $primary =
  start_node('primary', allows_streaming => 1, conf => 'autovacuum = off');

sub fill
{
	my ($table, $from, $to) = @_;
	return insert_rows($from, $to) =~ s/@/$table/r;
}

# Two tables whose transactions lie two segments back in the commit log.  A
# cursor comes to all but the first of them only after its first rows.
sql('ALTER DATABASE template0 ALLOW_CONNECTIONS true');
for my $table (qw(aged overdue))
{
	sql(create_twins($table), fill($table, 1, 12_000), fill($table, 20_000, 32_000),
		'BEGIN', fill($table, 40_000, 40_100), 'ROLLBACK');
}
$primary->stop;
system_or_bail('pg_resetwal', '-x', 2 * 1024 * 1024, $primary->data_dir);
$primary->start;
sql('SELECT pg_current_xact_id()');

my $standby = start_standby($primary, 'standby',
	"max_standby_streaming_delay = 0\nhot_standby_feedback = on");

# Uses a transaction ID, whose commit sends the WAL of whatever came before.
sub replay
{
	sql("SELECT pg_logical_emit_message(true, '', '')");
	$primary->wait_for_catchup($standby);
	return;
}

my $xmin_query = 'SELECT pg_snapshot_xmin(pg_current_snapshot())';

# A reload makes the standby report at once.
sub await_feedback
{
	my ($xmin) = @_;

	$standby->reload;
	$primary->poll_query_until('postgres',
		"SELECT backend_xmin::text::int8 >= $xmin FROM pg_stat_replication")
	  or die 'the standby sent no feedback';
	return;
}

# A half-read cursor, of whose snapshot the primary has heard.
sub start_reading
{
	my ($table) = @_;
	my $query = "SELECT * FROM $table ORDER BY k";

	replay();

	my $session = open_session($standby, "BEGIN; DECLARE r CURSOR FOR $query");
	my $rows = $session->query_safe('FETCH 10 FROM r');

	await_feedback($session->query_safe($xmin_query));
	return { session => $session, rows => $rows, expected => sql($query) };
}

# What went wrong with the rest of the rows, if anything.
sub finish_reading
{
	my ($reader) = @_;
	my $session = $reader->{session};

	replay();
	$session->{stdin} .= "FETCH ALL FROM r;\n";
	$session->quit;
	return $session->{stderr} if $session->{stderr} ne '';
	return "$reader->{rows}\n$session->{stdout}" eq "$reader->{expected}\n" ? '' : 'wrong rows';
}

sub let_standby_move_on
{
	replay();
	await_feedback(sql($xmin_query));
	return;
}

sub age
{
	my ($table) = @_;
	return sql("SELECT age(relfrozenxid) FROM pg_class WHERE relname = '${table}_store'");
}

my $reader = start_reading('overdue');
sql('SET vacuum_failsafe_age = 1000000', 'VACUUM (FREEZE, TRUNCATE false) overdue');
cmp_ok(age('overdue'), '<', 100, 'near wraparound, freezing does not wait for a standby');
like(finish_reading($reader), qr/conflict with recovery/, 'whose query gets a conflict');

$reader = start_reading('aged');
$primary->command_ok([qw(vacuumdb --all --freeze --no-truncate)], 'VACUUM FREEZE everywhere');
is(finish_reading($reader), '', 'a query that began before freezing has its commit log');

let_standby_move_on();
sql('VACUUM aged');
cmp_ok(age('aged'), '<', 100, 'relfrozenxid advances once the standby has moved on');
ok(!-e $primary->data_dir . '/pg_xact/0000', 'and the commit log is truncated');

# The query's snapshot is newer than the compaction's manifest, but it still
# finds the files that are being replaced.
sql(create_twins('t'), fill('t', 20_000, 40_000), fill('t', 40_001, 60_000));
sql("ALTER SYSTEM SET hbase.debug_pause_at = 'installing'", 'SELECT pg_reload_conf()');
$primary->poll_query_until('postgres', 'SHOW hbase.debug_pause_at', 'installing')
  or die 'the setting was not reloaded';

my $compactor = open_session($primary, '');
$compactor->query_until(qr/started/, "\\echo started\nSELECT hbase.major_compact('t');\n");
$primary->poll_query_until('postgres', 'SELECT phase FROM hbase.stat_progress', 'installing')
  or die 'the compaction did not pause';
$reader = start_reading('t');
sql('ALTER SYSTEM RESET hbase.debug_pause_at', 'SELECT pg_reload_conf()');
$compactor->query_safe('');
$compactor->quit;
sql(fill('t', 60_001, 80_000), fill('t', 80_001, 99_000));
is(finish_reading($reader), '', 'a query that began as a compaction was being installed');

# Of two writers of a row, the later has the lower ID.  A third transaction's
# lies between theirs, and is the query's xmin.
my ($late, $between) = map { open_session($primary, 'BEGIN; SELECT pg_current_xact_id()') } 1, 2;
sql('INSERT INTO t VALUES (1, 1, $$kept$$)');
$late->query_safe('UPDATE t SET v = 2 WHERE k = 1; COMMIT');
$reader = start_reading('t');
sql("SELECT hbase.flush('t')");
is(finish_reading($reader), '', 'a query beside a flush of writes whose IDs are out of order');
$_->quit for $late, $between;

# Space comes back, though later than without a standby.
my $size = "SELECT pg_relation_size('t_store')";
my $before = sql($size);
sql('DELETE FROM t');
for (1 .. 4)
{
	let_standby_move_on();
	sql("SELECT hbase.major_compact('t')", 'VACUUM t');
}
cmp_ok(sql($size), '<', $before / 4, 'the store shrinks once the standby has moved on');

done_testing();
