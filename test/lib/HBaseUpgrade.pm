# pg_upgrade, in copy and in link mode, carries over every table whole, with rows
# that were never flushed.
package HBaseUpgrade;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use HBaseRich qw(create_rich rich_round rich_agrees);
use HBaseSample qw(create_sample describe_sample);
use HBaseTest qw(start_node);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw(test_upgrades);

my @INITDB = (extra => [qw(--encoding=UTF8 --no-locale --data-checksums)]);
my $HORIZON = "SELECT relfrozenxid, relminmxid FROM pg_class WHERE relname = 'tuned_store'";

sub upgrade
{
	my ($old, $mode, $installation) = @_;
	my $new = PostgreSQL::Test::Cluster->new($mode, install_path => $installation);

	$new->init(@INITDB);
	$new->append_conf('postgresql.conf',
		"shared_preload_libraries = 'hbase_fdw'\nautovacuum = off\njit = off");

	# pg_upgrade leaves scripts in the current directory.
	chdir $PostgreSQL::Test::Utils::tmp_check or BAIL_OUT("chdir: $!");
	my $upgraded = run_log(
		[
			$new->installed_command('pg_upgrade'), '--no-sync', $mode eq 'link' ? '--link' : (),
			'-b' => $old->config_data('--bindir'),
			'-B' => $new->config_data('--bindir'),
			'-d' => $old->data_dir,
			'-D' => $new->data_dir,
			'-p' => $old->port,
			'-P' => $new->port,
			'-s' => $new->host
		]);

	ok($upgraded, "$mode: pg_upgrade from " . $old->pg_version . ' to ' . $new->pg_version)
	  or die map { slurp_file($_) } glob $new->data_dir . '/pg_upgrade_output.d/*/{*.txt,log/*dump_*.log}';
	$new->start;
	return $new;
}

# From version 17 on, all privileges include MAINTAIN.
sub describe
{
	my ($node) = @_;

	return describe_sample($node, 'postgres') =~ s{=arwdDxtm/}{=arwdDxt/}gr;
}

sub check_upgraded
{
	my ($new, $mode, $sample, $horizon) = @_;

	is(describe($new), $sample, "$mode: all is as it was");
	is($new->safe_psql('postgres', $HORIZON), $horizon, "$mode: so is relfrozenxid");

	$new->safe_psql('postgres', 'VACUUM FREEZE');
	is(describe($new), $sample, "$mode: also once flushed and frozen");

	is( $new->safe_psql(
			'postgres', <<~'SQL'),
			INSERT INTO renamed VALUES (3, 'a', 'b', 'c');
			SELECT * FROM renamed ORDER BY 1;
			DROP FOREIGN TABLE renamed;
			SELECT to_regclass('renamed_store') IS NULL;
			SQL
		"1|a3|b1||42\n2|a2|b2||42\n3|a|b|c|42\nt",
		"$mode: tables can be written to, and are still tied to their stores");

	$new->safe_psql('postgres', rich_round());
	rich_agrees($new, "$mode: blob files, an index and a wide column go on working");
	return;
}

# The new server's programs are in the directory bin of the given one.  Without
# that, they are the old server's.
sub test_upgrades
{
	my ($installation) = @_;
	my $old = start_node('old', @INITDB, conf => 'autovacuum = off');

	create_sample($old, 'postgres');
	$old->safe_psql('postgres', create_rich() . rich_round());
	is( $old->safe_psql(
			'postgres',
			"SELECT count(*) FROM hbase.stat_tables WHERE relname IN ('tuned', 'rich') AND memstore_bytes > 0"),
		2,
		'some rows are only in the log');

	my @before = (describe($old), $old->safe_psql('postgres', $HORIZON));

	$old->stop;

	# Linking uses up the old cluster.
	for my $mode (qw(copy link))
	{
		my $new = upgrade($old, $mode, $installation);

		check_upgraded($new, $mode, @before);
		$new->stop;
	}
	return;
}

1;
