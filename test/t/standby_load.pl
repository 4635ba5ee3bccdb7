# While the primary loads, flushes, compacts, splits and reuses space, a base
# backup is sound, and a standby gives the right rows or a recovery conflict.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseRich qw(create_rich rich_round rich_queries compare_rich rich_agrees);
use HBaseTest qw(start_node start_standby open_session);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $ROUNDS = $ENV{ROUNDS} // 3;

# With checksums, pg_basebackup checks each page that it copies.
my $primary = start_node(
	'primary',
	allows_streaming => 1,
	extra => ['--data-checksums'],
	conf => "autovacuum = off\nwal_keep_size = 1GB\nlog_statement = none");
my $script = $primary->basedir . '/round.sql';
my $standby;

append_to_file($script, rich_round());
$primary->safe_psql('postgres', create_rich() . rich_round());

sub rounds_begun
{
	return $primary->safe_psql('postgres', 'SELECT last_value FROM rounds');
}

# Calls the function again and again beside a writer, until that has done the
# given number of rounds and the function returns true.
sub under_load
{
	my ($rounds, $function) = @_;
	my $final = rounds_begun() + $rounds;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default + $rounds;
	my $output = '';
	my $writer = IPC::Run::start(
		[ qw(pgbench --no-vacuum --time=3600 --file), $script, $primary->connstr('postgres') ],
		'>&', \$output);

	while (!$function->() || rounds_begun() <= $final)
	{
		$writer->pump_nb;
		die "the writer failed, or nothing could be read: $output"
		  if !$writer->pumpable || time > $deadline;
	}
	$writer->kill_kill;
	$primary->poll_query_until('postgres',
		"SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'")
	  or die 'the writer did not leave';
	$primary->safe_psql('postgres', "SELECT pg_logical_emit_message(true, '', '')");
	$primary->wait_for_catchup($standby);
	return;
}

# What the standby said under load, other than that the twins are the same.  A
# cursor on the index, which also fetches large values, is open throughout.
sub read_under_load
{
	my $query = 'SELECT v, k, md5(photo), tags FROM rich WHERE v < 300 ORDER BY v, k';
	my $expected = $primary->safe_psql('postgres', $query =~ s/rich/rich_heap/r);
	my $reader = open_session($standby, "SET enable_sort = off; BEGIN; DECLARE r CURSOR FOR $query");
	my $rows = $reader->query_safe('FETCH 10 FROM r');
	my ($agreed, @wrong, $errors);

	under_load(
		$ROUNDS,
		sub {
			my (undef, $out, $error) =
			  $standby->psql('postgres', compare_rich(), on_error_stop => 0);

			$agreed += grep { $_ eq 'same' } split /\n/, $out;
			push @wrong, grep { $_ ne 'same' } split /\n/, $out;
			$errors .= "$error\n";
			return $agreed >= 20;
		});

	$reader->{stdin} .= "FETCH ALL FROM r;\n";
	$reader->quit;
	push @wrong, 'the cursor'
	  if $reader->{stderr} eq '' && "$rows\n$reader->{stdout}" ne "$expected\n";
	$errors .= $reader->{stderr};
	push @wrong, grep { !/conflict with recovery/ } $errors =~ /(?:ERROR|FATAL|PANIC):.*/g;
	note "$agreed answers were right";
	return join("\n", @wrong), $errors;
}

under_load(
	1,
	sub {
		$standby //= start_standby($primary, 'standby', 'max_standby_streaming_delay = 0');
	});
$primary->command_ok([ 'pg_verifybackup', $primary->backup_dir . '/standby' ],
	'pg_verifybackup accepts a backup taken under load');
rich_agrees($standby, 'a standby made from it');

is( $standby->safe_psql(
		'postgres',
		"SELECT bool_or(is_mob), count(DISTINCT tree) FROM hbase.store_files('rich')"),
	't|3',
	'it has blob files, an index and a wide column');

my $explain = join '', map { 'EXPLAIN (COSTS OFF) ' . s/@/rich/r . ";\n" } rich_queries();
my $plans = $standby->safe_psql('postgres', $explain);
like($plans, $_, "its plans have $_")
  for qr/Aggregat\w+: max/, qr/Covering Index: rich_by_v/, qr/  Index: rich_by_v/, qr/Key Ranges/;

my ($wrong, $errors) = read_under_load();
is($wrong, '', 'under load, the right rows or a conflict');

# As with a heap table, feedback does not cover the lock that truncation takes,
# nor the pins that queries hold on pages of the twin and the catalogs.
$primary->safe_psql('postgres', 'ALTER TABLE rich_store SET (vacuum_truncate = false)');
$primary->wait_for_catchup($standby);
$standby->append_conf('postgresql.conf', 'hot_standby_feedback = on');
$standby->reload;
$primary->poll_query_until('postgres', 'SELECT backend_xmin IS NOT NULL FROM pg_stat_replication')
  or die 'the standby sent no feedback';

($wrong, $errors) = read_under_load();
is($wrong, '', 'with feedback, the right rows');
unlike($errors, qr/row versions|relation lock/, 'and no conflict');

$primary->stop('immediate');
$standby->promote;
$standby->safe_psql('postgres', rich_round());
rich_agrees($standby, 'promoted, it carries on');

done_testing();
