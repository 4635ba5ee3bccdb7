# Commands that lock only the store get along with DDL on its table.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node start_standby open_session);
use Test::More;

my $node = start_node(
	'main',
	allows_streaming => 1,
	conf => "autovacuum_naptime = 1\nautovacuum_freeze_max_age = 100000\nlog_statement = none");

$node->safe_psql(
	'postgres', <<~'SQL');
	CREATE TABLE parent (k int NOT NULL, v int) PARTITION BY RANGE (k);
	CREATE FOREIGN TABLE t PARTITION OF parent DEFAULT SERVER hbase OPTIONS (rowkey 'k');
	CREATE DOMAIN doomed AS int;
	ALTER TABLE parent ADD d doomed;
	INSERT INTO t VALUES (0, 0);
	ALTER TABLE t_store SET (autovacuum_enabled = off);
	SQL

# A reader or a vacuum of the store relies on its lock to keep the table's
# definition still, so each of these has to wait for it.
my $rows = 1;
for my $ddl (
	'ALTER TABLE parent ADD w int',
	'ALTER TABLE parent RENAME w TO x',
	'ALTER TABLE parent DROP x',
	'ALTER FOREIGN TABLE t ADD CHECK (v >= 0)',
	'ALTER FOREIGN TABLE t ALTER v SET NOT NULL',
	"ALTER FOREIGN TABLE t OPTIONS (ADD versions '2')",
	'DROP DOMAIN doomed CASCADE',
	'CREATE TABLE sibling PARTITION OF parent FOR VALUES FROM (100) TO (200)',
	'ALTER TABLE parent DETACH PARTITION t; ALTER TABLE parent ATTACH PARTITION t DEFAULT')
{
	my $holder  = open_session($node, 'BEGIN; SELECT FROM t_store');
	my $changer = open_session($node, 'SET client_min_messages = error');

	$changer->query_until(qr/sent/, "\\echo sent\n$ddl;\n");
	ok( $node->poll_query_until(
			'postgres',
			"SELECT count(*) > 0 FROM pg_locks WHERE relation = 't_store'::regclass AND NOT granted"),
		"$ddl waits for the store");
	is($holder->query_safe(q{SELECT count(*) FROM t_store, string_to_table(lines, E'\n'); COMMIT}),
		$rows, 'which can be read meanwhile');
	$changer->query_safe("INSERT INTO t VALUES ($rows, 0)");
	$rows++;
	$_->quit for $holder, $changer;
}

# Autovacuum is off for the store, so only the threat of wraparound brings it.
$node->safe_psql(
	'postgres', <<~'SQL');
	SET synchronous_commit = off;
	DO $$ BEGIN FOR i IN 1..101000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$;
	SQL
ok( $node->poll_query_until(
		'postgres',
		"SELECT age(relfrozenxid) < 50000 FROM pg_class WHERE relname = 't_store'"),
	'an anti-wraparound vacuum advances relfrozenxid');
is($node->safe_psql('postgres', 'SELECT count(*) FROM t'), $rows, 'and keeps the rows');

my $standby = start_standby($node, 'standby');
my $reads   = "TABLE t_store; SELECT region_id, store_files FROM hbase.regions('t')";

is( $standby->safe_psql('postgres', $reads),
	$node->safe_psql('postgres', $reads),
	'a standby can be dumped, and lists regions');
like(
	($standby->psql('postgres', "SELECT hbase.$_('t')"))[2],
	qr/cannot execute hbase\.$_\(\) during recovery/,
	"$_ is refused on a standby") for qw(flush compact major_compact);

done_testing();
