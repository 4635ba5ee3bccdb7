# pg_upgrade to a new cluster of the same version.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseUpgrade qw(test_upgrades);
use Test::More;

test_upgrades();

done_testing();
