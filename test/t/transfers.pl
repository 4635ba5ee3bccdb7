# Concurrent transfers keep their total, and agree with a ledger in a heap table,
# through flushes, compactions and backends killed at any moment.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node sql);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $ACCOUNTS = 40;
my $KILLS = 4;

my $node = start_node('main',
	conf => "restart_after_crash = on\nlog_statement = none");

sub wait_until
{
	my ($condition) = @_;

	$node->poll_query_until('postgres', "SELECT $condition")
	  or die "timed out waiting for $condition";
	return;
}

sql(<<~"SQL");
	CREATE FOREIGN TABLE accounts
		(id int, balance bigint, moves int OPTIONS (family 'audit'))
		SERVER hbase OPTIONS (rowkey 'id', splits '{10,30}');
	INSERT INTO accounts SELECT n, 0, 0 FROM generate_series(1, $ACCOUNTS) n;
	CREATE TABLE ledger (id int, amount int);
	CREATE PROCEDURE audit() LANGUAGE plpgsql AS \$\$
	BEGIN
		ASSERT (SELECT sum(balance) = 0 AND count(*) = $ACCOUNTS FROM accounts),
			'the total is wrong';
	END \$\$;
	SQL

# Accounts are locked in order, so nothing deadlocks.
my $transfer = <<~"SQL";
	\\set a random(1, $ACCOUNTS - 1)
	\\set b random(:a + 1, $ACCOUNTS)
	\\set amount random(-100, 100)
	BEGIN ISOLATION LEVEL READ COMMITTED;
	UPDATE accounts SET balance = balance - :amount, moves = moves + 1 WHERE id = :a;
	UPDATE accounts SET balance = balance + :amount, moves = moves + 1 WHERE id = :b;
	INSERT INTO ledger VALUES (:a, 0 - :amount), (:b, :amount);
	COMMIT;
	SQL

my @scripts = (
	[ 50, $transfer ],
	[ 15, $transfer =~ s/READ COMMITTED/REPEATABLE READ/r ],
	[ 10, $transfer =~ s/COMMIT;/ROLLBACK;/r ],
	[ 20, 'CALL audit()' ],
	[ 3, "SELECT hbase.flush('accounts')" ],
	[ 1, "SELECT hbase.compact('accounts')" ],
	[ 1, "SELECT hbase.major_compact('accounts')" ],
	[ 1, 'VACUUM (FREEZE) accounts' ]);

my @files;
for my $i (0 .. $#scripts)
{
	my ($weight, $sql) = @{ $scripts[$i] };
	my $file = $node->basedir . "/script$i.sql";

	append_to_file($file, $sql);
	push @files, "--file=$file\@$weight";
}

sub pgbench_command
{
	my @options = @_;

	return [
		qw(pgbench --no-vacuum --client=5 --max-tries=100),
		@files, @options,
		$node->connstr('postgres') . ' application_name=transfers'
	];
}

sub books_balance
{
	my ($name) = @_;

	return is(
		sql('SELECT id, balance, moves FROM accounts WHERE moves > 0 ORDER BY id'
		),
		sql('SELECT id, sum(amount), count(*) FROM ledger GROUP BY id ORDER BY id'
		),
		$name);
}

for my $round (1 .. $KILLS)
{
	my $goal = sql('SELECT count(*) + 1000 FROM ledger');
	my $log_start = -s $node->logfile;
	my $output = '';
	my $clients = IPC::Run::start(
		pgbench_command(
			"--time=$PostgreSQL::Test::Utils::timeout_default",
			"--random-seed=$round"),
		'>&',
		\$output);

	wait_until("count(*) >= $goal FROM ledger");
	my $victim = sql(
		"SELECT min(pid) FROM pg_stat_activity WHERE application_name = 'transfers'"
	);

	kill 'KILL', $victim or die "could not kill backend $victim: $!";
	$clients->finish;
	$node->wait_for_log(qr/ready to accept connections/, $log_start);

	unlike($output, qr/ERROR/, "round $round: no client met an error");
	books_balance("round $round: balances match the ledger after the kill");
}

$node->command_ok(
	pgbench_command(
		'--transactions=400', '--protocol=prepared', '--random-seed=0'),
	'a run to the end, with prepared statements');
books_balance('balances match the ledger at the end');

done_testing();
