# Vacuum leaves no transaction ID behind, so the commit log can be truncated
# without a committed row going or an aborted one coming back.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node sql create_twins on_twins insert_rows twins_agree);
use PostgreSQL::Test::Utils;
use Test::More;

my $XIDS_PER_SEGMENT = 1024 * 1024;

my $node = start_node('main', conf => 'autovacuum = off');

# Use up the transaction IDs before a segment of the commit log, at no cost.
sub skip_to_segment
{
	my ($segment) = @_;

	$node->stop;
	system_or_bail('pg_resetwal', '-x', $segment * $XIDS_PER_SEGMENT,
		$node->data_dir);
	$node->start;
	sql('SELECT pg_current_xact_id()');
	return;
}

my $store_age =
  "SELECT age(relfrozenxid) FROM pg_class WHERE relname = 't_store'";

sql('ALTER DATABASE template0 ALLOW_CONNECTIONS true', create_twins('one'),
	'INSERT INTO one VALUES (1, 1)', 'BEGIN',
	'INSERT INTO one VALUES (2, 2)', 'ROLLBACK');

# Both fates, in bulk-loaded files, in flushed files and in the log.
sql(create_twins('t'));
for my $case ([ 'COMMIT', 0 ], [ 'ROLLBACK', 20_000 ])
{
	my ($ending, $from) = @$case;

	sql('BEGIN',
		on_twins(
			't',
			insert_rows($from + 1000, $from + 12_000),
			insert_rows($from, $from + 99)),
		on_twins('t', "DELETE FROM @ WHERE k % 100 = $from / 1000"),
		"SELECT hbase.flush('t')",
		on_twins('t', 'UPDATE @ SET v = v + 1000 WHERE k % 300 = 1'),
		$ending);
}

skip_to_segment(2);
cmp_ok(sql($store_age), '>', $XIDS_PER_SEGMENT, 'the store has aged');

$node->command_ok([qw(vacuumdb --all --freeze)], 'VACUUM FREEZE everywhere');
cmp_ok(sql($store_age), '<', 100, 'relfrozenxid has advanced');
cmp_ok(sql('SELECT max(age(datfrozenxid)) FROM pg_database'),
	'<', 100, 'and so has datfrozenxid');
ok(!-e $node->data_dir . '/pg_xact/0000', 'the commit log is truncated');

$node->restart;
is(sql('SELECT k FROM one'), '1', 'exactly the committed row shows');
twins_agree($node, 't', 'files and log keep what was committed');

# Left alone, a table is frozen by autovacuum.
sql(on_twins('t', insert_rows(100, 200)), 'BEGIN',
	on_twins('t', insert_rows(201, 300)), 'ROLLBACK');
$node->append_conf('postgresql.conf',
	"autovacuum_freeze_max_age = 100000\nautovacuum_naptime = 1\nautovacuum = on"
);
skip_to_segment(4);
ok($node->poll_query_until('postgres', "SELECT ($store_age) < 100000"),
	'autovacuum advances relfrozenxid');
twins_agree($node, 't', 'and changes no answer');

done_testing();
