# Crash recovery keeps exactly what was committed or prepared, wherever it was:
# in the log, in flushed or compacted files, or loaded in bulk.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node sql crash open_session create_twins on_twins
  insert_rows twins_agree);
use Test::More;

my $node = start_node('main', conf => 'wal_level = replica');

sub survives
{
	my ($name, @sql) = @_;

	sql(@sql);
	crash($node);
	return twins_agree($node, 't', $name);
}

my $flush = "SELECT hbase.flush('t')";
my @changes = (
	'UPDATE @ SET v = v + 1000, note = NULL WHERE k % 50 = 1',
	'DELETE FROM @ WHERE k % 70 = 2');

survives('an empty table', create_twins('t'));

# Its pages reach the file before its WAL does.
crash($node, open_session($node, 'BEGIN; INSERT INTO t VALUES (1, 1)'));
twins_agree($node, 't', 'a first write that was cut off');

survives('rows in the log', on_twins('t', insert_rows(1, 300)));
survives('a flush, and changes after it', $flush, on_twins('t', @changes));
survives('a bulk load', on_twins('t', insert_rows(1000, 30_000)));
is(sql("SELECT count(*) FROM hbase.regions('t') WHERE store_files > 0"),
	3, 'which went straight to the files of every region');
survives(
	'changes on both sides of a checkpoint',
	on_twins('t', @changes),
	'CHECKPOINT', on_twins('t', insert_rows(301, 400)));
survives(
	'compaction, and reuse of the space',
	$flush,
	"SELECT hbase.major_compact('t')",
	on_twins('t', insert_rows(30_001, 40_000)));
survives('a vacuum',
	on_twins('t', 'DELETE FROM @ WHERE k > 25000', 'VACUUM (FREEZE) @'));
survives(
	'a transaction with a savepoint undone',
	'BEGIN',
	on_twins('t', insert_rows(401, 500)),
	'SAVEPOINT s',
	on_twins('t', insert_rows(30_001, 40_000), @changes),
	$flush,
	'ROLLBACK TO s',
	'COMMIT');

# The checkpoint puts the open transaction's work on disk.
my $session = open_session($node,
	'BEGIN;' . on_twins('t', insert_rows(30_001, 40_000), @changes) . $flush);
$session->query_safe(on_twins('t', insert_rows(501, 600)) . 'CHECKPOINT');
crash($node, $session);
twins_agree($node, 't', 'an open transaction leaves nothing');
survives('and its keys are free',
	on_twins('t', insert_rows(501, 600), insert_rows(30_001, 40_000)));

for my $ending ('ROLLBACK', 'COMMIT')
{
	survives(
		'a prepared transaction stays unseen',
		'BEGIN',
		on_twins(
			't', insert_rows(601, 700),
			insert_rows(40_001, 50_000), @changes),
		"PREPARE TRANSACTION 'p'");
	survives(
		'also when flushed, compacted and vacuumed',
		$flush,
		"SELECT hbase.major_compact('t')",
		'VACUUM (FREEZE) t');

	for my $write (
		'INSERT INTO t VALUES (650)',
		'INSERT INTO t VALUES (45000)',
		'DELETE FROM t WHERE k = 51')
	{
		my (undef, undef, $error) =
		  $node->psql('postgres', "SET lock_timeout = '20ms'; $write");

		like($error, qr/lock timeout/, "it still blocks $write");
	}
	survives("$ending PREPARED", "$ending PREPARED 'p'");
}

survives('a TRUNCATE undone',
	'BEGIN', on_twins('t', 'TRUNCATE @', insert_rows(1, 10)), 'ROLLBACK');
survives('a TRUNCATE', on_twins('t', 'TRUNCATE @', insert_rows(1, 10)));

# At this level nothing is logged for storage that the transaction created.
$node->append_conf('postgresql.conf', 'wal_level = minimal');
$node->restart;
for my $threshold ('0', '1GB')
{
	my @begin = ("SET wal_skip_threshold = '$threshold'", 'BEGIN');
	my $fill =
	  on_twins('t', insert_rows(1000, 12_000), insert_rows(1, 300), @changes);

	survives(
		"minimal WAL, threshold $threshold: CREATE and load",
		@begin,
		'DROP FOREIGN TABLE t; DROP TABLE t_heap',
		create_twins('t'),
		$fill,
		'COMMIT');
	survives(
		"minimal WAL, threshold $threshold: TRUNCATE twice and load",
		@begin, (on_twins('t', 'TRUNCATE @'), $fill) x 2,
		$flush, 'COMMIT');
	survives(
		"minimal WAL, threshold $threshold: later changes",
		on_twins('t', insert_rows(301, 400), @changes));
}

done_testing();
