# The block cache on a server of its own, where it is small and its figures are
# exact: priorities, eviction, and reading while others evict.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node sql);
use JSON::PP;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => <<~'CONF');
	hbase.block_cache_size = '8MB'
	hbase.max_workers = 0
	autovacuum = off
	max_parallel_workers_per_gather = 0
	CONF

# A table of about so many megabytes in the cache, and much less on disk.
sub create_table
{
	my ($name, $megabytes, $options) = @_;

	return sql(<<~"SQL");
		CREATE FOREIGN TABLE $name (k int, v text) SERVER hbase
			OPTIONS (rowkey 'k', auto_maintenance 'false' ${\($options // '')});
		INSERT INTO $name SELECT k, repeat(md5(k::text), 32)
			FROM generate_series(1, 1000 * $megabytes) k;
		SELECT hbase.flush('$name');
		SQL
}

# Read a whole table, and return how often that missed the cache.
sub misses
{
	my ($name) = @_;
	my $plan = sql("EXPLAIN (ANALYZE, FORMAT JSON) SELECT v FROM $name");

	return decode_json($plan)->[0]{Plan}{'Block Cache Misses'};
}

sub total
{
	my ($column, $priority) = @_;

	return sql("SELECT sum($column) FROM hbase.stat_block_cache "
		  . "WHERE priority LIKE '${\($priority // '%')}'");
}

create_table('plain', 1);
is(total('blocks'), 0, 'writing caches nothing by default');
create_table('indexed', 1, ", cache_index_on_write 'true'");
is(total('blocks'), 2, 'cache_index_on_write caches both levels of the index');

create_table('closing', 1, ", evict_blocks_on_close 'true'");
for my $case ([ closing => '<' ], [ plain => '>' ])
{
	my ($name, $comparison) = @$case;
	my $before = total('bytes');

	misses($name);
	sql("SELECT hbase.major_compact('$name')");
	cmp_ok(total('bytes') - $before,
		$comparison, 500_000, "what stays of the replaced files of $name");
}

create_table('hot', 3);
create_table('pinned', 1, ", in_memory 'true'");
create_table('large', 24);
create_table('raw', 12, ", compression 'none'");
$node->restart;

misses('hot');
cmp_ok(total('bytes', 'single'), '>', 3e6, 'read once, a block is single');
misses('hot');
cmp_ok(total('bytes', 'multi'), '>', 3e6, 'read again, it is multi');
misses('pinned');
cmp_ok(total('bytes', 'memory'), '>', 1e6, 'in_memory has its own priority');

misses('large');
cmp_ok(total('evictions', 'single'), '>', 0, 'a large scan evicts itself');
cmp_ok(total('bytes', 'single'), '>', 3e6, 'it borrows what is unused');
is(misses('hot'), 0, 'the working set stays');
is(misses('pinned'), 0, 'and so does the in_memory table');

create_table('newcomer', 1, ", compression 'none'");
misses('newcomer') for 1 .. 3;
is(misses('newcomer'), 0, 'a full cache takes in what is read repeatedly');

# Each failed query stops in another segment, which must not stay pinned.
sql(<<~'SQL');
	DO $$
	BEGIN
		FOR i IN 1..200 LOOP
			BEGIN
				PERFORM length(v) / 0 FROM large WHERE k = 100 * i;
			EXCEPTION WHEN division_by_zero THEN
			END;
		END LOOP;
		CREATE TABLE loads_before AS SELECT sum(loads) FROM hbase.stat_block_cache;
		PERFORM v FROM large;
	END $$
	SQL
cmp_ok(total('loads') - sql('TABLE loads_before'),
	'>', 200, 'errors leave no pins behind');

# A lookup in a table that is larger than the cache reads its block past it.
sql(<<~'SQL');
	CREATE FOREIGN TABLE mixed (k int, n int, packs text, noise text) SERVER hbase
		OPTIONS (rowkey 'k', auto_maintenance 'false', blocksize '16kB');
	CREATE VIEW mixed_rows AS
		SELECT k, nullif(k % 9, 0), repeat(k::text, 20), md5(k::text) || sha512(int4send(k))
		FROM generate_series(1, 70000) k;
	INSERT INTO mixed TABLE mixed_rows;
	SELECT hbase.flush('mixed');
	SQL

# With prefetching on, one slow read would send the next ones another way.
my $lookups = <<~'SQL';
	SET effective_io_concurrency = 0;
	SELECT count(*) FROM mixed_rows r
	WHERE k % 1000 = 500 AND r::text = (SELECT m::text FROM mixed m WHERE m.k = r.k)
	SQL
$node->restart;
is(sql($lookups), 70, 'rows are found that way');
cmp_ok(total('blocks'), '<', 70, 'and their blocks stay out');
sql($lookups) for 1 .. 2;
cmp_ok(total('blocks'), '>', 3 * 70, 'until they are in demand');

# The first lookup fetches n, but finds it null without opening it.
is( sql(<<~'SQL'), '3,1,8', 'a later lookup takes nothing from the block of an earlier one');
	SET effective_io_concurrency = 0;
	SELECT string_agg((SELECT n FROM mixed m WHERE m.k = v.k)::text, ',')
	FROM (VALUES (9000), (30000), (10), (50003)) v (k)
	SQL

my $check = <<~'SQL';
	\set k random(1, 12000)
	SELECT 1 / (count(*) = 20)::int FROM (
		SELECT k, v FROM large WHERE k BETWEEN :k AND :k + 9
		UNION ALL SELECT k, v FROM raw WHERE k BETWEEN :k % 3000 + 1 AND :k % 3000 + 10) r
		WHERE v = repeat(md5(k::text), 32);
	SQL
$node->pgbench('--no-vacuum --client=4 --transactions=500 --random-seed=1',
	0, [qr{processed: 2000/2000}], [qr{^(?!.*ERROR)}s],
	'reading while others evict', { cache_check => $check });

# The inodes of the postmaster's anonymous shared memory.
sub mappings
{
	my ($pid) = slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;

	return if $^O ne 'linux';
	return slurp_file("/proc/$pid/maps") =~ m{(\d+) +/dev/zero}g;
}

$node->append_conf('postgresql.conf', 'restart_after_crash = on');
$node->restart;
misses('hot');
my %before = map { $_ => 1 } mappings();
my $writer = "FROM pg_stat_activity WHERE backend_type = 'walwriter'";
$node->poll_query_until('postgres', "SELECT true $writer") or die 'no WAL writer';
my $victim = sql("SELECT pid $writer");
kill 'KILL', $victim;
$node->poll_query_until('postgres', "SELECT pid <> $victim $writer") or die 'no restart';
is(total('blocks'), 0, 'a crash empties the cache');
cmp_ok(scalar(grep { !$before{$_} } mappings()),
	'<=', 1, 'and only the main shared memory is mapped anew');
misses('hot');
is(misses('hot'), 0, 'then the cache fills again');

$node->append_conf('postgresql.conf', 'huge_pages = off');
$node->restart;
misses('hot');
is(misses('hot'), 0, 'the cache works in the main shared memory too');

$node->append_conf('postgresql.conf', 'hbase.block_cache_size = 0');
$node->restart;
is(sql('SELECT count(*) FROM hot WHERE v = repeat(md5(k::text), 32)'),
	3000, 'without a cache, tables can be read');
is(total('blocks'), 0, 'and nothing is cached');

done_testing();
