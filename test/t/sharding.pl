# Follows docs/sharding.md on a coordinator and two shards.  Then, by range and
# by hash, checks the results against a heap twin and counts the rows that travel.
use strict;
use warnings FATAL => 'all';

use List::Util qw(sum);
use Test::More;

use HBaseGuide;
use HBaseTest qw(start_node sql on_twins digest_query);

my $coordinator = start_node('coordinator');
my @shards = map {
	start_node($_, conf => "shared_preload_libraries = 'hbase_fdw, pg_stat_statements'")
} qw(east west);

my $guide = HBaseGuide->new(
	'docs/sharding.md',
	'east.example.com' => $shards[0]->host,
	'west.example.com' => $shards[1]->host,
	5433 => $shards[0]->port,
	5434 => $shards[1]->port);

sub on_shards
{
	my ($sql) = @_;

	return map { $_->safe_psql('postgres', $sql) } @shards;
}

sub error_of
{
	my ($sql) = @_;

	return ($coordinator->psql('postgres', $sql))[2];
}

on_shards(scalar $guide->take('On each shard'));
$guide->run('On the coordinator', $coordinator);
is($guide->run('On the coordinator', $coordinator),
	"calls_shard1\ncalls_shard2", 'the partitions are returned');
is($guide->run('Using it', $coordinator), 90, 'the guide works');
is(join(' ', on_shards('SELECT seconds FROM calls')), '61 90', 'each shard has its row');
$guide->all_used;

# Every name here needs quoting, and the search path holds a trap.
my $columns = 'phone text COLLATE "C", started timestamptz, seconds int, kind text';
on_shards(<<~"SQL");
	CREATE EXTENSION pg_stat_statements;
	CREATE FOREIGN TABLE "it's; odd" ($columns) SERVER hbase
		OPTIONS (rowkey 'phone, started desc');
	SQL
