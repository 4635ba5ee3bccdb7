# Background workers: what they do by themselves, whom they give way to, and
# how writers manage without them.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node start_standby);
use Test::More;

my $node = start_node(
	'main',
	allows_streaming => 1,
	checksums => 0,
	conf => <<~'CONF');
	hbase.naptime = 1
	hbase.memstore_size = '8MB'
	hbase.memstore_lower_limit = 0.4
	autovacuum = off
	autovacuum_naptime = 1
	deadlock_timeout = 50ms
	log_statement = none
	CONF

my $WORKERS = "pg_stat_activity WHERE backend_type = 'hbase_fdw worker'";

sub sql
{
	my ($sql, $database) = @_;

	return $node->safe_psql($database // 'postgres', $sql);
}

sub comes_true
{
	my ($query, $name, $database) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok($node->poll_query_until($database // 'postgres', $query), $name);
}

sub stat_of
{
	my ($table, $expression) = @_;

	return "SELECT $expression FROM hbase.stat_tables WHERE relname = '$table'";
}

# No value stands for the default.
sub configure
{
	my ($name, $value) = @_;

	sql("ALTER SYSTEM SET $name = " . ($value // 'DEFAULT') . '; SELECT pg_reload_conf()');
	return;
}

sub create
{
	my ($table, $options) = @_;

	return "CREATE FOREIGN TABLE $table (k int, v int) SERVER hbase "
	  . "OPTIONS (rowkey 'k', $options);";
}

# Transactions of 100 rows each, whose keys are scattered.
sub write_batches
{
	my ($table, $from, $to) = @_;

	return <<~"SQL";
		DO \$\$ BEGIN FOR i IN $from..$to LOOP
			INSERT INTO $table SELECT n::bigint * 7919 % 1000003, n
				FROM generate_series(i * 100 - 99, i * 100) n;
			COMMIT;
		END LOOP; END \$\$;
		SQL
}

# Files that overlap, each with the same ten keys.
sub pile_up
{
	my ($table, $count) = @_;

	return "INSERT INTO $table SELECT n, 0 FROM generate_series(1, 10) n "
	  . "ON CONFLICT (k) DO UPDATE SET v = $table.v + 1; SELECT hbase.flush('$table');"
	  if $count == 1;
	return pile_up($table, 1) x $count;
}

sub holds
{
	my ($table, $rows, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(
		sql("SELECT count(*), sum(v) FROM $table; SELECT * FROM hbase.verify('$table')"),
		"$rows|" . $rows * ($rows + 1) / 2, $name);
}

sub pause_workers
{
	my ($table, $database) = @_;

	configure('hbase.debug_pause_at', 'writing');
	sql('SET hbase.debug_pause_at = none;' . pile_up($table, 3), $database);
	$node->poll_query_until($database // 'postgres',
		"SELECT count(*) > 0 FROM hbase.stat_progress WHERE phase = 'writing' AND relid = '$table'::regclass")
	  or die 'no worker came';
	configure('hbase.debug_pause_at');
	return;
}

my $SMALL = "memstore_flushsize '256kB', max_filesize '128kB'";

# Steady writes

sql(create('t', $SMALL) . write_batches('t', 1, 600));
comes_true(
	stat_of('t', 'flushes > 5 AND compactions > 0 AND regions > 1 AND pending_flushes = 0'),
	'workers flush, compact and split');
holds('t', 60_000, 'and change no answer');
comes_true("SELECT reltuples = 60000 FROM pg_class WHERE relname = 't'", 'they analyze');
sql('DELETE FROM t WHERE v > 20000');
comes_true("SELECT reltuples = 20000 FROM pg_class WHERE relname = 't'",
	'and again when much has changed');

# What rounds find

configure('hbase.memstore_max_age', 1);
comes_true(stat_of('t', 'memstore_bytes = 0'), 'an old memstore is flushed');
comes_true("SELECT sum(markers) = 0 FROM hbase.store_files('t')", 'dead rows are compacted away');
holds('t', 20_000, 'and live ones are not');

sql(    create('expiring', "ttl '1 second'")
	  . create('weekly', "major_compaction_period '1 second', compaction_min '9'")
	  . write_batches('expiring', 1, 20)
	  . join '', map { write_batches('weekly', $_, $_) . "SELECT hbase.flush('weekly');" } 1 .. 3);
comes_true(stat_of('expiring', 'flushes > 0 AND store_files = 0'), 'expired files are dropped');
comes_true(stat_of('weekly', 'store_files = 1'), 'a major compaction comes by period');

# A table with auto_maintenance off

configure('autovacuum', 'on');
sql(    create('manual', "$SMALL, auto_maintenance 'false'")
	  . pile_up('manual', 4)
	  . 'INSERT INTO manual SELECT n, n FROM generate_series(11, 2000) n;'
	  . 'DELETE FROM manual;'
	  . create('witness', "versions '1'"));
my $untouched = sql(stat_of('manual', 'store_files, flushes, compactions'));
my $settled;
for my $round (1 .. 3)
{
	sql('CREATE TABLE IF NOT EXISTS plain (k int); INSERT INTO plain SELECT generate_series(1, 500);'
		  . 'DELETE FROM plain;' . write_batches('witness', $round, $round));
	$node->poll_query_until('postgres',
		stat_of('witness', "memstore_bytes = 0 AND pg_stat_get_autovacuum_count('plain'::regclass) >= $round"))
	  or die 'no round came';

	# Until then a compaction may still have been due.
	$settled //= sql(stat_of('t', 'flushes, compactions'));
}
is(sql(stat_of('manual', 'store_files, flushes, compactions')),
	$untouched, 'neither rounds nor autovacuum touch a manual table');
is(sql("SELECT reltuples FROM pg_class WHERE relname = 'manual'"), -1, 'nor analyze it');
is(sql(stat_of('t', 'flushes, compactions')), $settled, 'a table in good order is left alone');
configure('autovacuum');
configure('hbase.memstore_max_age');
sql('DROP FOREIGN TABLE t, expiring, weekly, manual, witness');

# More memstores than the pool holds

sql(join '', map { create("m$_", "versions '1'") . write_batches("m$_", 1, 120) } 1 .. 4);
sql(join '', map { create("m$_", "versions '1'") . write_batches("m$_", 1, 200) } 5, 6);
comes_true("SELECT sum(memstore_bytes) < 0.7 * 8 * 1024 * 1024 FROM hbase.stat_tables",
	'memstores are flushed when the pool fills');
is(sql(stat_of('m5', 'flushes')), 1, 'the largest among them');
cmp_ok(sql('SELECT count(*) FROM hbase.stat_tables WHERE flushes = 0'), '>', 0, 'but not all');
sql('DROP FOREIGN TABLE ' . join ', ', map { "m$_" } 1 .. 6);

# A compaction that takes for ever, in one region

configure('hbase.naptime', 3600);
sql(create('t', "memstore_flushsize '64kB', splits '{11}', blocking_store_files '4'"));
pause_workers('t');
sql(write_batches('t', 1, 200));
comes_true(stat_of('t', 'flushes > 10 AND pending_flushes = 0'), 'a long compaction holds up no flush');
comes_true("SELECT store_files <= 4 FROM hbase.regions('t') WHERE end_key IS NULL",
	'nor the compaction of another region');

sql(pile_up('t', 3) . write_batches('t', 201, 300));
is(sql(stat_of('t', 'overlapping_files > 4 AND stalls > 0 AND stall_time > 0')),
	't', 'writers are slowed down beyond blocking_store_files, but go on');

my $log_start = -s $node->logfile;
sql('ALTER FOREIGN TABLE t ADD w int');
ok($node->log_contains('canceling statement.*\n.*automatic maintenance of "t_store"', $log_start),
	'a worker gives way to DDL');
comes_true(stat_of('t', 'overlapping_files <= 4 AND last_error IS NULL'), 'and tries again later');

sql('TRUNCATE t');
pause_workers('t');
sql('SELECT pg_terminate_backend(pid) FROM hbase.stat_progress');
comes_true(stat_of('t', 'store_files = 1'), 'the job of a terminated worker is done by another');
comes_true("SELECT count(*) = 0 FROM $WORKERS", 'idle workers leave');

# Databases

sql('CREATE DATABASE other');
sql('CREATE EXTENSION hbase_fdw;' . create('t', "versions '1'"), 'other');
pause_workers('t', 'other');
is($node->psql('postgres', 'CREATE DATABASE copy TEMPLATE other'), 0, 'a busy worker lets its database be copied');
$node->poll_query_until('other', stat_of('t', 'store_files = 1')) or die 'no retry came';
pause_workers('t', 'other');
is($node->psql('postgres', 'DROP DATABASE other'), 0, 'and dropped');

pause_workers('t');
ok($node->stop('smart'), 'and the server be shut down');
$node->start;
configure('hbase.naptime', 1);
comes_true(stat_of('t', 'store_files = 1'), 'rounds find work after a restart');
comes_true(stat_of('t', 'store_files = 1'), 'in every database', 'copy');

my $standby = start_standby($node, 'standby');
is($standby->safe_psql('postgres',
		"SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'hbase%'; SELECT * FROM hbase.verify('t')"),
	0, 'a standby has no workers');
$standby->promote;
ok($standby->poll_query_until('postgres', "SELECT count(*) > 0 FROM $WORKERS"), 'until it is promoted');
$standby->stop;

# An error: a damaged file, which is then mended

sql(create('d', "auto_maintenance 'false'") . pile_up('d', 3));
my $path = $node->data_dir . '/' . sql("SELECT pg_relation_filepath('d_store')");

# The first file's first chunk follows the metapage, a manifest and the log.
sub flip_bit
{
	$node->stop;
	open my $file, '+<:raw', $path or die "$path: $!";
	seek $file, 3 * 8192 + 64, 0;
	read $file, my $byte, 1;
	seek $file, -1, 1;
	print {$file} $byte ^ "\x01";
	close $file or die "$path: $!";
	$node->start;
	return;
}

configure('hbase.max_workers', 0);
sql('ALTER FOREIGN TABLE d OPTIONS (DROP auto_maintenance)');
flip_bit();
configure('hbase.max_workers');
comes_true(stat_of('d', "last_error LIKE 'damaged%'"), "a worker's error is shown");
sql(create('after', "versions '1'") . write_batches('after', 1, 1));
comes_true("SELECT reltuples = 100 FROM pg_class WHERE relname = 'after'", 'and keeps it from no other table');
flip_bit();
comes_true(stat_of('d', 'store_files = 1'), 'the work is done once it can be');

# A log that no longer fits the pool, and nobody who writes

configure('hbase.naptime', 3600);
configure('hbase.memstore_size', "'64MB'");
$node->restart;
sql(<<~'SQL');
	CREATE FOREIGN TABLE big (k int PRIMARY KEY, v text) SERVER hbase;
	DO $$ BEGIN FOR k IN 1..1500 LOOP
		INSERT INTO big VALUES (k, repeat('x', 1000));
	END LOOP; END $$;
	SQL
configure('hbase.memstore_size', "'1MB'");
$node->restart;
is(sql(stat_of('big', 'store_files')), 0, 'the rows of a restarted server are in the log');
is(sql('SELECT count(*) FROM big'), 1500, 'a reader finds them without room in the pool');
comes_true(stat_of('big', 'store_files = 1'), 'and has them flushed');
configure('hbase.memstore_size');
configure('hbase.naptime', 1);

# Without workers

for my $case ([ 'hbase.max_workers', 0 ], [ 'max_worker_processes', 2 ], [ 'max_worker_processes', 0 ])
{
	my ($name, $value) = @$case;

	configure($name, $value);
	$node->restart;
	sql('DROP FOREIGN TABLE t;' . create('t', $SMALL) . write_batches('t', 1, 600));
	is(sql(stat_of('t', 'compactions > 0 AND regions > 1 AND memstore_bytes < 1000000') . "; SELECT count(*) FROM $WORKERS"),
		"t\n0", "with $name = $value writers do the work");
	holds('t', 60_000, 'and lose nothing');
	configure($name);
}

done_testing();
