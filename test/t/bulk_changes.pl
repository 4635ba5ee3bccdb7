# An UPDATE or DELETE of many rows, whose changes go straight into store files,
# does what it does on a heap: in a crash, on a standby, and against snapshots.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node start_standby sql crash open_session digest_query
  on_twins insert_rows twins_agree);
use Test::More;

my $primary = start_node('primary', allows_streaming => 1, conf => "autovacuum = off\nlog_statement = none");

# The scan of t makes its changes itself.  Those of u come through its parent,
# and reach an index.  The keys are long, so that even a few thousand deletes
# skip the log.
my $pad = "'" . 'x' x 40 . "'";
sql(map { <<~"SQL" } 't', 'u');
	CREATE FOREIGN TABLE $_ (k int, v int, note text OPTIONS (family 'extra'), pad text DEFAULT $pad)
		SERVER hbase OPTIONS (rowkey 'k, pad', splits '{5000,20000}', auto_maintenance 'false');
	CREATE TABLE ${_}_heap (LIKE $_ INCLUDING DEFAULTS, PRIMARY KEY (k, pad));
	SQL
sql(on_twins('u', 'CREATE INDEX ON @ (v)'));
sql(<<~'SQL');
	CREATE TABLE all_u (LIKE u) PARTITION BY RANGE (k);
	CREATE TABLE all_u_heap (LIKE all_u) PARTITION BY RANGE (k);
	CREATE TABLE flag (k int PRIMARY KEY, v int);
	INSERT INTO flag VALUES (1, 0);
	SQL
sql(on_twins('u', 'ALTER TABLE all_@ ATTACH PARTITION @ FOR VALUES FROM (0) TO (99999)',
		'CREATE TABLE rest_@ PARTITION OF all_@ DEFAULT'));
my $standby = start_standby($primary, 'standby');

sub on_all
{
	my @statements = @_;

	return on_twins('t', @statements) . on_twins('u', map { s/(?:UPDATE|FROM)[ ]\K@/all_@/rx } @statements);
}

