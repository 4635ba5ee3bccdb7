# A store in a publication refuses writes, since subscribers would not get them.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('publisher');
$node->init(allows_streaming => 'logical');
$node->append_conf('postgresql.conf', q{shared_preload_libraries = 'hbase_fdw'});
$node->start;
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION hbase_fdw;
	CREATE FOREIGN TABLE t (rowkey text, v int) SERVER hbase;
	INSERT INTO t VALUES ('a', 1);
	CREATE PUBLICATION everything FOR ALL TABLES;
});

my @writes = (
	q{INSERT INTO t VALUES ('b', 2)},
	q{INSERT INTO t SELECT g, g FROM generate_series(1, 10) g},
	q{UPDATE t SET v = 3},
	q{SELECT hbase.put('t', 'c', 'cf:v', int4send(4))},
	q{DELETE FROM t},
	q{TRUNCATE t});

for my $write (@writes)
{
	my (undef, undef, $error) = $node->psql('postgres', $write);
	like($error, qr/because[ ]it[ ]is[ ]in[ ]a[ ]publication/x, "refused: $write");
}
is($node->safe_psql('postgres', 'SELECT * FROM t'), 'a|1', 'the table is unchanged, and readable');

$node->safe_psql('postgres', 'DROP PUBLICATION everything');
is($node->psql('postgres', $_), 0, "without the publication: $_") for @writes;

done_testing();
