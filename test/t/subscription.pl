# Subscribers end up with the publisher's dump, whatever was written and however
# it was sent.
use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseGuide;
use HBaseTest qw(start_node crash digest_query);
use Test::More;

my $conf = <<~'CONF';
	wal_retrieve_retry_interval = 100ms
	logical_decoding_work_mem = 64kB
	max_worker_processes = 16
	max_logical_replication_workers = 8
	CONF
my $publisher  = start_node('publisher',  allows_streaming => 1,         conf => $conf);
my $subscriber = start_node('subscriber', allows_streaming => 'logical', conf => $conf);
my $connection = $publisher->connstr('postgres') =~ tr/'//dr;
my $parallel = $publisher->safe_psql('postgres', 'SHOW server_version_num') >= 160_000;

sub on
{
	my ($node, $sql, $database) = @_;

	return $node->safe_psql($database // 'postgres', "SET client_min_messages = warning; $sql");
}

sub on_both
{
	my ($sql) = @_;

	return map { on($_, $sql) } $subscriber, $publisher;
}

sub caught_up
{
	my ($sql, $subscription) = @_;

	on($publisher, $sql);
	return $publisher->wait_for_catchup($subscription // 'everything');
}

sub summary
{
	my @tables = @_;

	return join '',
	  map { digest_query($_) . ';' . digest_query("${_}_store") . "; SELECT * FROM hbase.verify('$_');" } @tables;
}

sub agree
{
	my ($name, @tables) = @_;

	$publisher->wait_for_catchup('everything');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(on($subscriber, summary(@tables)), on($publisher, summary(@tables)), $name);
}

# The guide

my $guide = HBaseGuide->new('docs/logical-replication.md', 'host=publisher dbname=postgres' => $connection);
$guide->run('Publishing', $publisher);
$publisher->restart;
on_both(scalar $guide->take('Publishing'));
$guide->run('Publishing',  $publisher);
$guide->run('Subscribing', $subscriber);
$subscriber->wait_for_subscription_sync($publisher, 'calls');
is(on($subscriber, 'SELECT phone, seconds, recording IS NULL FROM calls'), '555-0100|60|t', 'first copy');
$guide->run_all($publisher);

caught_up(<<~'SQL', 'calls');
	SELECT hbase.put('calls', hbase.rowkey('calls', '555-0101', '2026-01-01'::timestamptz), 'private:recording', 'x');
	UPDATE calls SET seconds = 5, recording = 'y' WHERE phone = '555-0101';
	SQL
is(on($subscriber, 'SELECT phone, seconds, recording FROM calls ORDER BY 1'),
	"555-0100|75|\n555-0101|5|", 'a row that had only cells that stay home');
on($subscriber, 'DROP SUBSCRIPTION calls');
on_both('DROP FOREIGN TABLE calls');

# Random writes under each kind of retention, beginning before the first copy
# and going on during it.

my %options = (
	single   => q{versions '1'},
	several  => q{versions '3', is_mob 'true', mob_threshold '20'},
	kept     => q{versions '2', keep_deleted_cells 'true'},
	expiring => q{versions '3', "f.min_versions" '1', "f.ttl" '132 hours'},
	legacy   => q{versions '2', new_version_behavior 'false'},
	checked  => q{versions '2'});
my @random = sort keys %options;

on_both(join '', map { <<~"SQL" } @random);
	CREATE FOREIGN TABLE $_ (k numeric, x text OPTIONS (family 'f'), y bytea OPTIONS (family 'g'),
			w jsonb OPTIONS (family 'f', qualifier '*'))
		SERVER hbase OPTIONS (rowkey 'k', auto_maintenance 'false', on_duplicate 'overwrite', $options{$_});
	SQL
on_both(<<~'SQL');
	ALTER TABLE checked ADD CHECK (x <> 'never');
	CREATE FOREIGN TABLE local (k int, v int) SERVER hbase OPTIONS (rowkey 'k');
	CREATE TABLE parent (k int, v int, note text) PARTITION BY RANGE (k);
	CREATE TABLE heap PARTITION OF parent (PRIMARY KEY (k)) FOR VALUES FROM (MINVALUE) TO (0);
	CREATE FOREIGN TABLE t PARTITION OF parent DEFAULT SERVER hbase OPTIONS (rowkey 'k');
	SQL
on($subscriber, 'CREATE INDEX ON t (v); CREATE INDEX ON checked (x)');

srand 9;
my $today = on($publisher, 'SELECT current_date');

sub any_of
{
	my @items = @_;

	return $items[ rand @items ];
}

sub random_write
{
	my ($table) = @_;
	my $k     = any_of(1 .. 5, 1 .. 5, 20, 21);
	my $key   = "hbase.rowkey('$table', $k.0)";
	my $cell  = any_of('f:x', 'g:y', 'f:p', 'f:', 'f:\x00\xFF"');
	my $value = any_of('', 'a,"b"', 'long' x 9, int rand 1000);
	my $ts    = any_of('NULL', map { "'$today'::timestamptz + interval '$_ days'" } -9, -8, -3, -2, 3);
	my $ttl   = $table eq 'checked' ? 'NULL' : any_of('NULL', 'NULL', q{'1 hour'}, q{'1000 hours'});
	my $what  = any_of("'$cell'", "'$cell'", q{'f'}, q{'g'}, 'NULL');
	my $exact = $what eq 'NULL' ? 'false' : any_of('true', 'false');

	return any_of(
		("SELECT hbase.put('$table', $key, '$cell', '$value', $ts, $ttl)") x 5,
		("SELECT hbase.delete('$table', $key, $what, $ts, $exact)") x 2,
		"SELECT hbase.append('$table', $key, '$cell', 'z')",
		"INSERT INTO $table VALUES ($k.0, '$value', NULL, '{\"p\": 1, \"q\": $k}'), (6, NULL, '\\x00', NULL)",
		"INSERT INTO $table (k) VALUES ($k) ON CONFLICT DO NOTHING",
		"UPDATE $table SET x = '$value' WHERE k >= $k",
		"UPDATE $table SET y = NULL, w = w - 'p' WHERE k = $k",
		"UPDATE $table SET w = '{\"r\": $k}', k = k + 0.00 WHERE k = $k",
		"DELETE FROM $table WHERE k BETWEEN $k AND $k + 1",

		# So many rows are sent, and applied, together.
		"INSERT INTO $table SELECT n, '$value', NULL, '{\"p\": $k}' FROM generate_series(7, 24) n",
		any_of("UPDATE $table SET x = NULL WHERE k > 6", "DELETE FROM $table WHERE k > 6"));
}

sub random_script
{
	my ($count) = @_;
	my $script = '';

	for (1 .. $count)
	{
		my @writes = map { random_write(any_of(@random)) } 1 .. 4;

		$script .= sprintf "BEGIN; %s; SAVEPOINT s; %s; %s; %s; %s;\n", @writes[ 0 .. 2 ],
		  any_of('RELEASE s', 'ROLLBACK TO s') . "; $writes[3]", any_of(('COMMIT') x 5, 'ROLLBACK');
	}
	return $script;
}

on($publisher, random_script(60) . <<~'SQL');
	INSERT INTO parent SELECT n, n % 100, md5(n::text) FROM generate_series(-5, 10000) n;
	CREATE PUBLICATION everything FOR ALL TABLES;
	SQL
on($subscriber, <<~"SQL");
	CREATE SUBSCRIPTION everything CONNECTION '$connection' PUBLICATION everything
		WITH (binary, two_phase, streaming = @{[ $parallel ? 'parallel' : 'on' ]});
	SQL
on($publisher, random_script(10) . "UPDATE t SET v = v + 1 WHERE k % 1000 = $_; INSERT INTO t VALUES (10000 + $_)")
  for 1 .. 12;
$subscriber->wait_for_subscription_sync($publisher, 'everything');
agree('a first copy among writes', @random, 't');

on($publisher, join '', map { "SELECT hbase.flush('$_'), hbase.major_compact('$_');" } qw(single several kept));
on($publisher, random_script(150));
agree("random writes: $_", $_) for @random;

# A subscriber of the subscriber, in text and without streaming

on($publisher, 'CREATE DATABASE third');
on($publisher, <<~'SQL', 'third');
	CREATE EXTENSION hbase_fdw;
	CREATE FOREIGN TABLE t (note text, v int, k int) SERVER hbase OPTIONS (rowkey 'k');
	SQL
on($subscriber, 'CREATE PUBLICATION onward FOR TABLE t');
on($publisher,
	"CREATE SUBSCRIPTION onward CONNECTION '@{[ $subscriber->connstr('postgres') =~ tr/'//dr ]}'
	PUBLICATION onward WITH (streaming = off)", 'third');
$publisher->wait_for_subscription_sync($subscriber, 'onward', 'third');

sub all_agree
{
	my ($name) = @_;
	my $query = digest_query('(SELECT k, v, note FROM t)');

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	agree($name, 't');

	# The apply worker commits asynchronously, so its WAL may not be written yet.
	on($subscriber, 'CHECKPOINT');
	$subscriber->wait_for_catchup('onward');
	return is(on($publisher, $query, 'third'), on($publisher, $query), "$name, cascaded");
}

my $load = 'INSERT INTO t SELECT n, n % 100, md5(n::text) FROM generate_series';
on($publisher, <<~"SQL");
	BEGIN;
	$load(20001, 30000) n;
	SAVEPOINT s;
	TRUNCATE t;
	$load(1, 5000) n;
	ROLLBACK TO s;
	UPDATE t SET v = -v, note = NULL WHERE k % 3 = 0;
	DELETE FROM t WHERE k % 7 = 0;
	INSERT INTO t VALUES (7, 7, repeat('large, ', 500000));
	COMMIT;
	SQL
all_agree('a streamed transaction');
is( on($subscriber, 'SET enable_seqscan = off; SELECT count(*) FROM t WHERE v = -3'),
	on($publisher,  'SELECT count(*) FROM t WHERE v = -3'),
	"the subscriber's index");

on($publisher, <<~"SQL");
	BEGIN; $load(40001, 40010) n; TRUNCATE parent; $load(1, 10) n; TRUNCATE t_store; $load(5, 50) n; COMMIT;
	BEGIN;
	INSERT INTO t_store VALUES ('load', 'k', 'cf:v', 'row,2020-01-01,60,1');
	UPDATE t SET v = 2 WHERE k = 60;
	COMMIT;
	SQL
all_agree('truncation among inserts, and a restore');

on($publisher, "BEGIN; $load(100, 8000) n; PREPARE TRANSACTION 'kept'");
caught_up("BEGIN; DELETE FROM t WHERE k < 20; PREPARE TRANSACTION 'undone'");
is(on($subscriber, 'SELECT count(*) FROM pg_prepared_xacts'), 2, 'transactions are prepared');
crash($subscriber);
on($publisher, "COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'undone'");
all_agree('and ended after a crash');
on($publisher, 'DROP SUBSCRIPTION onward', 'third');

# DDL

on_both('ALTER TABLE parent ADD r float8 DEFAULT random()');
on_both('ALTER TABLE parent DETACH PARTITION t; ALTER TABLE t ALTER v TYPE int8 USING v * 100');
agree('filled and converted columns', 't');

# What the subscriber does on its own

on($subscriber, 'ALTER TABLE local ADD own text');
caught_up('INSERT INTO local SELECT n, 0 FROM generate_series(1, 40) n');
on($subscriber, <<~'SQL');
	DELETE FROM local WHERE k IN (1, 2);
	INSERT INTO local_store VALUES ('load', 'k', 'cf:v,cf:own', 'row,2999-01-01,0,5,mine');
	UPDATE local SET own = 'mine' WHERE k = 3;
	SQL
caught_up('UPDATE local SET v = 1; DELETE FROM local WHERE k NOT IN (1, 3); INSERT INTO local VALUES (0, NULL)');
is(on($subscriber, 'SELECT * FROM local ORDER BY k'), "0||mine\n1|1|\n3|1|mine", 'changes never conflict');

on($subscriber, 'ALTER TABLE local ADD CONSTRAINT small CHECK (v < 10 OR own IS NULL)');
my $offset = -s $subscriber->logfile;
on($subscriber, q{INSERT INTO local VALUES (5, 0, 'mine')});
on($publisher,  'INSERT INTO local VALUES (5, 10)');
ok($subscriber->wait_for_log(qr/violates[ ]check[ ]constraint[ ]"small"/x, $offset), 'but constraints hold');
on($subscriber, 'ALTER TABLE local DROP CONSTRAINT small');
$publisher->wait_for_catchup('everything');
is(on($subscriber, 'SELECT v, own FROM local WHERE k = 5'), '10|mine', 'and the change waits');

ok(!$_->log_contains(qr/WARNING|TRAP/x), $_->name . ' warns of nothing') for $publisher, $subscriber;

done_testing();