sql(<<~"SQL");
	ALTER SERVER west RENAME TO "we""st";
	CREATE SCHEMA "A b";
	CREATE TABLE "A b"."x'y" ($columns) PARTITION BY HASH (phone);
	CREATE FUNCTION public.cardinality(text[]) RETURNS int RETURN 7;
	SET search_path = public, pg_catalog;
	SELECT hbase.attach_shards('"A b"."x''y"', ARRAY['east', 'we"st'],
		remote_schema => 'public', remote_table => 'it''s; odd');
	ALTER TABLE "A b"."x'y" RENAME TO hashed;
	ALTER TABLE "A b".hashed SET SCHEMA public;
	DELETE FROM calls;
	CREATE FUNCTION here(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN \$1; END';
	CREATE TABLE picked AS SELECT n % 50 AS seconds FROM generate_series(1, 100) n;
	SQL

# With the most rows that may travel: a fetch from each shard, or else the result.
my @reads = (
	[ q{SELECT count(*), sum(seconds + here(0)) FROM @ WHERE phone LIKE '13812%'}, 100 ],
	[ 'SELECT max(seconds) FROM @', 200 ],
	[ q{SELECT min(seconds) FROM @ WHERE phone LIKE '13%' AND kind = 'video'}, 200 ],
	[ 'SELECT * FROM @ ORDER BY seconds DESC, phone, started LIMIT 10', 200 ],
	[ 'SELECT * FROM @ ORDER BY phone, started DESC LIMIT 10', 200 ],
	[ 'SELECT phone, count(*), avg(seconds), max(started) FROM @ GROUP BY 1 ORDER BY 1', 200 ]);

# With whether postgres_fdw can send the statement as it is.
my @writes = (
	[ q{UPDATE @ SET seconds = seconds + 1 WHERE phone LIKE '1381%'}, 1 ],
	[ 'DELETE FROM @ WHERE seconds < 20', 1 ],
	[ q{UPDATE @ SET kind = 'here' WHERE here(seconds) % 100 = 0 AND seconds < 999}, 0 ],
	[ 'DELETE FROM @ WHERE here(seconds) = 77 AND seconds < 99', 0 ],
	[ q{UPDATE @ t SET started = t.started - interval '1 year'
	    FROM picked p WHERE t.seconds = p.seconds AND t.seconds < 50}, 0 ],
	[ 'DELETE FROM @ t USING picked p WHERE t.seconds = p.seconds + 9 AND t.seconds < 30', 0 ]);

for my $table (qw(calls hashed))
{
	sql("CREATE TABLE ${table}_heap ($columns);" . on_twins($table, <<~'SQL'));
		INSERT INTO @ SELECT 13800 + n % 200 || '000000', timestamptz '2026-01-01' + n * interval '1 s',
		       n * 7919 % 3600, (ARRAY['voice', 'video', 'text'])[n % 3 + 1]
		FROM generate_series(1, 20000) n
		SQL

	for my $read (@reads)
	{
		my ($sql, $most) = @$read;

		on_shards('SELECT pg_stat_statements_reset()');
		is(sql($sql =~ s/@/$table/r), sql($sql =~ s/@/${table}_heap/r), "$table: $sql");
		my $sent = sum on_shards(
			q{SELECT coalesce(sum(rows), 0) FROM pg_stat_statements WHERE query ~ '^FETCH'});
		ok($sent > 0 && $sent <= $most, "$sent of 20,000 rows traveled");
	}

	for my $write (@writes)
	{
		my ($sql, $direct) = @$write;
		my $check = "$sql;\n\\echo :ROW_COUNT\n" . digest_query('@');
		my $plan = sql('EXPLAIN VERBOSE ' . $sql =~ s/@/$table/r);

		is($plan =~ /ctid = \$1/ ? 0 : 1, $direct, 'it takes the expected way');
		is(sql($check =~ s/@/$table/gr), sql($check =~ s/@/${table}_heap/gr),
			"$table: " . $sql =~ s/\s+/ /gr);
	}

	like(error_of("UPDATE $table SET phone = '1'"),
		qr/cannot update the partition key/, 'rows do not stray');
}

my ($remote) = sql('EXPLAIN VERBOSE SELECT max(seconds) FROM calls') =~ /Remote SQL: (.*)/;
like((on_shards("EXPLAIN DECLARE c CURSOR FOR $remote"))[0],
	qr/Sorted Best First/, 'a shard starts on MAX with its best blocks');

sql(q{CREATE TABLE t (a text, b int) PARTITION BY RANGE (lower(a), b)});
for my $refusal (
	[ q{INSERT INTO calls_shard1 VALUES ('2', now())}, qr/cannot insert into shard/ ],
	[ q{UPDATE calls_shard1 SET phone = '2'}, qr/cannot update the partition key/ ],
	[ q{SELECT hbase.attach_shards('picked', '{east}')}, qr/cannot attach shards/ ],
	[ q{SELECT hbase.attach_shards('calls', '{east}')}, qr/cannot attach shards/ ],
	[ q{SELECT hbase.attach_shards('t', '{}')}, qr/one or more different/ ],
	[ q{SELECT hbase.attach_shards('t', '{east, east}', '{a}')}, qr/one or more different/ ],
	[ q{SELECT hbase.attach_shards('t', '{east}', '{a}')}, qr/wrong number of splits/ ],
	[ q{SELECT hbase.attach_shards('t', '{hbase}')}, qr/no postgres_fdw server "hbase"/ ])
{
	like(error_of($refusal->[0]), $refusal->[1], $refusal->[0]);
}

is( sql(<<~'SQL'),
	SELECT count(*) FROM hbase.attach_shards('t', ARRAY['east', 'we"st'], ARRAY['''); --']);
	SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 't_shard2';
	SQL
	"2\nFOR VALUES FROM ('''); --', MINVALUE) TO (MAXVALUE, MAXVALUE)",
	'a split stays text');
like(error_of(q{UPDATE t SET a = 'x'}), qr/partition key/, 'a key expression is guarded too');

done_testing();
