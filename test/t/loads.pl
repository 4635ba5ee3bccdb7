# Bulk loads, batches and single-row writers contend for the same keys, with the
# least memory there can be, while the table is flushed, compacted and split.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node sql digest_query);
use PostgreSQL::Test::Utils;
use Test::More;

my $KEYS = 6000;

# So many rows outgrow hbase.write_buffer.
my $LOAD = 1500;

my $node = start_node('main',
	conf => "hbase.memstore_size = 1MB\nlog_statement = none");
my $nfiles = 0;

# Each script comes with its weight.  Any error but a deadlock fails the test.
sub contend
{
	my ($name, $transactions, @scripts) = @_;
	my @files;

	for my $script (@scripts)
	{
		my $file = $node->basedir . '/script' . $nfiles++;

		append_to_file($file, "$script->[1]\n");
		push @files, "--file=$file\@$script->[0]";
	}
	return $node->command_ok(
		[
			qw(pgbench --no-vacuum --client=5 --max-tries=100 --random-seed=1),
			"--transactions=$transactions", @files,
			$node->connstr('postgres')
		],
		$name);
}

sub insert_range
{
	my ($table, $from, $to) = @_;

	return "INSERT INTO $table SELECT n, txid_current(), 0, repeat('x', 200) "
	  . "FROM generate_series($from, $to) n";
}

my $columns = 'k int, owner bigint, n int, pad text';
my ($digest, $ledger_digest) =
  map { digest_query("(SELECT k, owner, n FROM $_)") } qw(t ledger);

sql(<<~"SQL");
	CREATE FOREIGN TABLE t ($columns) SERVER hbase
		OPTIONS (rowkey 'k', max_filesize '64kB');
	CREATE TABLE ledger (k int PRIMARY KEY, owner bigint, n int);
	CREATE PROCEDURE audit() LANGUAGE plpgsql AS \$\$
	BEGIN
		ASSERT (SELECT a = b FROM ($digest) a, ($ledger_digest) b),
			'the table differs from the ledger';
	END \$\$;
	SQL

# The ledger's primary key objects if two transactions both get a key.
sub claim
{
	my ($count, $end) = @_;
	my $insert = insert_range('t', ':a', ":a + $count - 1");

	return <<~"SQL";
		\\set a random(1, $KEYS - $count)
		BEGIN;
		$insert ON CONFLICT DO NOTHING;
		INSERT INTO ledger SELECT k, owner, n FROM t
			WHERE k BETWEEN :a AND :a + $count AND owner = txid_current();
		$end;
		SQL
}

sub remove
{
	my ($count) = @_;

	return <<~"SQL";
		\\set a random(1, $KEYS - $count)
		WITH gone AS (DELETE FROM t WHERE k >= :a AND k < :a + $count RETURNING k)
		DELETE FROM ledger WHERE k IN (SELECT k FROM gone);
		SQL
}

contend(
	'loads, batches and single rows share the keys out',
	80,
	[ 10, claim($LOAD, 'COMMIT') ],
	[ 3, claim($LOAD, 'ROLLBACK') ],
	[ 10, claim(100, 'COMMIT') ],
	[ 10, claim(1, 'COMMIT') ],
	[ 8, remove($LOAD) ],
	[ 10, remove(1) ],
	[ 20, <<~"SQL" ],
		\\set a random(1, $KEYS)
		WITH changed AS (UPDATE t SET n = n + 1 WHERE k = :a RETURNING k)
		UPDATE ledger SET n = n + 1 WHERE k IN (SELECT k FROM changed);
		SQL
	[ 10, 'CALL audit()' ],
	[ 4, "SELECT hbase.flush('t')" ],
	[ 2, "SELECT hbase.major_compact('t')" ],
	[ 3, "SELECT hbase.split('t')" ],
	[ 5, <<~'SQL' ],
		DO $$ BEGIN
			PERFORM hbase.merge_regions('t', start_key)
				FROM hbase.regions('t') WHERE random() < 0.5;
		EXCEPTION WHEN object_not_in_prerequisite_state THEN
			-- Only one region is left.
		END $$
		SQL
	[ 2, 'VACUUM (FREEZE) t' ]);
is(sql("SELECT * FROM hbase.verify('t')"), '', 'the store is sound');
is(sql($digest), sql($ledger_digest), 'the table matches the ledger');

# All rows have the same owner whenever anyone looks.
my $overwrite = insert_range('whole', 1, $LOAD);

sql(<<~"SQL");
	CREATE FOREIGN TABLE whole ($columns) SERVER hbase
		OPTIONS (rowkey 'k', on_duplicate 'overwrite', max_filesize '64kB');
	$overwrite;
	SQL
contend(
	'loads overwrite each other whole',
	40,
	[ 5, $overwrite ],
	[ 10, "\\set a random(1, $LOAD)\nUPDATE whole SET n = n + 1 WHERE k = :a" ],
	[ 5, <<~"SQL" ],
		DO \$\$ BEGIN
			ASSERT (SELECT count(*) = $LOAD AND min(owner) = max(owner) FROM whole);
		END \$\$
		SQL
	[ 2, "SELECT hbase.flush('whole')" ]);

# No transaction leaves a row behind, so none may meet a duplicate.
sql("CREATE FOREIGN TABLE empty ($columns) SERVER hbase OPTIONS (rowkey 'k')");
contend(
	'a row that its own transaction deletes is in nobody\'s way',
	60,
	[ 1, 'BEGIN; ' . insert_range('empty', 1, 20 * $LOAD) . '; ROLLBACK' ],
	[ 4, <<~"SQL" ]);
		\\set a 20 * $LOAD - :client_id
		BEGIN;
		INSERT INTO empty VALUES (:a);
		\\sleep 20 ms
		DELETE FROM empty WHERE k = :a;
		COMMIT;
		SQL

done_testing();
