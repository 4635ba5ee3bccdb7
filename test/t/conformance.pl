# HBase's rules for cells, from test/conformance/cells.jsonl.  Each case runs
# with its cells in wide columns and in columns of their own, and unless its
# answers depend on that, also with other flushes and compactions than it lists.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node);
use JSON::PP  qw(decode_json);
use List::Util qw(uniq);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('conformance', conf => 'autovacuum = off');

sub bytes
{
	my ($text) = @_;

	$text =~ s/\\x([0-9A-F]{2})/chr hex $1/ge;
	return "'\\x" . unpack('H*', $text) . "'::bytea";
}

# The step's time argument of that name, given as a timestamp or as an age.
sub time_argument
{
	my ($step, $name) = @_;
	my $age = $step->{ $name =~ s/ts/age/r };

	return "$name => :'now'::timestamptz - interval '$age ms'" if defined $age;
	return "$name => timestamptz 'epoch' + interval '$step->{$name} ms'"
	  if defined $step->{$name};
	return ();
}

# A qualifier that is not text stays in the wide column.
sub create_table
{
	my ($case, $mapped) = @_;
	my @columns = ('rowkey bytea');
	my @options = ("auto_maintenance 'false'");
	my @cells = uniq grep { /:/ && !/\\/ } map { $_->{col} // () } @{ $case->{steps} };

	for my $family (sort keys %{ $case->{families} })
	{
		my $attributes = $case->{families}{$family};

		push @columns, "$family jsonb OPTIONS (family '$family', qualifier '*')";
		for my $name (sort keys %$attributes)
		{
			my $value = $attributes->{$name};

			$value = $value ? 'true' : 'false' if ref $value;
			$value .= ' seconds' if $name eq 'TTL';
			push @options, sprintf q{"%s.%s" '%s'}, $family, lc $name, $value;
		}
	}
	push @columns, map {
		sprintf q{"%s" bytea OPTIONS (family '%s', qualifier '%s')}, $_, split /:/, $_, 2
	} @cells if $mapped;

	return sprintf "CREATE FOREIGN TABLE t (%s) SERVER hbase OPTIONS (%s);\n",
	  join(', ', @columns), join(', ', @options);
}

sub scan_query
{
	my ($step) = @_;
	my @arguments = ("'t'", map { time_argument($step, $_) } qw(min_ts max_ts));

	push @arguments, 'rowkey => ' . bytes($step->{row}) if defined $step->{row};
	push @arguments, map { "$_ => " . bytes($step->{$_}) }
	  grep { defined $step->{$_} } qw(prefix start stop);
	push @arguments, "versions => $step->{versions}" if $step->{versions};
	push @arguments, 'reversed => true' if $step->{reversed};
	push @arguments,
	  'columns => ARRAY[' . join(', ', map { "'$_'" } @{ $step->{columns} }) . ']'
	  if $step->{columns};

	return sprintf q{SELECT 'scan:' || coalesce(string_agg(format(' %%s/%%s=%%s', }
	  . q{hbase.show(rowkey), col, hbase.show(value)), ''), '') FROM hbase.%s(%s)},
	  defined $step->{row} ? 'get' : 'scan', join ', ', @arguments;
}

sub statement
{
	my ($step) = @_;
	my @arguments = ("'t'");

	return scan_query($step) if $step->{op} eq 'scan';
	push @arguments, bytes($step->{row}) if defined $step->{row};
	push @arguments, "'$step->{col}'" if defined $step->{col};
	push @arguments, bytes($step->{value}) if defined $step->{value};
	push @arguments, time_argument($step, 'ts');
	push @arguments, 'exact => true' if ($step->{kind} // '') =~ /version/;
	return "SELECT FROM hbase.$step->{op}(" . join(', ', @arguments) . ')';
}

sub run_case
{
	my ($case, $mapped, $variant, @steps) = @_;
	my $sql = "SELECT now() AS now \\gset\n" . create_table($case, $mapped);
	my @expected = map {
		join '', 'scan:', map { " $_->[0]/$_->[1]=$_->[2]" } @{ $_->{expect} }
	} grep { $_->{op} eq 'scan' } @steps;

	$sql .= statement($_) . ";\n" for @steps;
	$sql = "SET client_min_messages = warning;\n${sql}DROP FOREIGN TABLE t;";
	is_deeply([ grep { length } split /\n/, $node->safe_psql('postgres', $sql) ],
		\@expected, "$case->{name}, " . ($mapped ? 'mapped' : 'wide') . ", $variant");
	return;
}

for my $line (split /\n/, slurp_file("$FindBin::RealBin/../conformance/cells.jsonl"))
{
	my $case = decode_json($line);
	my @bare = grep { $_->{op} !~ /flush|compact/ } @{ $case->{steps} };
	my %variants = ('as listed' => $case->{steps});

	if ($case->{name} !~ /-timing$/)
	{
		$variants{'never flushed'} = \@bare;
		$variants{'always compacted'} =
		  [ map { ($_, { op => 'flush' }, { op => 'major_compact' }) } @bare ];
	}
	for my $variant (sort keys %variants)
	{
		run_case($case, $_, $variant, @{ $variants{$variant} }) for 0, 1;
	}
}

done_testing();
