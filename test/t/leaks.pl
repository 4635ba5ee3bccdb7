# Statements of every kind, and errors of every kind, leave nothing behind in a
# connection: no memory, no file, no pin on a buffer, a generation or the block
# cache.  STATEMENTS is how many are run; a third as many fail.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node);
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

plan skip_all => 'open files are counted in /proc' unless -d '/proc/self/fd';

my $STATEMENTS = $ENV{STATEMENTS} // 3000;

my $node = start_node('main', conf => <<~'CONF');
	autovacuum = off
	hbase.max_workers = 0
	hbase.block_cache_size = 4MB
	log_statement = none
	log_min_messages = warning
	log_min_error_statement = panic
	synchronous_commit = off
	CONF

$node->safe_psql('postgres', <<~'SQL');
	CREATE FOREIGN TABLE t (
		g text COLLATE "C", k int, v int CHECK (v >= 0), note text OPTIONS (family 'm'),
		more jsonb OPTIONS (family 'w', qualifier '*')
	) SERVER hbase OPTIONS (rowkey 'g, k', splits '{b}', versions '2',
		memstore_flushsize '64kB', "m.is_mob" 'true', "m.mob_threshold" '50');
	CREATE INDEX ON t (v);
	INSERT INTO t SELECT g, k, k % 50, repeat('n', k % 60), jsonb_build_object('q', k)
	FROM unnest('{a,b}'::text[]) g, generate_series(1, 100) k;
	CREATE FOREIGN TABLE bulk (k int, v text) SERVER hbase OPTIONS (rowkey 'k');
	CREATE ROLE stranger;
	SQL

