# A subscriber that is sent a transaction before it ends, or gets a change after
# its own table has moved on, still ends up with the publisher's rows.
use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node open_session);
use Test::More;

my $conf = <<~'CONF';
	wal_retrieve_retry_interval = 100ms
	logical_decoding_work_mem = 64kB
	CONF
my ($publisher, $subscriber) =
  map { start_node($_, allows_streaming => 'logical', conf => $conf) } qw(publisher subscriber);

sub on
{
	my ($node, $sql) = @_;

	return $node->safe_psql('postgres', "SET client_min_messages = warning; $sql");
}

sub agree
{
	my ($query, $expected, $name) = @_;

	$publisher->wait_for_catchup('s');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is_deeply([ map { on($_, $query) } $publisher, $subscriber ], [ ($expected) x 2 ], $name);
}

sub pause
{
	on($subscriber, 'ALTER SUBSCRIPTION s DISABLE');
	return $publisher->poll_query_until('postgres', 'SELECT NOT bool_or(active) FROM pg_replication_slots')
	  || die 'the subscription does not stop';
}

on($_, <<~'SQL') for $publisher, $subscriber;
	CREATE TABLE heap (n int);
	CREATE FOREIGN TABLE t (k int, v int) SERVER hbase OPTIONS (rowkey 'k');
	CREATE FOREIGN TABLE other (rowkey text, v text) SERVER hbase;
	CREATE FOREIGN TABLE wide (rowkey text, w jsonb OPTIONS (qualifier '*')) SERVER hbase;
	CREATE FOREIGN TABLE dated (day date, a int NOT NULL, b int) SERVER hbase OPTIONS (rowkey 'day');
	SQL
on($subscriber, q{ALTER TABLE dated OPTIONS (ttl_column 'day', ttl '30 days')});
on($publisher, <<~'SQL');
	CREATE PUBLICATION p FOR ALL TABLES;

	-- Having made a change, it publishes its caller's rows, and has them streamed.
	CREATE FUNCTION regret(change text) RETURNS int LANGUAGE plpgsql AS $$
	DECLARE
		nothing text;
	BEGIN
		IF change = 'put' THEN
			nothing := hbase.put('other', 'a', 'cf:v', 'b');
		ELSE
			EXECUTE change;
		END IF;
		PERFORM count(*) FROM t;
		INSERT INTO heap SELECT generate_series(1, 1000);
		PERFORM pg_advisory_xact_lock(1);
		RAISE division_by_zero;
	EXCEPTION WHEN division_by_zero THEN
		RETURN 0;
	END $$;
	SQL
