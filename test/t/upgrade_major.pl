# pg_upgrade to the major version whose pg_config is named by UPGRADE_TO.  The
# extension must be installed there.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use File::Basename qw(dirname);
use HBaseUpgrade qw(test_upgrades);
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'UPGRADE_TO names no pg_config of a newer version' unless $ENV{UPGRADE_TO};

my ($bindir, $error) = run_command([ $ENV{UPGRADE_TO}, '--bindir' ]);
-d $bindir or die "UPGRADE_TO is not a pg_config: $error";
test_upgrades(dirname $bindir);

done_testing();
