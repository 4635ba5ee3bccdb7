# The commands of docs/replication.md do what it says: a standby, recovery to a
# point in time, promotion and pg_rewind.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseGuide;
use HBaseRich qw(create_rich rich_round rich_agrees);
use HBaseTest qw(start_node digest_query);
use PostgreSQL::Test::Cluster;
use Test::More;

my $primary = start_node('primary', allows_streaming => 1);
my ($standby, $restored) = map { PostgreSQL::Test::Cluster->new($_) } qw(standby restored);
my $guide = HBaseGuide->new(
	'docs/replication.md',
	calls => 'rich',
	pg_basebackup => 'pg_basebackup --no-sync',
	pg_rewind => 'pg_rewind --no-sync',
	5432 => $primary->port,
	5433 => $standby->port,
	5434 => $restored->port,
	'/srv/archive' => $primary->archive_dir,
	'/srv/backup' => $primary->backup_dir . '/base',
	map { ('/srv/' . $_->name => $_->data_dir, '/srv/' . $_->name . '.log' => $_->logfile) }
	  $primary, $standby, $restored);

# For a block that starts the node, which must be known to be stopped later.
sub start_by_guide
{
	my ($heading, $node) = @_;

	$guide->run($heading, $primary);
	$node->_update_pid(1);
	return;
}

sub await
{
	my ($node, $query) = @_;

	return $node->poll_query_until('postgres', $query) || die "timed out: $query";
}

my $digest = digest_query('rich');

$guide->run('The primary', $primary);
$primary->restart;
$primary->safe_psql('postgres', create_rich() . rich_round());

start_by_guide('Standbys', $standby);
$guide->run('Recovery conflicts', $primary);
$guide->run('Point-in-time recovery', $primary);
$primary->safe_psql('postgres', rich_round());
$guide->substitute('2026-03-01 12:00:00+00' => $primary->safe_psql('postgres', 'SELECT now()'));
my $earlier = $primary->safe_psql('postgres', $digest);

$primary->safe_psql('postgres', rich_round());
my $segment = $primary->safe_psql('postgres', 'SELECT pg_walfile_name(pg_switch_wal())');
await($primary, "SELECT last_archived_wal >= '$segment' FROM pg_stat_archiver");

start_by_guide('Point-in-time recovery', $restored);
await($restored, 'SELECT NOT pg_is_in_recovery()');
is($restored->safe_psql('postgres', $digest), $earlier, 'recovery to a point in time');
rich_agrees($restored, 'gives a sound table');
$restored->stop;

my $lsn = $primary->lsn('flush');
await($standby, "SELECT pg_last_wal_replay_lsn() >= '$lsn'");
rich_agrees($standby, 'the standby');

# Each server puts files of its own on the same pages.  The old primary crashes,
# so pg_rewind has to recover it in single-user mode.
$standby->safe_psql('postgres', "ALTER SYSTEM SET primary_conninfo = ''; SELECT pg_reload_conf()");
await($standby, 'SELECT count(*) = 0 FROM pg_stat_wal_receiver');
$primary->safe_psql('postgres', "SELECT setval('rounds', 50);\n" . rich_round() . 'CHECKPOINT');
$primary->stop('immediate');

$guide->run('Failover', $standby);
$standby->safe_psql('postgres', rich_round());
rich_agrees($standby, 'the new primary');

start_by_guide('Failover', $primary);
$standby->safe_psql('postgres', rich_round());
$lsn = $standby->lsn('flush');
await($primary, "SELECT pg_last_wal_replay_lsn() >= '$lsn'");
is( $primary->safe_psql('postgres', $digest),
	$standby->safe_psql('postgres', $digest),
	'after pg_rewind, the old primary follows the new one');
rich_agrees($primary, 'with a sound table');

# "make ha-demo" uses that one.
$guide->all_used('Automatic failover with Patroni');

done_testing();
