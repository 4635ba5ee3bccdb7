# The README's example works on a server that has only been told to preload the
# library.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseGuide;
use PostgreSQL::Test::Cluster;
use Test::More;

my $readme = HBaseGuide->new('README.md');
my $node = PostgreSQL::Test::Cluster->new('readme');
my ($example, $language) = ('', '');

$node->init;
$node->append_conf('postgresql.conf', "shared_preload_libraries = 'hbase_fdw'");
$node->start;

# The blocks before it build and install.
($example, $language) = $readme->take('hbase_fdw') until $language eq 'sql';
is($node->safe_psql('postgres', $example), '42', 'the example');

$node->restart;
is($node->safe_psql('postgres', 'SELECT note FROM calls'), 'first call', 'its row stays');

done_testing();
