# Run each file of test/pgtap on one server.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('pgtap');
$node->init;
$node->append_conf('postgresql.conf', slurp_file('test/test.conf'));
$node->start;

plan skip_all => 'pgTAP is not installed for this server'
  unless $node->safe_psql('postgres',
	q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pgtap'});

$node->safe_psql('postgres',
	'CREATE EXTENSION pgtap; CREATE EXTENSION hbase_fdw');
$node->command_ok([ 'pg_prove', '--dbname', 'postgres', $_ ], $_)
  for glob 'test/pgtap/*.sql';

done_testing();
