# The same random statements go to a heap table in one database and to an hbase
# table in another.  Rows, row counts and SQLSTATEs must be the same, through
# maintenance, old snapshots and crashes.
#
# HBASE_TWIN_SEED and HBASE_TWIN_STEPS (for each table) vary the run.  The
# statements are kept in the test's log.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node crash open_session digest_query);
use HBaseWorkload;
use Test::More;

my $seed = $ENV{HBASE_TWIN_SEED} // 1;
my $steps = $ENV{HBASE_TWIN_STEPS} // 300;
my $STEPS_PER_ROUND = 25;

my ($HBASE, $HEAP) = ('postgres', 'heap');

my $v = 'nullif(({n} * 31 + {s}) % 1000, 13)';
my @tables = (
	{
		name => 'integer key',
		columns => 'k int, v int, note text, f float8',
		options =>
		  q{rowkey 'k', splits '{0,5000,20000}', auto_maintenance 'false'},
		key => [ k => '{n} - 20' ],
		values => [
			v => $v,
			note => q{CASE WHEN {n} % 5 > 0 THEN md5(({n} + {s})::text) END},
			f =>
			  q{('{1.5,NaN,-Infinity,NULL,0}'::float8[])[({n} + {s}) % 5 + 1] + {n}}
		],
		ordered => ['f'],
		indexes => [ '(v)', '(f DESC) INCLUDE (v, note)' ],
		move => [ 'k = -k', 'k > 0' ],
		filters => [
			'k IN ({n}, {n} + 1, 7, NULL)',
			'k < {n} / 50',
			'(k = {n} OR k > 29900)'
		],
	},
	{
		name => 'composite key, two families',
		columns => 'phone text COLLATE "C", started timestamptz, v int, '
		  . q{kind text, note text OPTIONS (family 'extra'), }
		  . q{cents bigint OPTIONS (family 'extra')},
		options =>
		  q{rowkey 'phone, started desc', splits '{1390100,1390400}'},
		key => [
			phone => '(1390000 + {n} / 40)::text',
			started =>
			  q{timestamptz '2026-01-01 00:00+00' + {n} % 40 * interval '61.5 s'}
		],
		values => [
			v => $v,
			kind => q{('{voice,sms,"",NULL}'::text[])[({n} + {s}) % 4 + 1]},
			note =>
			  q{CASE WHEN ({n} + {s}) % 9 = 0 THEN repeat('note', {n} % 70) END},
			cents => 'nullif(({n} + {s}) % 7, 0) * 10000000000'
		],
		ordered => [ 'cents', 'kind' ],
		indexes => ['(v, started) INCLUDE (kind, note, cents)'],
		move => [ q{phone = '2' || phone}, q{phone < '2'} ],
		filters => [
			'phone = (1390000 + {n} / 40)::text',
			q{phone LIKE (139000 + {n} / 400)::text || '%'},
			'phone ^@ (139000 + {n} / 400)::text',
			q{phone = (1390000 + {n} / 40)::text AND started > '2026-01-01 00:20+00'},
		],
	},
	{
		name => 'descending text key, versions',
		columns => 'path text COLLATE "C", v int, amount numeric, '
		  . q{tags int[] OPTIONS (family 'a'), blob bytea OPTIONS (family 'b')},
		options => q{rowkey 'path desc', versions '3', compression 'zstd', }
		  . q{auto_maintenance 'false'},
		key => [
			path =>
			  q{'/' || lpad(({n} / 3)::text, 5, '0') || repeat('/', {n} % 3)}
		],
		values => [
			v => $v,
			amount => 'nullif({n} % 11, 0) * 0.25 + {s}',
			tags => 'CASE WHEN {n} % 2 = 0 THEN ARRAY[{n}, NULL, {s}] END',
			blob => q{decode(repeat('00ff', CASE WHEN ({n} + {s}) % 997 = 0 }
			  . q{THEN 9000 ELSE {n} % 4 END), 'hex')}
		],
		ordered => ['amount'],
		move => [ q{path = 'old' || path}, q{path < 'old'} ],
		filters => [
			q{path LIKE '/' || lpad(({n} / 30)::text, 4, '0') || '%'},
			q{starts_with(path, '/' || lpad(({n} / 3)::text, 5, '0'))},
			q{path > 'old/09'},
		],
	});

my $node = start_node('twin', conf => 'log_statement = none');
my %outcomes;

# Maintenance is to change no answer, so on the heap it does nothing.
$node->safe_psql($HBASE, "CREATE DATABASE $HEAP");
$node->safe_psql(
	$HEAP,
	join ';',
	'CREATE SCHEMA hbase',
	map {
		"CREATE FUNCTION hbase.$_(regclass) RETURNS void LANGUAGE sql AS ''"
	} qw(flush compact major_compact));

