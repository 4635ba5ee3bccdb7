# One family of an HBase table, as simply as its rules can be put.  It shares
# no code with the engine.  Times are whole numbers, and the present stands still.
#
# A put is {row, col, ts, value, ttl}.  A marker is {row, col, ts, exact}, with
# no col if it is for the family.
package HBaseModel;

use strict;
use warnings FATAL => 'all';

use List::Util qw(any head);

# Takes versions, min_versions, ttl, legacy and now.
sub new
{
	my ($class, %attributes) = @_;

	return bless { min_versions => 0, %attributes, memstore => [], files => [] }, $class;
}

sub is_put { return exists $_[0]{value} }    ## no critic (RequireArgUnpacking)

sub covers
{
	my ($marker, $put) = @_;

	return
		 $marker->{row} eq $put->{row}
	  && ($marker->{col} // $put->{col}) eq $put->{col}
	  && ($marker->{exact} ? $put->{ts} == $marker->{ts} : $put->{ts} <= $marker->{ts});
}

# Of writes in order of arrival, each cell's puts that no marker covers, newest
# first.  A later put replaces one of the same time.
sub uncovered_cells
{
	my (@writes) = @_;
	my @markers = grep { !is_put($_) } @writes;
	my %cells;

	for my $put (grep { is_put($_) } @writes)
	{
		$cells{"$put->{row} $put->{col}"}{ $put->{ts} } = $put
		  unless any { covers($_, $put) } @markers;
	}
	return map { [ sort { $b->{ts} <=> $a->{ts} } values %$_ ] } values %cells;
}

# What is left of writes when they are applied to each other.
sub survivors
{
	my ($self, @writes) = @_;

	return map { head $self->{versions}, @$_ } uncovered_cells(@writes);
}

# The legacy rule only stores a write.  The clean one applies it on arrival, and
# what has expired is then gone for good.
sub write_cell
{
	my ($self, $write) = @_;

	push @{ $self->{memstore} }, $write;
	return if $self->{legacy};
	$self->{memstore} =
	  [ map { $self->unexpired(@$_) } uncovered_cells($self->survivors(@{ $self->{memstore} })) ];
	return;
}

sub flush
{
	my ($self) = @_;
	my @writes = @{ $self->{memstore} };

	return unless $self->{legacy};
	push @{ $self->{files} }, $self->survivors(@writes), grep { !is_put($_) } @writes;
	$self->{memstore} = [];
	return;
}

# Unlike HBase's, ours flushes first.
sub major_compact
{
	my ($self) = @_;

	$self->flush;
	$self->{files} = [ $self->survivors(@{ $self->{files} }) ];
	return;
}

sub is_past
{
	my ($self, $put, $ttl) = @_;

	return $ttl && $put->{ts} + $ttl < $self->{now};
}

# Of one cell's puts, newest first.
sub unexpired
{
	my ($self, @puts) = @_;
	my $rank = 0;

	return grep { $rank++ < $self->{min_versions} || !$self->is_past($_, $self->{ttl}) }
	  grep { !$self->is_past($_, $_->{ttl}) } @puts;
}

# The puts that a read gives, by row, column and falling time.
sub read_cells
{
	my ($self, $versions, $min_ts, $max_ts) = @_;
	my @result;

	for my $cell (uncovered_cells(@{ $self->{files} }, @{ $self->{memstore} }))
	{
		push @result, head $versions, head $self->{versions},
		  grep { $_->{ts} >= $min_ts && $_->{ts} < $max_ts } $self->unexpired(@$cell);
	}
	@result = sort {
		$a->{row} cmp $b->{row} || $a->{col} cmp $b->{col} || $b->{ts} <=> $a->{ts}
	} @result;
	return @result;
}

1;
