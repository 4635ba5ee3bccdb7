# New connections recall a table's store from shared memory.  That must not
# mislead them when the same OIDs come to mean something else.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node sql);
use Test::More;

my $node = start_node('main', conf => 'hbase.max_workers = 0');
my $create = 'CREATE DATABASE twin TEMPLATE model OID 100000';
my $restore =
  'CREATE TABLE kept (action text, rowkey text, cells text, lines text)';

sub in_twin
{
	my ($statements) = @_;

	return $node->safe_psql('twin', $statements);
}

sql('CREATE DATABASE model');
$node->safe_psql('model', <<~'SQL');
	CREATE EXTENSION IF NOT EXISTS hbase_fdw;
	CREATE FOREIGN TABLE t (k int) SERVER hbase OPTIONS (rowkey 'k', store 'kept');
	SQL

sql($create);
in_twin("BEGIN; $restore; INSERT INTO t VALUES (1); ROLLBACK");
like(
	($node->psql('twin', 'TABLE t'))[2],
	qr/store of table "t" is missing/,
	'a store that was rolled back is forgotten');

in_twin("$restore; INSERT INTO t VALUES (2)");
is(in_twin('TABLE t'), 2, 'the next one is found');
in_twin('TRUNCATE t; INSERT INTO t VALUES (3)');
is(in_twin('TABLE t'), 3, 'and again after its catalog row has changed');

sql('DROP DATABASE twin', $create);
like(
	($node->psql('twin', 'TABLE t'))[2],
	qr/store of table "t" is missing/,
	'a new database with the same OID does not inherit it');

done_testing();
