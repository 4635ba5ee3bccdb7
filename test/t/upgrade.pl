# pg_upgrade carries over every table whole, with rows that were never flushed.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseSample qw(create_sample describe_sample);
use HBaseTest   qw(start_node);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my @initdb = (extra => [ '--encoding=UTF8', '--no-locale' ]);
my $old    = start_node('old', @initdb, conf => 'autovacuum = off');
my $new    = PostgreSQL::Test::Cluster->new('new');
my $bindir = $old->config_data('--bindir');
my $frozen = "SELECT relfrozenxid, relminmxid FROM pg_class WHERE relname = 'tuned_store'";

create_sample($old, 'postgres');
cmp_ok($old->safe_psql('postgres', "SELECT sum(memstore_bytes) FROM hbase.regions('tuned')"),
	'>', 0, 'some rows are only in the log');
my $sample  = describe_sample($old, 'postgres');
my $horizon = $old->safe_psql('postgres', $frozen);
$old->stop;

$new->init(@initdb);
$new->append_conf('postgresql.conf',
	"shared_preload_libraries = 'hbase_fdw'\nautovacuum = off");

# pg_upgrade leaves scripts in the current directory.
chdir $PostgreSQL::Test::Utils::tmp_check or BAIL_OUT("chdir: $!");
command_ok(
	[
		'pg_upgrade', '--no-sync',
		'-b' => $bindir,
		'-B' => $bindir,
		'-d' => $old->data_dir,
		'-D' => $new->data_dir,
		'-p' => $old->port,
		'-P' => $new->port,
		'-s' => $new->host
	],
	'pg_upgrade');
$new->start;

is(describe_sample($new, 'postgres'),    $sample,  'all is as it was');
is($new->safe_psql('postgres', $frozen), $horizon, 'so is relfrozenxid');

$new->safe_psql('postgres', 'VACUUM FREEZE');
is(describe_sample($new, 'postgres'), $sample, 'also once flushed and frozen');

is( $new->safe_psql(
		'postgres', <<~'SQL'),
		INSERT INTO renamed VALUES (3, 'a', 'b', 'c');
		SELECT * FROM renamed ORDER BY 1;
		DROP FOREIGN TABLE renamed;
		SELECT to_regclass('renamed_store') IS NULL;
		SQL
	"1|a3|b1||42\n2|a2|b2||42\n3|a|b|c|42\nt",
	'tables can be written to, and are still tied to their stores');

done_testing();
