# A psql process that runs a script written beforehand, and whose output is
# judged afterwards: so it needs no attention while its server is killed.
#
# Statements are those of HBaseTorture.  A transaction that commits leaves its
# number in the table journal, and the output tells what the client was promised.
package HBaseClient;

use strict;
use warnings FATAL => 'all';

use HBaseWorkload qw(below);
use POSIX ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);

# What concurrency, or an earlier error in the transaction, can cause.
my $CONFLICT = qr/^(?:40001|40P01|55P03|25P02|3B001|34000)|has only one region/;
my $VIOLATION = qr/^(?:23505|23502|23514|21000)/;

# A regclass argument is resolved before its table is locked, as that of nextval is.
my $DROPPED = qr/^42P01 relation with OID \d+ does not exist/;

# Its files start with the path.  Its transactions are numbered from the id on.
sub new
{
	my ($class, $path, $id) = @_;

	return bless { path => $path, id => $id, script => '', steps => [] }, $class;
}

# Add text whose outcome is of no interest.
sub raw
{
	my ($self, @lines) = @_;

	$self->{script} .= "$_\n" for @lines;
	return;
}

# Add a statement.  It may be the twin of the step before, may have to return no
# rows (empty), or may settle the fate of a transaction (id).
sub step
{
	my ($self, $sql, %step) = @_;
	my $number = push @{ $self->{steps} }, { %step, sql => $sql };

	$self->raw("\\echo step $number", "$sql;",
		'\echo outcome :SQLSTATE :LAST_ERROR_MESSAGE');
	return;
}

# The statement for the hbase table and, if it has one, for the twin.
sub both_sides
{
	my ($table, $statement) = @_;
	my @names = ($table, "${table}_heap");
	my @sql = ref $statement ? @$statement : ($statement) x 2;

	return map { $sql[$_] =~ s/\bt\b/$names[$_]/gr =~ s/\bc\b/c$_/gr } 0 .. $#sql;
}

# The first of a pair may break a constraint.  If it does not, nor may the second.
sub pair
{
	my ($self, $first, $second) = @_;

	$self->step($first, may_violate => 1);
	$self->step($second, twin => 1) if defined $second;
	return;
}

