# Seeded random puts, deletes, flushes and compactions, read back by cells and
# by SQL, against the model in HBaseModel.pm.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseModel;
use HBaseTest qw(start_node);
use Test::More;

my $STEPS = 400;
my $SEEDS = $ENV{HBASE_SEEDS} // 2;

# Times are days, so that none of them passes a ttl while the test runs.
my $NOW = 12.5;
my @ROWS = qw(r1 r2 r3);
my @QUALIFIERS = qw(a b x y);    # the first two have columns

my $node = start_node('cell_model', conf => 'autovacuum = off');

sub pick { my @choices = @_; return $choices[ rand @choices ] }

sub at
{
	my ($day) = @_;

	return sprintf ":'now'::timestamptz - interval '%s hours'", 24 * ($NOW - $day);
}

sub create_table
{
	my (%families) = @_;
	my (@columns, @options);

	for my $name (sort keys %families)
	{
		my $family = $families{$name};

		push @columns, "$name jsonb OPTIONS (family '$name', qualifier '*')",
		  map { "$name$_ text OPTIONS (family '$name', qualifier '$_')" } qw(a b);
		push @options, map { qq{"$name.$_" '$family->{$_}'} } qw(versions min_versions);
		push @options, qq{"$name.ttl" '$family->{ttl} days'} if $family->{ttl};
		push @options, qq{"$name.new_version_behavior" 'false'} if $family->{legacy};
		push @options, qq{"$name.keep_deleted_cells" '$family->{keep}'} if $family->{keep};
	}
	return sprintf "CREATE FOREIGN TABLE t (rowkey text, %s) SERVER hbase "
	  . "OPTIONS (auto_maintenance 'false', %s)", join(', ', @columns), join(', ', @options);
}

sub random_write
{
	my ($step, $cell_ttls, %families) = @_;
	my %write = (row => pick(@ROWS), ts => 1 + int rand 12);
	my @names = pick(sort keys %families);
	my $col = "$names[0]:" . pick(@QUALIFIERS);
	my $sql;

	if (rand() < 0.75)
	{
		@write{qw(col value)} = ($col, "v$step");
		$write{ttl} = pick(3, 30) if $cell_ttls && rand() < 0.3;
		$sql = "put('t', '$write{row}', '$col', 'v$step', " . at($write{ts});
		$sql .= ", '$write{ttl} days'" if $write{ttl};
	}
	else
	{
		my $target = pick("'$col'", "'$col'", "'$col'", "'$names[0]'", 'NULL');

		$write{col} = $col if $target =~ /:/;
		$write{exact} = pick(0, 1);
		@names = keys %families if $target eq 'NULL';
		$sql = "delete('t', '$write{row}', $target, " . at($write{ts}) . ", '$write{exact}'";
	}
	$families{$_}->write_cell(\%write) for @names;
	return "SELECT FROM hbase.$sql)";
}

# Which files a minor compaction takes is open, so the legacy rule gets none.
sub random_housekeeping
{
	my (@families) = @_;
	my $legacy = grep { $_->{legacy} } @families;
	my $function = pick('flush', 'flush', 'major_compact', $legacy ? () : 'compact');

	if ($function ne 'compact') { $_->$function for @families }
	return "SELECT FROM hbase.$function('t')";
}

sub listing
{
	my ($range, %families) = @_;
	my @cells = map { $families{$_}->read_cells(@$range) } sort keys %families;

	return join ' ', 'read', map {
		my $row = $_;
		map { "$row/$_->{col}=$_->{value}" } grep { $_->{row} eq $row } @cells
	} @ROWS;
}

my $LISTING = q{SELECT 'read' || coalesce(string_agg(format(' %s/%s=%s', r, col, v), ''), '')};

# A query and its answer.
sub random_read
{
	my (%families) = @_;
	my @range = (pick(1, 1, 2, 9), pick(0, 0, int rand 7), pick(99, 99, 7 + int rand 6));
	my $arguments = "versions => $range[0]";

	return (<<~"SQL", listing([ 1, 0, 99 ], %families)) if rand() < 0.3;
		$LISTING FROM (SELECT rowkey, col, v FROM t, LATERAL (
			VALUES ('f:a', fa), ('f:b', fb), ('g:a', ga), ('g:b', gb)
			UNION ALL SELECT 'f:' || key, value FROM jsonb_each_text(f)
			UNION ALL SELECT 'g:' || key, value FROM jsonb_each_text(g)) c (col, v)
			WHERE v IS NOT NULL ORDER BY 1, 2) s (r, col, v)
		SQL

	$arguments .= ', min_ts => ' . at($range[1]) if $range[1] > 0;
	$arguments .= ', max_ts => ' . at($range[2]) if $range[2] < 99;
	return (<<~"SQL", listing(\@range, %families));
		$LISTING FROM (SELECT hbase.show(rowkey), col, hbase.show(value)
			FROM hbase.scan('t', $arguments)) s (r, col, v)
		SQL
}

sub run_script
{
	my (@statements) = @_;
	my $script = join '', map { "$_;\n" } 'SET client_min_messages = warning', @statements,
	  'DROP FOREIGN TABLE t';

	return [ grep { length } split /\n/, $node->safe_psql('postgres', "SELECT now() AS now \\gset\n$script") ];
}

# The statements of a run, and the answers that the model gives.
sub make_script
{
	my ($seed, $f, $g) = @_;
	my %families = (f => HBaseModel->new(%$f, now => $NOW), g => HBaseModel->new(%$g, now => $NOW));
	my @statements = create_table(%families);
	my @answers;

	srand $seed;
	for my $step (1 .. $STEPS)
	{
		push @statements, random_write($step, $f->{cell_ttls}, %families);
		push @statements, random_housekeeping(values %families) if rand() < 0.15;
		if (rand() < 0.4)
		{
			my ($query, $answer) = random_read(%families);

			push @statements, $query;
			push @answers, $answer;
		}
	}
	return (\@statements, \@answers);
}

my %modelled = (
	'clean rule' => [ { versions => 1 }, { versions => 3 } ],
	'clean rule, one version' => [ { versions => 1 }, { versions => 1 } ],
	'clean rule with ttl' =>
	  [ { versions => 2, ttl => 6 }, { versions => 3, ttl => 4, min_versions => 2 } ],
	'clean rule with cell ttls' => [ { versions => 1, cell_ttls => 1 }, { versions => 3, ttl => 8 } ],
	'legacy rule' => [ { versions => 1, legacy => 1 }, { versions => 3, legacy => 1 } ],
	'both rules' => [ { versions => 2 }, { versions => 2, legacy => 1, ttl => 8 } ]);

for my $seed (1 .. $SEEDS)
{
	my ($statements, $answers);

	for my $name (sort keys %modelled)
	{
		($statements, $answers) = make_script($seed, @{ $modelled{$name} });
		is_deeply(run_script(@$statements), $answers, "$name, seed $seed");
	}

	# HBase leaves this mixture undefined, but housekeeping must change no answer.
	($statements) = make_script(
		$seed,
		{ versions => 2, keep => 'true' },
		{ versions => 3, keep => 'ttl', ttl => 6, min_versions => 1 });
	is_deeply(
		run_script(@$statements),
		run_script(grep { !/hbase\.(flush|\w*compact)/ } @$statements),
		"kept deletes under the clean rule, seed $seed");
}

done_testing();