sub create_tables
{
	my ($table, $key) = @_;
	my $columns = "$table->{columns}, CHECK (v > -5000)";
	my $plain = $columns =~ s/ OPTIONS \(.*?\)//gr;

	$node->safe_psql($HBASE,
			'DROP FOREIGN TABLE IF EXISTS t; '
		  . "CREATE FOREIGN TABLE t ($columns) SERVER hbase OPTIONS ($table->{options})"
	);
	$node->safe_psql($HBASE, "CREATE INDEX ON t $_")
	  for @{ $table->{indexes} // [] };
	$node->safe_psql($HEAP,
		"DROP TABLE IF EXISTS t; CREATE TABLE t ($plain, PRIMARY KEY ($key))"
	);
	return;
}

# A psql script that follows each statement's rows with its outcome.
sub script
{
	my @statements = @_;

	return join '',
	  map { "$_;\n\\echo outcome :SQLSTATE :ROW_COUNT\n" } @statements;
}

# Rows are sorted, unless the statement has an order of its own.
sub result
{
	my ($statement, $output) = @_;
	my @lines = split /\n/, $output // 'no output';

	return join "\n", $statement =~ /ORDER BY|^FETCH/ ? @lines : sort @lines;
}

# Run statements on both sides with $run, which returns their output.  Returns
# a description of the first difference, or nothing.
sub compare
{
	my ($run, @statements) = @_;
	my ($got, $expected) =
	  map {
		[ $run->($_, script(@statements)) =~ /(.*?outcome \w+ \d+)\n?/gs ]
	  } $HBASE, $HEAP;

	note "$_;" for @statements;
	for my $i (0 .. $#statements)
	{
		my ($ours, $theirs) = map { result($statements[$i], $_->[$i]) } $got,
		  $expected;

		$outcomes{$1}++ if $theirs =~ /outcome (\w+)/;
		return sprintf "%s\nhbase:\n%.2000s\nheap:\n%.2000s",
		  $statements[$i], $ours, $theirs
		  if $ours ne $theirs;
	}
	return;
}

sub in_new_session
{
	my ($database, $script) = @_;
	my (undef, $output) = $node->psql($database, $script, on_error_stop => 0);

	return $output;
}

# Sessions on both sides, in a transaction that outlasts a round.
sub hold_transactions
{
	my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1';

	return map { $_ => open_session($node, $begin, $_) } $HBASE, $HEAP;
}

sub compare_held
{
	my ($held, @statements) = @_;

	return compare(sub { scalar $held->{ $_[0] }->query($_[1]) },
		@statements);
}

# Some rounds run beside an old snapshot, which then reads, and writes what a
# crash or a disconnection takes back.
sub run_round
{
	my ($workload, $round) = @_;
	my %held = $round % 2 == 1 ? hold_transactions() : ();
	my $difference =
	  compare(\&in_new_session,
		(map { $workload->step } 1 .. $STEPS_PER_ROUND),
		digest_query('t'));

	if (%held)
	{
		$difference //= compare_held(\%held, digest_query('t'),
			map { $workload->query } 1 .. 10);
		$_->query_safe('COMMIT; BEGIN') for values %held;
		$difference //=
		  compare_held(\%held, map { $workload->statement } 1 .. 6);
	}

	$difference //=
	  $node->safe_psql($HBASE, "SELECT * FROM hbase.verify('t')") || undef;

	if ($round % 4 == 3)
	{
		note 'crash';
		crash($node, values %held);
	}
	else
	{
		$_->quit for values %held;
	}
	return $difference;
}

for my $i (0 .. $#tables)
{
	my $workload =
	  HBaseWorkload->new($tables[$i], $node->basedir . '/rows.copy');
	my $difference;

	create_tables($tables[$i], $workload->key_list);
	for my $round (0 .. ($steps - 1) / $STEPS_PER_ROUND)
	{
		# Seeded here, because starting a server may draw random numbers too.
		srand(($seed * @tables + $i) * 100_003 + $round);
		$difference = run_round($workload, $round);
		last if defined $difference;
	}
	$difference //= compare(\&in_new_session, digest_query('t'));
	ok(!defined $difference,
		"$tables[$i]{name}: as the heap, with seed $seed")
	  or diag $difference;
}

# Twins would also agree on a workload that was all syntax errors.
note explain \%outcomes;
cmp_ok($outcomes{'00000'}, '>', $steps, 'statements succeeded');
cmp_ok($outcomes{'23505'}, '>', 0, 'duplicate keys were tried');
is_deeply([ grep { /^(?:42|22|0A)/ } keys %outcomes ],
	[], 'all statements were valid');

done_testing();