# A commit of its own sends the WAL of whatever came before it.
sub all_agree
{
	my ($name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	sql("SELECT pg_logical_emit_message(true, '', '')");
	$primary->wait_for_catchup($standby);
	for my $node ($primary, $standby)
	{
		twins_agree($node, $_, "$name: $_ on the " . $node->name) for 't', 'u';
	}
	return;
}

sub start_waiting
{
	my ($sql) = @_;
	my $session = open_session($primary, 'SELECT');

	$session->query_until(qr/started/x, "\\echo started\n$sql;\n");
	return $session;
}

my $files = "SELECT count(*) FROM hbase.store_files('t')";
my @changes = (
	'UPDATE @ SET v = v + 1 WHERE k % 3 > 0',
	'DELETE FROM @ WHERE k % 11 = v % 11',
	'UPDATE @ SET note = NULL, v = v + 2 WHERE k % 2 = 0');

sql(on_all(insert_rows(1, 24_000)));
my $loaded = sql($files);
sql('BEGIN', on_all($changes[0]), 'SAVEPOINT s', on_all(@changes, 'DELETE FROM @'), 'ROLLBACK TO s',
	on_all(@changes[ 1, 2 ]), 'COMMIT');
cmp_ok(sql($files), '>', $loaded, 'the changes skip the log');
crash($primary);
all_agree('committed before a crash');

# These have written most of their rows when they come to the one that is locked.
my $holder = open_session($primary, 'BEGIN; SELECT FROM t, u WHERE t.k = 23000 AND u.k = 23000 FOR UPDATE');
my @waiters = map { start_waiting($_) } 'UPDATE t SET v = -1', 'DELETE FROM all_u';
$primary->poll_query_until('postgres', 'SELECT count(*) = 2 FROM pg_locks WHERE NOT granted')
  or die 'the statements do not wait';
sql('CHECKPOINT');
all_agree('under way');
crash($primary, $holder);
$_->{run}->finish for @waiters;
all_agree('cut off by a crash');

sql('BEGIN', on_all(@changes), "PREPARE TRANSACTION 'p'");
sql(map { "SELECT hbase.major_compact('$_')" } 't', 'u');
crash($_) for $primary, $standby;
all_agree('prepared');
my $digests = join ';', map { digest_query($_) } 't', 'u';
my $reader = open_session($standby, 'BEGIN ISOLATION LEVEL REPEATABLE READ');
my $before = $reader->query_safe($digests);
sql("COMMIT PREPARED 'p'");
all_agree('and committed');
is($reader->query_safe($digests), $before, 'a snapshot on the standby stays');
$reader->quit;

$standby->promote;
$standby->safe_psql('postgres', on_all(@changes));
twins_agree($standby, $_, "changed after promotion: $_") for 't', 'u';
$standby->stop;

# Each step is a session's number and a statement.  The result is what they
# print, with the SQLSTATE of each.
my @clients = map { open_session($primary, "\\set VERBOSITY sqlstate\nSELECT") } 0, 1;

sub play
{
	my ($table, @steps) = @_;
	my $output = '';

	sql("TRUNCATE $table", insert_rows(1, 4000) =~ s/@/$table/rx);
	while (my ($client, $statement) = splice @steps, 0, 2)
	{
		$statement =~ s/@/$table/gx;
		$output .= ($clients[$client]->query("$statement;\n\\echo :SQLSTATE :ROW_COUNT"))[0] . "\n";
		$clients[$client]{stderr} = '';
	}
	return $output . sql(digest_query($table));
}

sub plays_as_heap
{
	my ($name, $table, $fails, @steps) = @_;
	my ($got, $expected) = map { play($_, @steps) } $table, "${table}_heap";

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	die "the heap does not do as expected: $name\n$expected" if $fails != ($expected =~ /^40001/mx || 0);
	return is($got, $expected, $name);
}

my %writes = (update => 'UPDATE @ SET v = v + 1000 WHERE k > 500', delete => 'DELETE FROM @ WHERE k > 500');
my $serializable = 'BEGIN ISOLATION LEVEL SERIALIZABLE';
my $repeatable = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(v) FROM @';

for my $kind (sort keys %writes)
{
	my $write = $writes{$kind};
	my @writer = (0 => "$serializable; SELECT FROM flag", 0 => $write);

	play('t');
	$loaded = sql($files);
	play('t', 0 => $write);
	cmp_ok(sql($files), '>', $loaded, "this $kind skips the log too");

	# Write skew, whichever way the rows are read, and whether before or after.
	for my $case (
		[ t => "SELECT v FROM @ WHERE k = 1500 AND pad = $pad" ],
		[ t => 'SELECT count(*) FROM @ WHERE k > 1000' ],
		[ t => 'SELECT max(v) FROM @' ],
		[ t => 'SELECT k FROM @ WHERE v = 7 ORDER BY k' ],
		[ t => 'SELECT note FROM @ ORDER BY k DESC LIMIT 1' ],
		[ u => 'SELECT k FROM @ WHERE v = 7 ORDER BY k' ])
	{
		my ($table, $read) = @$case;
		my @reader = (1 => "$serializable; $read");
		my @end = (1 => 'UPDATE flag SET v = 1', 0 => 'COMMIT', 1 => 'COMMIT');

		plays_as_heap("$kind of $table, then $read", $table, 1, @writer, @reader, @end);
		plays_as_heap("$read, then $kind of $table", $table, 1, @reader, @writer, @end);
	}
	plays_as_heap(
		"$kind beside a read of a row that it leaves", 't', 0,
		0 => "$serializable; SELECT FROM flag",
		1 => "$serializable; SELECT v FROM @ WHERE k = 50 AND pad = $pad",
		0 => $write, 1 => 'UPDATE flag SET v = 1', 0 => 'COMMIT', 1 => 'COMMIT');

	# No update is lost, also once the other's change is in the oldest file.
	for my $other ('UPDATE @ SET v = 0 WHERE k = 1500', 'DELETE FROM @ WHERE k = 1500', $writes{update})
	{
		my $compact = "SELECT hbase.major_compact('t')";

		plays_as_heap("$kind after $other", 't', 1, 0 => $repeatable, 1 => "$other; $compact", 0 => $write, 0 => 'COMMIT');
	}
	plays_as_heap(
		"$kind after an insert and a lock", 't', 0,
		0 => $repeatable,
		1 => 'INSERT INTO @ VALUES (9000, 1); SELECT FROM @ WHERE k = 1500 FOR UPDATE',
		0 => $write, 0 => $write, 0 => 'COMMIT');
	plays_as_heap(
		"a snapshot from before the $kind", 't', 1,
		0 => $repeatable, 1 => $write, 0 => digest_query('@'),
		0 => 'UPDATE @ SET v = 0 WHERE k = 1500', 0 => 'COMMIT');
}
$_->quit for @clients;

done_testing();