on($subscriber,
	"CREATE SUBSCRIPTION s CONNECTION '@{[ $publisher->connstr('postgres') =~ tr/'//dr ]}'
	PUBLICATION p WITH (streaming = on)");
$subscriber->wait_for_subscription_sync($publisher, 's');

my $holder = open_session($publisher, 'SELECT');
my $writer = open_session($publisher, 'SELECT');
for my $change ('INSERT INTO heap VALUES (0)', 'TRUNCATE heap', 'put')
{
	$holder->query_safe('TRUNCATE t; SELECT pg_advisory_lock(1)');
	$writer->query_until(qr/started/x, <<~"SQL");
		\\echo started
		INSERT INTO t SELECT n, CASE n WHEN 5 THEN regret('$change') END FROM generate_series(1, 9) n;
		SQL
	$publisher->poll_query_until('postgres', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted')
	  or die 'the writer does not wait';

	# Any commit flushes what the writer has logged.
	on($publisher, q{INSERT INTO other VALUES (md5(random()::text))});
	$publisher->wait_for_catchup('s');
	$holder->query_safe('SELECT pg_advisory_unlock(1)');
	$writer->query_safe('SELECT');
	agree('SELECT count(*) FROM t', 9, "a streamed subtransaction aborts: $change");
}
$_->quit for $holder, $writer;

pause();
on($publisher, <<~'SQL');
	UPDATE t SET v = 1 WHERE k <= 2;
	SELECT hbase.put('t', hbase.rowkey('t', 1), 'cf:v', int4send(2));
	SQL
on($_, 'ALTER TABLE t ADD c int DEFAULT 5') for $subscriber, $publisher;
on($subscriber, 'ALTER SUBSCRIPTION s ENABLE');
agree('SELECT * FROM t WHERE k <= 2 ORDER BY k', "1|2|5\n2|1|5", 'writes that are older than a new column');

# DDL that writes every row, run here before the writes of the publisher arrive.
my %rules = (single => q{versions '1'}, several => q{versions '3'}, legacy => q{new_version_behavior 'false'});
on($_, join '', map { <<~"SQL" } keys %rules) for $publisher, $subscriber;
	CREATE FOREIGN TABLE $_ (rowkey text, v int, n int, w jsonb OPTIONS (qualifier '*'))
		SERVER hbase OPTIONS ($rules{$_});
	SQL
on($subscriber, 'CREATE INDEX ON single (v); ALTER SUBSCRIPTION s REFRESH PUBLICATION');
$subscriber->wait_for_subscription_sync($publisher, 's');

my $fresh_family = q{ADD c int OPTIONS (family 'new') DEFAULT 5};
for my $case (
	[ single  => 'ADD c int DEFAULT 5, ADD g int GENERATED ALWAYS AS (c + 1) STORED' ],
	[ single  => 'ALTER v TYPE int8 USING v * 10' ],
	[ legacy  => 'ALTER v TYPE int8' ],
	[ legacy  => $fresh_family, q{OPTIONS ("new.new_version_behavior" 'true')} ],
	[ several => $fresh_family, q{OPTIONS ("new.versions" '1')} ])
{
	my ($table, @actions) = @$case;
	my $query = "SELECT * FROM $table ORDER BY 1; SELECT * FROM hbase.verify('$table');"
	  . "SELECT * FROM hbase.scan('$table', versions => 3, columns => '{cf:n,cf:p}')";

	on($publisher, <<~"SQL");
		TRUNCATE $table;
		INSERT INTO $table (rowkey, v, n, w) SELECT k, k, k, '{"p": "old"}' FROM generate_series(1, 6) k;
		UPDATE $table SET n = 0;
		SQL
	$publisher->wait_for_catchup('s');
	pause();
	on($publisher, <<~"SQL");
		SELECT hbase.delete('$table', '1');
		SELECT hbase.delete('$table', '2', ts => max(ts)) FROM hbase.get('$table', '2');
		DELETE FROM $table WHERE rowkey = '3';
		INSERT INTO $table (rowkey, n) VALUES ('3', 1);
		UPDATE $table SET n = 7 WHERE rowkey = '4';
		SELECT hbase.put('$table', k, 'cf:n', int4send(8)), hbase.put('$table', k, 'cf:p', 'new')
		FROM unnest('{3,4,5}'::bytea[]) k;
		SQL
	on($_, "ALTER TABLE $table " . join ', ', @actions) for $subscriber, $publisher;
	on($subscriber, 'ALTER SUBSCRIPTION s ENABLE');
	agree($query, on($publisher, $query), "writes that are older than $table: $actions[0]");
}

# No write of the publisher's would take these cells away again.
on($subscriber, q{SELECT hbase.put('single', 'bare', 'cf:p', '')});
for my $change (
	(map { "$_ ADD d int DEFAULT 1" } sort keys %rules),
	q{single ALTER v TYPE int8 USING 0},
	q{single ALTER w TYPE jsonb USING w - 'p'})
{
	my (undef, undef, $error) = $subscriber->psql('postgres', "ALTER TABLE $change");

	like($error, qr/cannot[ ]compute[ ]column[ ]"\w"[ ]of[ ]subscribed[ ]table/x, "refused: $change");
}
on($subscriber, 'ALTER TABLE several ADD d int, ALTER d SET DEFAULT 1');
on($publisher, 'ALTER TABLE several ADD d int DEFAULT 1');
agree(q{SELECT sum(d), (SELECT count(*) FROM hbase.scan('several', versions => 3, columns => '{cf:d}')) FROM several},
	'4|4', 'the publisher fills a column that was added empty');

on($publisher, <<~'SQL');
	BEGIN;
	INSERT INTO other VALUES ('x', 'y');
	INSERT INTO other_store VALUES ('load', 'rowkey', 'cf:v', 'row,2020-01-01,loaded,y');
	ALTER TABLE other ALTER v TYPE text USING upper(v);
	COMMIT;
	SQL
agree(q{SELECT v FROM other WHERE rowkey = 'loaded'}, 'Y', 'a load between inserts');

on($subscriber, q{INSERT INTO wide VALUES ('a', '{"old": "1"}'); ALTER TABLE wide ADD n int});
on($publisher,  q{INSERT INTO wide VALUES ('a', NULL), ('b', '{"n": "1234"}'); ALTER TABLE wide ADD n int});
agree(q{SELECT w IS NULL FROM wide WHERE rowkey = 'a'}, 't', 'an insert empties a wide column');
agree(q{SELECT n FROM wide WHERE rowkey = 'b'}, unpack('N', '1234'), 'a column takes cells over here first');

on($publisher, q{INSERT INTO wide SELECT 'gone' || n, '{"p": "1"}' FROM generate_series(1, 30) n});
on($publisher, q{BEGIN; UPDATE wide SET n = 0 WHERE rowkey > 'g'; DELETE FROM wide WHERE rowkey > 'g'; COMMIT});
on($publisher, q{INSERT INTO wide VALUES ('gone9', '{"q": "2"}')});
agree(q{SELECT w, (SELECT count(*) FROM hbase.scan('wide', prefix => 'g')) FROM wide WHERE rowkey > 'g'},
	'{"q": "2"}|1', 'rows that are deleted together lose their members');

my $offset = -s $subscriber->logfile;
on($publisher, 'ALTER TABLE wide ADD m int; UPDATE wide SET m = 1234');
$subscriber->wait_for_log(qr/holds[ ]cell[ ]"cf:m"/x, $offset);
on($subscriber, 'ALTER TABLE wide ADD m int');
agree('SELECT DISTINCT m FROM wide', 1234, 'or there first');

on($publisher, q{INSERT INTO dated VALUES ('2020-01-01', 1, 1), ('2999-01-01', 1, 1); UPDATE dated SET b = 2});
agree(q{SELECT a, b FROM dated WHERE day > '2021-01-01'}, '1|2', 'an update of a row that has expired here');

$offset = -s $subscriber->logfile;
on($subscriber, 'INSERT INTO t VALUES (100)');
on($publisher,  q{INSERT INTO t_store VALUES ('load', 'k', 'cf:v', 'row,2020-01-01,100,7')});
$subscriber->wait_for_log(qr/duplicate[ ]row[ ]key/x, $offset);
on($subscriber, 'DELETE FROM t WHERE k = 100');
agree('SELECT v FROM t WHERE k = 100', 7, 'a transaction that fails as it commits is sent again');

done_testing();
