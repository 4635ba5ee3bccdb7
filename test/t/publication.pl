# What a publisher sends, as output plugins see it, and what it refuses so that
# no publication is silently incomplete.
use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node crash open_session);
use JSON::PP qw(decode_json);
use Test::More;

my $node = start_node('publisher', allows_streaming => 'logical');

sub sql
{
	my ($sql) = @_;

	return $node->safe_psql('postgres', "SET client_min_messages = warning; $sql");
}

# The lines that the statements send, with "T" for the time of a write.
sub sends
{
	my ($sql, $expected, $name) = @_;

	sql($sql);
	my $changes = sql("SELECT data FROM pg_logical_slot_get_changes('feed', NULL, NULL)");
	my @sent = grep { defined } $changes =~ /lines\[text\]:'(.*?)'$|(TRUNCATE):/gmsx;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(join("\n", @sent) =~ s/^(\w+),(?!2020-)[^,]+/$1,T/gmrx, $expected, $name // $sql);
}

sub refuses
{
	my ($sql, $pattern, %options) = @_;
	my (undef, undef, $error) = $node->psql('postgres', "\\set VERBOSITY verbose\n$sql", %options);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like($error, qr/ERROR:\s+0A000:\N*\Q$pattern\E/x, "refused: $sql");
}

sql(<<~'SQL');
	CREATE FOREIGN TABLE t (rowkey text, v int, span interval, secret text OPTIONS (family 'home'),
			w jsonb OPTIONS (family 'w', qualifier '*'))
		SERVER hbase OPTIONS (versions '2', "home.replication_scope" '0');
	CREATE FOREIGN TABLE private (rowkey text, v int) SERVER hbase OPTIONS (replication_scope '0');
	SELECT pg_create_logical_replication_slot('feed', 'test_decoding');
	SQL

sends(
	q{SET IntervalStyle = iso_8601;
	INSERT INTO t VALUES ('a', 1, '1 day', 'hush', '{"p": "x,y", "q": ""}'), ('b', NULL, NULL, NULL, NULL)},
	qq{insert,T,a,1,1 day,w:p,"x,y",w:q,""\ninsert,T,b,,,w:*,},
	'inserts, whatever the settings');
sends(q{UPDATE t SET v = NULL, secret = 'new', w = w - 'p' || '{"r": 1}' WHERE rowkey = 'a'},
	'update,T,a,cf:v,,w:p,,w:r,1');
sends(q{UPDATE t SET rowkey = 'c' WHERE rowkey = 'b'}, "delete,T,b\ninsert,T,c,,,w:*,");
sends(q{INSERT INTO t VALUES ('c', 1), ('d', 1) ON CONFLICT DO NOTHING}, 'insert,T,d,1,,w:*,');
sends(q{SELECT hbase.put('t', 'e', 'w:z', '\xff', '2020-01-01 UTC', '1 second')},
	'put,2020-01-01 00:00:00+00,e,w:z,\xff,1000000');
sends(q{SELECT hbase.increment('t', 'd', 'cf:v', 2), hbase.delete('t', 'd', 'w')},
	"put,T,d,cf:v,3\ndelete_family,T,d,w");
sends(q{INSERT INTO t_store VALUES ('load', 'rowkey', 'cf:v,home:secret', 'row,2020-01-01,f,1,hush')},
	'row,2020-01-01 00:00:00+00,f,1,');
sends(
	q{INSERT INTO t_store VALUES ('load', 'rowkey', '', E'put,2020-01-01,h,cf:v,1\n,,,w:a,b\ndelete_column,,,cf:v\nrow,,')},
	join("\n", map { s/T/2020-01-01 00:00:00+00/r } 'put,T,h,cf:v,1', 'put,T,h,w:a,b', 'delete_column,T,h,cf:v', 'row,T,h,,'),
	'a load in the order that it had');
sends(
	q{SELECT hbase.put('t', 'a', 'home:secret', 'x'), hbase.delete('t', 'a', 'home');
	INSERT INTO private VALUES ('a', 1); TRUNCATE private; TRUNCATE private_store},
	'', 'what stays home');
sends(
	q{SELECT FROM t FOR UPDATE; SELECT hbase.flush('t'), hbase.major_compact('t');
	VACUUM FULL t; CREATE INDEX ON t (v); ALTER TABLE t ALTER span OPTIONS (qualifier 'length')},
	'', 'locks, maintenance, indexes and renamed cells');
sends(
	q{BEGIN; DELETE FROM t; ROLLBACK;
	BEGIN; SAVEPOINT s; TRUNCATE t; INSERT INTO t VALUES ('g'); ROLLBACK TO s;
	DELETE FROM t WHERE rowkey = 'f'; COMMIT},
	'delete,T,f', 'nothing that was rolled back');
sends("TRUNCATE $_", 'TRUNCATE') for 't', 't_store', 't, t_store';

sql(<<~'SQL');
	CREATE FUNCTION peek(n int) RETURNS int LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM count(*) FROM t;
		UPDATE t SET v = -1;
		RAISE division_by_zero;
	EXCEPTION WHEN division_by_zero THEN
		RETURN n;
	END $$;
	SQL
sends(
	q{BEGIN; SAVEPOINT s; INSERT INTO t SELECT n, peek(n) FROM generate_series(1, 2) n; COMMIT},
	"insert,T,1,1,,w:*,\ninsert,T,2,2,,w:*,",
	'rows that an aborted subtransaction published for its parent');

# A bulk load that meets another's key starts over.
my $holder = open_session($node, q{BEGIN; INSERT INTO t VALUES ('999', 0)});
my $loader = open_session($node, 'SET work_mem = 64');
$loader->query_until(qr/started/x, <<~'SQL');
	\echo started
	INSERT INTO t SELECT n, n FROM generate_series(3, 30000) n;
	SQL
$node->poll_query_until('postgres', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted')
  or die 'the load does not wait';
$holder->query_safe('ROLLBACK');
$loader->query_safe('SELECT');
crash($node, $holder, $loader);
is( sql(<<~'SQL'),
		SET logical_decoding_work_mem = 64;
		SELECT count(*), count(DISTINCT m)
		FROM pg_logical_slot_get_changes('feed', NULL, NULL), regexp_matches(data, 'insert,[^,]*,(\d+),', 'g') m
		WHERE m[1]::int >= 3
		SQL
	'29998|29998',
	'a load that started over sends each row once, also after a crash');

SKIP:
{
	skip 'wal2json is not installed', 1
	  unless -e $node->config_data('--pkglibdir') . '/wal2json.so';

	# Recent minor releases have a list of the plugins that may be used.
	$node->append_conf('postgresql.conf', q{output_plugin_libraries = 'test_decoding, wal2json'})
	  if sql("SELECT count(*) FROM pg_settings WHERE name = 'output_plugin_libraries'");
	$node->restart;
	sql("SELECT pg_create_logical_replication_slot('json', 'wal2json'); DELETE FROM t WHERE rowkey = '1'");
	my $change = decode_json(sql("SELECT data FROM pg_logical_slot_get_changes('json', NULL, NULL) WHERE data ~ 't_store'"));
	like(join('|', @{ $change->{change}[0]{columnvalues} }),
		qr/^change[|]rowkey[|]cf:v,cf:length[|]delete,[^,]+,1$/x, 'wal2json');
}

refuses("CREATE PUBLICATION p FOR TABLE $_", 'row filter or a column list')
  for 't WHERE (v > 0)', 't (rowkey)', 't_store (lines)';
refuses("CREATE PUBLICATION p; ALTER PUBLICATION p ADD TABLE t_store WHERE (action = 'load')",
	'row filter');
is(sql('ALTER PUBLICATION p ADD TABLE t; SELECT tablename FROM pg_publication_tables'),
	't_store', 'a foreign table stands for its store');

is( sql(<<~'SQL'), "child_store\nheir\nt_store\nt_store", 'with its children, unless it says ONLY');
	BEGIN;
	CREATE FOREIGN TABLE child () INHERITS (t) SERVER hbase;
	CREATE TABLE heir () INHERITS (child);
	CREATE PUBLICATION family FOR TABLE t, child;
	CREATE PUBLICATION lone FOR TABLE ONLY t;
	SELECT tablename FROM pg_publication_tables WHERE pubname <> 'p' ORDER BY pubname, 1;
	ROLLBACK;
	SQL

# In one session, which must notice each change of the publication.
my %writes = (
	insert => [q{INSERT INTO t VALUES (md5(random()::text))}],
	update => [ q{UPDATE t SET v = 0 WHERE rowkey = '5'}, q{SELECT hbase.put('t', '5', 'w:a', '')} ],
	delete => [
		q{DELETE FROM t WHERE rowkey = (SELECT max(rowkey) FROM t)},
		q{SELECT hbase.delete('t', '5', 'w')}
	]);
my $writer = open_session($node, 'SELECT FROM t LIMIT 1');
for my $case (
	[ q{ALTER PUBLICATION p SET (publish = 'insert')},                 'insert' ],
	[ q{ALTER PUBLICATION p SET (publish = 'insert, delete')},         'delete insert' ],
	[ q{ALTER PUBLICATION p SET (publish = 'update')},                 'delete insert' ],
	[ q{ALTER PUBLICATION p DROP TABLE t},                             'delete insert update' ],
	[ q{ALTER PUBLICATION p ADD TABLES IN SCHEMA public},              'delete insert' ],
	[ q{ALTER PUBLICATION p SET (publish = 'insert, update, delete')}, 'delete insert update' ],
	[ q{CREATE PUBLICATION q FOR ALL TABLES WITH (publish = 'insert')}, 'insert' ],
	[ q{DROP PUBLICATION p, q}, 'delete insert update' ])
{
	my ($ddl, $allowed) = @$case;

	sql($ddl);
	for my $action (sort keys %writes)
	{
		my $script = join '', map { "$_ \\g /dev/null\n\\echo :SQLSTATE\n" } @{ $writes{$action} };
		my ($states) = $writer->query($script);
		my $expected = $allowed =~ /$action/x ? '00000' : '0A000';

		is($states, join("\n", ($expected) x @{ $writes{$action} }), "$action after $ddl");
	}
}
$writer->quit;

my $part = 'cannot send partition "part"';
sql(<<~'SQL');
	CREATE TABLE parent (k int) PARTITION BY RANGE (k);
	CREATE PUBLICATION early FOR TABLE parent;
	CREATE FOREIGN TABLE part PARTITION OF parent DEFAULT SERVER hbase OPTIONS (rowkey 'k');
	SQL
refuses('CREATE PUBLICATION late FOR TABLE parent', $part);
refuses('INSERT INTO parent VALUES (1)',            $part);
is(sql('DROP PUBLICATION early; CREATE PUBLICATION p FOR ALL TABLES; INSERT INTO parent VALUES (1) RETURNING k'),
	1, 'FOR ALL TABLES has the stores of partitions');
sql('ALTER PUBLICATION p SET (publish_via_partition_root)');
refuses('INSERT INTO parent VALUES (2)', $part);
refuses('COPY (SELECT k FROM parent) TO stdout', $part, replication => 'database');

sql("TRUNCATE t; INSERT INTO t (rowkey, secret) VALUES ('a', 'hush'); INSERT INTO private VALUES ('hush')");
my $copy = 'COPY t_store TO stdout; COPY private_store TO stdout';
like($node->safe_psql('postgres', $copy, replication => 'database'),
	qr/\Aload\trowkey\tcf:v,cf:length\trow,[^,]+,a,,\z/x,
	'a first copy has nothing that stays home');
like($node->safe_psql('postgres', <<~'SQL', replication => 'database'),
		SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
		SET parallel_leader_participation = off; SET cpu_operator_cost = 1;
		EXPLAIN (COSTS OFF) SELECT cells FROM t_store WHERE lines <> '';
		SELECT cells FROM t_store WHERE lines <> '';
		SELECT lines FROM private_store WHERE lines <> '';
		SQL
	qr/\AGather.*\ncf:v,cf:length\z/sx, 'nor has a parallel query over its connection');
$node->command_like([ 'pg_dump', '-t', 't_store', 'postgres' ], qr/hush/x, 'a dump has');
$node->command_fails_like(
	[ 'pg_dump', '-t', 't_store', 'dbname=postgres replication=database' ],
	qr/over[ ]a[ ]replication[ ]connection/x,
	'and is refused where it would not');

done_testing();
