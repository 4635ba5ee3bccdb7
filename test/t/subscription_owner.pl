# What PostgreSQL 16 added to subscriptions: replication both ways, and owners
# who are not superusers.
use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node digest_query);
use Test::More;

my @nodes = start_node('east', allows_streaming => 'logical', conf => 'wal_retrieve_retry_interval = 100ms');
plan skip_all => 'needs PostgreSQL 16' if $nodes[0]->safe_psql('postgres', 'SHOW server_version_num') < 160_000;
push @nodes, start_node('west', allows_streaming => 'logical');
my ($east, $west) = @nodes;

sub on
{
	my ($node, $sql) = @_;

	return $node->safe_psql('postgres', "SET client_min_messages = warning; $sql");
}

sub agree
{
	my ($name, $rows) = @_;
	my $query = 'SELECT count(*) FROM t;' . digest_query('t_store');

	# Twice, so that anything that was sent back has arrived too.
	$_->wait_for_catchup('s') for @nodes, @nodes;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	like(on($east, $query), qr/\A$rows\n/x, "$name: rows");
	return is(on($west, $query), on($east, $query), $name);
}

sub subscribe
{
	my ($node, $publisher, $copy) = @_;

	# These servers trust their clients, which only a superuser may allow.
	on($node, <<~"SQL");
		CREATE SUBSCRIPTION s CONNECTION '@{[ $publisher->connstr('postgres') =~ tr/'//dr ]}' PUBLICATION p
			WITH (origin = none, copy_data = $copy, password_required = false, enabled = false);
		ALTER SUBSCRIPTION s OWNER TO app;
		ALTER SUBSCRIPTION s ENABLE;
		SQL
	return $node->wait_for_subscription_sync($publisher, 's');
}

on($_, <<~'SQL') for @nodes;
	CREATE FOREIGN TABLE t (k int, v int, w jsonb OPTIONS (family 'w', qualifier '*'))
		SERVER hbase OPTIONS (rowkey 'k', versions '3');
	CREATE TRIGGER same BEFORE UPDATE ON t FOR EACH ROW WHEN (false)
		EXECUTE FUNCTION suppress_redundant_updates_trigger();
	CREATE PUBLICATION p FOR TABLE t;
	CREATE ROLE owner;
	CREATE ROLE app LOGIN IN ROLE owner, pg_create_subscription;
	ALTER TABLE t OWNER TO owner;
	SQL

my $insert = q{INSERT INTO t SELECT n, n, '{"p": "1"}' FROM generate_series};
on($east, "$insert(1, 100) n");
subscribe($west, $east, 'true');
subscribe($east, $west, 'false');
agree('a first copy', 100);

on($east, "$insert(101, 200) n; UPDATE t SET v = 0 WHERE k <= 20");
on($west, "$insert(201, 300) n; DELETE FROM t WHERE k BETWEEN 21 AND 70");
on($west, q{SELECT hbase.increment('t', hbase.rowkey('t', 99), 'cf:v')});
agree('writes on both sides', 250);

on($west, "BEGIN; TRUNCATE t; $insert(1, 5) n; COMMIT");
agree('a truncation is not sent back', 5);

my $offset = -s $east->logfile;
on($east, 'GRANT ALL ON t TO app; REVOKE owner FROM app; ALTER SUBSCRIPTION s SET (run_as_owner)');
$east->restart;
on($west, "$insert(6, 6) n");
$east->wait_for_log(qr/must[ ]be[ ]owner[ ]of[ ]foreign[ ]table/x, $offset);
on($east, 'DROP TRIGGER same ON t');
agree('privileges suffice where no trigger is bypassed', 6);

done_testing();