# One statement of a transaction in the client's own lane.  Queries see other
# lanes too, so they can be compared only under one snapshot.
sub own_work
{
	my ($self, $table, $statement, $one_snapshot) = @_;
	my @sql = both_sides($table, $statement);
	my $reads = !ref $statement && $statement =~ /^(?:SELECT|DECLARE|FETCH)/;

	return $self->step($sql[0])
	  if ($reads && !$one_snapshot)
	  || $sql[0] =~ /^(?:SAVEPOINT|RELEASE|ROLLBACK|COPY \(|SELECT FROM hbase)/;

	@sql = reverse @sql if below(2);
	return $self->pair(@sql) if $reads || below(4) == 0;
	$self->step('SAVEPOINT pair');
	$self->pair(@sql);
	$self->raw('\if :ERROR', 'ROLLBACK TO pair;', '\endif', 'RELEASE pair;');
	return;
}

# One that others compete with.  Finding no row locks none, and then the twin
# might find one that came meanwhile.
sub shared_work
{
	my ($self, $table, $statement) = @_;
	my ($hbase, $heap) = both_sides($table, $statement);

	return $self->pair($hbase, $heap)
	  if ref $statement || $hbase !~ /^(?:UPDATE|DELETE FROM \w+ WHERE)/;
	$self->step($hbase);
	$self->raw('\if :ROW_COUNT');
	$self->step($heap, twin => 1);
	$self->raw('\endif');
	return;
}

# Call $work to add the body.  The ending is COMMIT or ROLLBACK, and with a
# statement to run meanwhile, it comes in a second phase.
sub transaction
{
	my ($self, $begin, $work, $ending, $meanwhile) = @_;
	my $id = $self->{id}++;

	$self->step($begin);
	$self->raw('\if :ERROR', 'ROLLBACK;', '\else');
	$work->();
	if (defined $ending)
	{
		$self->pair(both_sides('journal', "INSERT INTO t VALUES ($id)"));
		$self->step($meanwhile ? "PREPARE TRANSACTION '$id'" : $ending, id => $id);
	}
	if ($meanwhile)
	{
		$self->raw("SELECT count(*) AS prepared FROM pg_prepared_xacts WHERE gid = '$id' \\gset",
			'\if :ERROR', '\quit', '\elif :prepared');
		$self->step($meanwhile);
		$self->step("$ending PREPARED '$id'", id => $id);
		$self->raw('\if :ERROR', '\quit', '\endif', '\endif');
	}

	# A cancel can keep the ending from ending anything.
	$self->raw('\if :ERROR', 'ROLLBACK;', '\if :ERROR', '\quit', '\endif', '\endif')
	  if defined $ending;
	$self->raw('ROLLBACK;') if !defined $ending;
	$self->raw('\endif');
	return;
}

# Returns the process ID, which the caller waits for.
sub start
{
	my ($self, $node) = @_;
	my $path = $self->{path};

	unlink "$path.sql";
	append_to_file("$path.sql", $self->{script});
	my $pid = fork // die "fork: $!";
	return $pid if $pid > 0;

	open STDOUT, '>', "$path.out" or POSIX::_exit(1);
	open STDERR, '>', "$path.err" or POSIX::_exit(1);
	exec('psql', '-XAt', '-f', "$path.sql", $node->connstr('postgres'))
	  or POSIX::_exit(1);
}

# Rows are sorted, unless the statement has an order of its own.
sub rows
{
	my ($step) = @_;
	my @lines = split /\n/, $step->{output};

	return join "\n", $step->{sql} =~ /^SELECT \*.*ORDER BY|^FETCH/ ? @lines : sort @lines;
}

sub fault_in
{
	my ($step, $before, $excused) = @_;
	my $error = $step->{error};

	if (defined $error)
	{
		return if $error =~ $CONFLICT || $error =~ $excused;
		return if $step->{may_violate} && $error =~ $VIOLATION;
		return if $step->{sql} =~ /\bhbase[.]\w+[(]'/ && $error =~ $DROPPED;
		return "$step->{sql}\nfailed with $error";
	}
	return "$step->{sql}\nreturned $step->{output}" if $step->{empty} && rows($step) ne '';
	return if !$step->{twin} || $step->{sql} =~ /^(?:CREATE|DROP)/;
	return if rows($step) eq rows($before);
	return sprintf "%s\nreturned %.1500s\nbut %s\nreturned %.1500s",
	  map { ($_->{sql}, rows($_)) } $before, $step;
}

# Once the process has ended, return what is wrong with its output.  $excused
# matches the errors that were provoked.  For each transaction that may not have
# vanished, %$fates gets a pattern for: committed, prepared or aborted.
sub judge
{
	my ($self, $excused, $fates, $tally) = @_;
	my $output = slurp_file("$self->{path}.out");
	my @steps = @{ $self->{steps} };
	my @faults;

	while ($output =~ /^step (\d+)\n(.*?)^outcome (\w{5}) ([^\n]*)\n/gcms)
	{
		my $step = $steps[ $1 - 1 ];
		my $before = $steps[ $1 - 2 ];

		@$step{qw(output error)} = ($2, $3 eq '00000' ? undef : "$3 $4");
		$tally->{$3}++;
		$tally->{compared}++ if $step->{twin} && !defined $step->{error};
		push @faults, fault_in($step, $before, $excused);
		next if !defined $step->{id} || defined $step->{error};
		$fates->{ $step->{id} } =
			$step->{output} =~ /^COMMIT/m ? 'committed'
		  : $step->{output} =~ /^PREPARE/m ? 'prepared'
		  : 'aborted';
	}

	# The answer to the last statement may be lost.
	my $cut = $output =~ /^step (\d+)\n/gm && $steps[ $1 - 1 ];
	$fates->{ $cut->{id} } = ($fates->{ $cut->{id} } // 'aborted') . '|'
	  . { COMMIT => 'committed', PREPARE => 'prepared', ROLLBACK => 'aborted' }
	  ->{ $cut->{sql} =~ s/ .*//r }
	  if $cut && defined $cut->{id};
	return map { "$self->{path}.sql:\n$_" } @faults;
}

1;
