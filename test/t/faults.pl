# A flush, compaction, split, merge or load that is canceled, terminated or
# crashes at any of its steps loses no row and leaks no space.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest
  qw(start_node sql crash open_session create_twins on_twins insert_rows twins_agree);
use Test::More;

my $node = start_node('main', conf => 'autovacuum = off');
my $watcher = open_session($node, 'SELECT');

sub await
{
	my ($condition) = @_;

	return $watcher->query_safe(<<~"SQL");
		DO \$\$ BEGIN
			WHILE NOT ($condition) LOOP
				PERFORM pg_sleep(0.005), pg_stat_clear_snapshot();
			END LOOP;
		END \$\$
		SQL
}

my @all_phases = qw(starting writing installing finishing);

# With this buffer it goes through the log, and leaves something to flush.
my $update = "SET hbase.write_buffer = '64MB';"
  . on_twins('t', 'UPDATE @ SET v = v + 1 WHERE k % 9 = 0')
  . ';RESET hbase.write_buffer;';
my $key = "hbase.rowkey('t', 2500)";

# The merge has to rewrite a file that only one side still lists.
my $lopsided = <<~"SQL" . on_twins('t', 'UPDATE @ SET v = v + 1 WHERE k < 9');
	SELECT hbase.merge_regions('t', $key) FROM hbase.regions('t') WHERE start_key = $key;
	SELECT hbase.major_compact('t'), hbase.split('t', $key);
	SQL

# A command, what to do beforehand, the statement, and its phases.
my @jobs = (
	[ 'flush', $update, "SELECT hbase.flush('t')", @all_phases ],
	[
		'compaction', "$update SELECT hbase.flush('t')",
		"SELECT hbase.major_compact('t')", @all_phases
	],
	[
		'split',
		"SELECT hbase.merge_regions('t', $key) FROM hbase.regions('t') WHERE start_key = $key",
		"SELECT hbase.split('t', $key)",
		qw(starting installing finishing)
	],
	[
		'merge', "$lopsided SELECT hbase.flush('t'), hbase.compact('t')",
		"SELECT hbase.merge_regions('t', $key)", @all_phases
	],
	[
		'load', 'SELECT',
		insert_rows(100_000, 110_000) =~ s/@/t/r, qw(writing installing)
	]);

sub interrupt
{
	my ($fault, $command, $statement, $phase) = @_;
	my $session = open_session($node, "SET hbase.debug_pause_at = $phase");
	my $stopped =
	  "FROM hbase.stat_progress WHERE command = '$command' AND phase = '$phase'";

	$session->query_until(qr/sent/, "\\echo sent\n$statement;\n");
	await("EXISTS (SELECT $stopped)");
	if ($fault eq 'crash')
	{
		# A commit makes what the job has written so far reach the disk.
		$watcher->query_safe('UPDATE commits SET n = n + 1');
		$watcher->quit;
		crash($node);
		$watcher = open_session($node, 'SELECT');
	}
	else
	{
		$watcher->query_safe("SELECT pg_${fault}_backend(pid) $stopped");
		await('NOT EXISTS (TABLE hbase.stat_progress)');
	}
	$session->{run}->kill_kill(grace => 1);
	return;
}

sql(create_twins('t')
	  . on_twins('t', insert_rows(1, 12_000))
	  . 'CREATE TABLE commits AS SELECT 0 AS n');
my $size = sql("SELECT pg_relation_size('t_store')");

for my $fault (qw(cancel terminate crash))
{
	for my $job (@jobs)
	{
		my ($command, $before, $statement, @phases) = @$job;

		for my $phase (@phases)
		{
			sql($before);
			interrupt($fault, $command, $statement, $phase);
			twins_agree($node, 't', "$fault in $command, while $phase");
		}
	}
}

sql("SELECT hbase.major_compact('t'); VACUUM t");
cmp_ok(sql("SELECT pg_relation_size('t_store')"),
	'<', 4 * $size, 'the faults have not made the file grow');
sql(on_twins('t', 'DELETE FROM @') . "SELECT hbase.major_compact('t'); VACUUM t");
cmp_ok(sql("SELECT pg_relation_size('t_store') / 8192"),
	'<=', 16, 'all space can be given back');

# A compaction that takes its time holds nothing up.
sql(on_twins('t', insert_rows(1, 12_000)) . "$update SELECT hbase.flush('t')");
my $slow = open_session($node, 'SET hbase.debug_pause_at = writing');
$slow->query_until(qr/sent/, "\\echo sent\nSELECT hbase.major_compact('t');\n");
await("EXISTS (SELECT FROM hbase.stat_progress WHERE phase = 'writing')");
sql("$update SELECT hbase.flush('t'), hbase.split('t', hbase.rowkey('t', 777))");
twins_agree($node, 't', 'a flush and a split go on beside a compaction');
sql('SELECT pg_cancel_backend(pid) FROM hbase.stat_progress');
$_->quit for $slow, $watcher;

# Jobs that overtake each other: a compaction's region may be split, merged or
# compacted by another before it is done.
my $somewhere = "\\set k random(1, 12000)\n";
my $boundary = "hbase.rowkey('t', :k::int)";
$node->pgbench(
	'--no-vacuum --client=5 --transactions=120 --random-seed=1',
	0,
	[qr/processed: 600/],
	[qr/random seed/],
	'jobs race',
	{
		'write@4' => $somewhere
		  . on_twins('t', 'BEGIN', 'SELECT pg_advisory_xact_lock(1)',
			'UPDATE @ SET v = v + 1 WHERE k BETWEEN :k AND :k + 50',
			'DELETE FROM @ WHERE k = :k', 'COMMIT') =~ s/COMMIT;\nBEGIN;\n//r,
		'flush@2' => "SELECT hbase.flush('t')",
		'minor@2' => "SELECT hbase.compact('t')",
		'major' => "SELECT hbase.major_compact('t')",
		'reshape@3' => $somewhere
		  . "SELECT hbase.split('t', $boundary);\n"
		  . $somewhere
		  . "SELECT hbase.merge_regions('t', $boundary);"
	});
twins_agree($node, 't', 'racing jobs change no answer');

done_testing();
