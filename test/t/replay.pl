# Replaying the WAL over a base backup rebuilds every page as the primary had
# it, and can stop at any point in time.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseRich qw(create_rich rich_round rich_agrees);
use HBaseTest qw(start_node sql digest_query create_twins on_twins insert_rows
  twins_agree);
use PostgreSQL::Test::Cluster;
use Test::More;

# With consistency checking, recovery fails on a page that comes out different.
my $primary = start_node(
	'primary',
	allows_streaming => 1,
	has_archiving => 1,
	extra => ['--data-checksums'],
	conf => "wal_consistency_checking = 'hbase_fdw'");

sub recover
{
	my ($name, $conf) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);

	$node->init_from_backup(
		$primary, 'base',
		has_restoring => 1,
		standby => 0);
	$node->append_conf('postgresql.conf', "archive_mode = off\n$conf");
	$node->start;
	$node->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()')
	  or die "recovery of $name did not end";
	return $node;
}

sql(create_twins('t'),
	on_twins('t', insert_rows(1000, 12_000), insert_rows(1, 100)));
$primary->backup('base');
sql(create_rich(), rich_round());

sql(on_twins('t', insert_rows(101, 400), 'DELETE FROM @ WHERE k % 90 = 0'),
	"SELECT hbase.flush('t')",
	on_twins(
		't',
		insert_rows(12_001, 30_000),
		'UPDATE @ SET v = -v WHERE k % 80 = 1'),
	"SELECT pg_create_restore_point('midway')");
my $midway = sql(digest_query('t_heap'));

sql("SELECT hbase.flush('t'), hbase.major_compact('t')",
	on_twins(
		't',
		'DELETE FROM @ WHERE k > 28000',
		'VACUUM (FREEZE) @',
		insert_rows(401, 500)),
	on_twins('t', q{INSERT INTO @ VALUES (0, 0, repeat('long', 50000))}),
	create_twins('u'),
	on_twins(
		'u',
		insert_rows(1, 10),
		'TRUNCATE @',
		insert_rows(1, 10_000),
		'VACUUM FULL @'));
sql(rich_round());
my $final = sql(digest_query('t_heap'));

my $segment = sql('SELECT pg_walfile_name(pg_switch_wal())');
$primary->poll_query_until('postgres',
	"SELECT last_archived_wal >= '$segment' FROM pg_stat_archiver")
  or die 'the WAL was not archived';
$primary->stop;

my $node = recover('midway',
	"recovery_target_name = 'midway'\nrecovery_target_action = promote");
is($node->safe_psql('postgres', digest_query('t')),
	$midway, 'recovery to a restore point');
rich_agrees($node, 'with blob files, an index and a wide column');
$node->stop;

$node = recover('final', '');
is($node->safe_psql('postgres', digest_query('t')),
	$final, 'recovery to the end');
twins_agree($node, 'u', 'a table made after the backup');
rich_agrees($node, 'and one whose space was reused');

$node->safe_psql('postgres',
	on_twins('t', insert_rows(501, 600)) . "SELECT hbase.flush('t')");
twins_agree($node, 't', 'the recovered table takes writes');

done_testing();