# In both lists, "#" stands for a number from 1 to 100.
my $key = "hbase.rowkey('t', 'a', #)";
my @statements = split /\n/, <<~"SQL";
	SELECT * FROM t WHERE g = 'a' AND k = #
	EXECUTE lookup(#)
	EXECUTE lookup(# + 1000)
	SELECT k FROM t WHERE g = 'b' AND k > # ORDER BY k DESC LIMIT 3
	SELECT note FROM t WHERE v = #
	SELECT g, count(*), max(v) FROM t GROUP BY g
	SELECT max(v) FROM t WHERE g LIKE 'a%'
	SELECT a.v FROM t a JOIN t b ON b.g = 'b' AND b.k = a.k WHERE a.g = 'a' AND a.k = #
	INSERT INTO t VALUES ('c', #, 1, 'new', '{"x": "y"}')
	UPDATE t SET v = (v + 1) % 50, more = more || '{"r": #}' WHERE g = 'a' AND k = #
	INSERT INTO t VALUES ('b', #, 1) ON CONFLICT (g, k) DO UPDATE SET v = excluded.v RETURNING k
	DELETE FROM t WHERE g = 'c'
	SELECT v FROM t WHERE g = 'b' AND k = # FOR UPDATE
	SELECT hbase.put('t', $key, 'w:p', 'value')
	SELECT hbase.increment('t', $key, 'w:count')
	SELECT * FROM hbase.get('t', $key, versions => 2)
	SELECT hbase.scan('t', start => $key) LIMIT 1
	SELECT * FROM hbase.regions('t')
	EXPLAIN SELECT * FROM t WHERE g = 'a' AND k IN (#, 3)
	BEGIN \\; DECLARE c CURSOR FOR TABLE t \\; FETCH 2 c \\; SAVEPOINT s \\; DELETE FROM t WHERE g = 'a' AND k = # \\; ROLLBACK TO s \\; COMMIT
	SQL
my @failures = split /\n/, <<~"SQL";
	INSERT INTO t VALUES ('d', 1, 1), ('a', #, 1)
	INSERT INTO t VALUES (NULL, #, 1)
	INSERT INTO t VALUES (repeat('k', 70000), #, 1)
	INSERT INTO t VALUES ('d', #, 1, '', '[]')
	UPDATE t SET v = 40 - v
	UPDATE t SET k = 1 WHERE g = 'b' AND k = # + 1 OR g = 'b' AND k = 2
	DELETE FROM t RETURNING 1 / (k - #)
	SELECT 1 / (k - #), * FROM t
	SELECT g, sum(1 / (k - #)) FROM t GROUP BY g
	SELECT 1 / (length(note) * 0) FROM t WHERE v = 7
	SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(100) FROM t
	SELECT 1 / (length((hbase.scan('t')).col) * 0)
	SELECT hbase.put('t', 'no key', 'w:p', 'value')
	SELECT hbase.increment('t', $key, 'w:q')
	SELECT hbase.flush('t'), hbase.compact('t', 'no family')
	ALTER FOREIGN TABLE t OPTIONS (ADD ttl 'never')
	ALTER FOREIGN TABLE t ADD CHECK (k <> #)
	ALTER FOREIGN TABLE t ALTER v TYPE smallint USING v * 10000
	CREATE INDEX ON t (note) \\; SELECT 1 / 0
	CREATE FOREIGN TABLE u (k int) SERVER hbase OPTIONS (rowkey 'k', splits '{x}')
	INSERT INTO bulk SELECT n * 7 % 401, repeat(md5(n::text), 40) FROM generate_series(0, 401) n
	INSERT INTO bulk SELECT 1000 / (400 - n) * 0 + n, repeat(md5(n::text), 40) FROM generate_series(0, 401) n
	INSERT INTO t_store SELECT * FROM t_store
	SET LOCAL ROLE stranger \\; TABLE t
	SQL

my $prologue = <<~'SQL';
	\o /dev/null
	PREPARE lookup(int) AS SELECT v FROM t WHERE g = 'a' AND k = $1;
	SQL

# The table's layout is brought to one state first, as the cached copy counts.
my $measure = <<~'SQL';
	SELECT pg_current_xact_id()::xid AS began \gset
	SELECT hbase.major_compact('t'); VACUUM t, bulk; SELECT count(*) FROM t;
	\o
	SELECT (SELECT sum(used_bytes) FROM pg_backend_memory_contexts
			WHERE name <> 'hbase_fdw block vectors'),
		(SELECT count(*) FROM pg_backend_memory_contexts),
		(SELECT count(*) FROM pg_ls_dir('/proc/self/fd')),
		(SELECT count(*) FROM pg_ls_tmpdir()),
		(SELECT count(*) FROM pg_class WHERE relname IN ('t_store', 'bulk_store')
			AND age(relfrozenxid) > age(:'began'::xid)),
		(SELECT used_bytes FROM pg_backend_memory_contexts
			WHERE name = 'hbase_fdw block vectors');
	\o /dev/null
	SQL

sub rounds_of
{
	my ($count, @list) = @_;

	return join '',
	  map { ($list[ $_ % @list ] =~ s/#/1 + int($_ \/ @list) % 100/ger) . ";\n" }
	  0 .. @list * int($count / @list) - 1;
}

# A first part fills the caches.  What the second adds to that is a leak, but
# for the catalog entries and files that invalidations happen to have closed.
sub leaks_nothing
{
	my ($name, $count, $nerrors, @list) = @_;
	my $script = $node->basedir . "/$name.sql";
	my $warm_up = 10 * @list;

	append_to_file($script,
			$prologue
		  . rounds_of($warm_up, @list)
		  . $measure x 2
		  . rounds_of($count, @list)
		  . $measure);
	my (undef, $output, $errors) =
	  $node->psql('postgres', "\\i $script", on_error_stop => 0);
	my (undef, $before, $after) = map { [ split /\|/ ] } split /\n/, $output;
	my $total = $warm_up + @list * int($count / @list);
	my @messages = $errors =~ /\b(ERROR|WARNING|FATAL):/g;

	is("@messages" eq join(' ', ('ERROR') x ($nerrors * $total)) ? '' : substr($errors, 0, 5000),
		'', "$name: all end as they should, and none warns of a leak");
	note "before: @$before; after: @$after";
	cmp_ok($after->[0] - $before->[0], '<', 16_384, "$name: no memory is leaked");
	cmp_ok($after->[5], '<', 2 * 1024 * 1024, "$name: spare vectors stay few");
	cmp_ok($after->[1], '<=', $before->[1], "$name: nor a memory context");
	cmp_ok($after->[2], '<=', $before->[2] + 8, "$name: nor an open file");
	is($after->[3], 0, "$name: nor a temporary file");
	is($after->[4], 0, "$name: nor a pin, which would hold back freezing");
	return;
}

leaks_nothing('statements', $STATEMENTS, 0, @statements);
leaks_nothing('errors', $STATEMENTS / 3, 1, @failures);

# In a cache of one segment, a single pin stops all eviction.  A scan would hold
# pins itself, so it is filled by a load.
$node->append_conf('postgresql.conf', 'hbase.block_cache_size = 512kB');
$node->restart;
my (undef, $evicts) = $node->psql(
	'postgres',
	$prologue . rounds_of(400, @statements, @failures) . <<~'SQL', on_error_stop => 0);
	CREATE FOREIGN TABLE large (k int, v text) SERVER hbase
		OPTIONS (rowkey 'k', cache_data_on_write 'true');
	SELECT sum(evictions) AS evicted FROM hbase.stat_block_cache \gset
	INSERT INTO large SELECT k, repeat(md5(k::text), 32) FROM generate_series(1, 2000) k;
	\o
	SELECT sum(hits) > 1000, sum(evictions) > :evicted FROM hbase.stat_block_cache;
	SQL
is($evicts, 't|t', 'no pin on the block cache is leaked');

done_testing();
