# Random statements for the heap twin, drawn from Perl's rand().
#
# Invariant: a statement's result does not depend on the order in which it
# visits rows.  So no UPDATE moves a key to where another moving key was, and
# only single rows break any constraint but the key.
package HBaseWorkload;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use HBaseTest qw(digest_query);
use List::Util qw(pairkeys pairmap pairvalues);

our @EXPORT_OK = qw(below pick fill);

# The table is named t, and has a column "v int CHECK (v > -5000)".  It is
# described by:
#   key, values  pairs of a column and an expression of the row's number {n},
#                and for values of a number {s} that differs by statement
#   move         an assignment that takes keys away, and those it applies to
#   filters      conditions on the key, in terms of {n}
# and optionally by how many keys are in use, how many rows make a bulk load, and
# the widest of the strides between those rows.  The file is scratch space
# for COPY.
sub new
{
	my ($class, $table, $file) = @_;
	my %defaults = (keys => 30_000, bulk_rows => 7000, strides => 3);

	return bless { %defaults, %$table, file => $file }, $class;
}

sub below { my ($limit) = @_; return int rand $limit; }
sub pick { my @choices = @_; return $choices[ below(scalar @choices) ]; }

# Half of the work falls on a few rows, so that they gather history.
sub row_number { my ($self) = @_; return below(pick(60, $self->{keys})); }

sub fill
{
	my ($template, $n) = @_;

	return $template =~ s/\{n\}/($n)/gr =~ s/\{s\}/below(1000)/ger;
}

sub key_columns { my ($self) = @_; return pairkeys @{ $self->{key} }; }
sub value_columns { my ($self) = @_; return pairkeys @{ $self->{values} }; }
sub key_list { my ($self) = @_; return join ', ', $self->key_columns; }

sub row
{
	my ($self, $n) = @_;

	return fill(
		join(', ', pairvalues @{ $self->{key} }, @{ $self->{values} }), $n);
}

sub key_equals
{
	my ($self, $n) = @_;

	return fill(join(' AND ', pairmap { "t.$a = $b" } @{ $self->{key} }), $n);
}

sub key_range
{
	my ($self) = @_;
	my ($column, $expression) = @{ $self->{key} };
	my $n = $self->row_number;

	return join ' AND ',
	  fill("$column " . pick('>', '>=') . " $expression", $n),
	  fill("$column " . pick('<', '<=') . " $expression",
		$n + below(pick(30, 300, 3000)));
}

sub condition
{
	my ($self) = @_;
	my $on_key = pick($self->key_equals($self->row_number),
		$self->key_range, fill(pick(@{ $self->{filters} }), $self->row_number));
	my $on_value = pick('v > ' . below(1000),
		'v % 3 = 0', pick($self->value_columns) . ' IS NULL');

	return pick(
		$on_key, $on_key, $on_key,
		"$on_key AND $on_value",
		'v = ' . below(1000));
}

sub returning { return pick('', '', ' RETURNING t.*', ' RETURNING v'); }

sub on_conflict
{
	my ($self) = @_;
	my $target = ' ON CONFLICT (' . $self->key_list . ')';
	my $column = pick($self->value_columns);

	return pick(
		'',
		'',
		' ON CONFLICT DO NOTHING',
		"$target DO NOTHING",
		"$target DO UPDATE SET $column = excluded.$column",
		"$target DO UPDATE SET v = t.v + 1 WHERE excluded.v > t.v");
}

sub insert_values
{
	my ($self) = @_;
	my $rows = join ', ',
	  map { '(' . $self->row($self->row_number) . ')' } 0 .. below(pick(1, 1, 8));

	return "INSERT INTO t VALUES $rows" . $self->on_conflict . returning();
}

# Rows with every value NULL, with a NULL key, or that break the CHECK.
sub insert_odd
{
	my ($self) = @_;
	my @key = map { fill($_, $self->row_number) } pairvalues @{ $self->{key} };

	$key[ below(scalar @key) ] = 'NULL' if below(4) == 0;
	return sprintf 'INSERT INTO t (%s, v) VALUES (%s, %s)', $self->key_list,
	  join(', ', @key), pick('NULL', 'NULL', -5000);
}

# A query for many rows, in key order or not, whose keys may be taken.
sub source
{
	my ($self) = @_;
	my $count = pick(20, 300, $self->{bulk_rows});
	my $from = $self->row_number;
	my $stride = 1 + below($self->{strides});
	my $to = $from + $count * $stride;
	my $fresh =
	  'WHERE NOT EXISTS (SELECT FROM t WHERE ' . $self->key_equals('n') . ')';

	return
	  sprintf 'SELECT %s FROM generate_series(%d, %d, %d) n %s ORDER BY %s',
	  $self->row('n'), $from, $to, $stride, pick('', $fresh),
	  pick('n', 'hashint4(n), n');
}

sub insert_select
{
	my ($self) = @_;

	return 'INSERT INTO t ' . $self->source . $self->on_conflict;
}

sub copy
{
	my ($self) = @_;

	return 'COPY (' . $self->source . ") TO '$self->{file}'",
	  sprintf "COPY t (%s) FROM '$self->{file}'",
	  join ', ', $self->key_columns, $self->value_columns;
}

sub update
{
	my ($self) = @_;
	my %values = @{ $self->{values} };
	my $column = pick($self->value_columns);
	my $assignment = pick(
		'v = v + 1', 'v = v - 7',
		"$column = NULL",
		fill("$column = $values{$column}", $self->row_number));

	return "UPDATE t SET $assignment WHERE " . $self->condition . returning();
}

sub update_key
{
	my ($self) = @_;
	my ($move, $movable) = @{ $self->{move} };
	my $target =
	  fill(join(', ', pairmap { "$a = $b" } @{ $self->{key} }), $self->row_number);

	return pick(
		"UPDATE t SET $target WHERE " . $self->key_equals($self->row_number),
		"UPDATE t SET $move WHERE $movable AND " . $self->condition
	) . returning();
}

# The join may find a row twice, which must be written once.
sub write_joined
{
	my ($self) = @_;
	my $from = $self->row_number;
	my $join = "generate_series($from * 2, $from * 2 + 40) n WHERE "
	  . $self->key_equals('n / 2');

	return pick("UPDATE t SET v = v + 2 FROM $join",
		"DELETE FROM t USING $join")
	  . returning();
}

sub remove
{
	my ($self) = @_;
	my $delete = 'DELETE FROM t WHERE ' . $self->condition;

	return pick($delete . returning(),
		"WITH gone AS ($delete RETURNING *) " . digest_query('gone'));
}

sub ordered_query
{
	my ($self) = @_;
	my $order = join ', ', map { $_ . pick('', ' DESC') } $self->key_columns;

	$order = pick('v DESC NULLS LAST', 'v') . ", $order" if below(4) == 0;
	return
		'SELECT * FROM t WHERE '
	  . pick('true', $self->condition)
	  . " ORDER BY $order";
}

sub query
{
	my ($self) = @_;
	my $where = pick('true', $self->condition, $self->condition);
	my $column = pick('v', $self->key_columns, @{ $self->{ordered} });

	return pick(
		'SELECT * FROM t WHERE ' . $self->key_equals($self->row_number),
		digest_query("(SELECT * FROM t WHERE $where)"),
		digest_query("(SELECT $column FROM t WHERE $where)"),
		"SELECT max($column) FROM t WHERE $where",
		"SELECT min($column) FROM t WHERE $where",
		"SELECT count(*), count($column), sum(v), max(v) FROM t WHERE $where",
		$self->ordered_query . ' LIMIT ' . pick(1, 10));
}

sub maintain
{
	return
	  'SELECT FROM hbase.'
	  . pick(qw(flush flush flush compact major_compact)) . "('t')";
}

# A statement or two that may run inside or outside a transaction block.
sub statement
{
	my ($self) = @_;
	my $method = pick(
		('query') x 9,
		('insert_values') x 4,
		('update') x 3,
		('remove') x 2,
		('maintain') x 2,
		qw(insert_odd insert_select copy update_key write_joined));

	return $self->$method;
}

# Work under savepoints, each of which is kept or undone.
sub nested_work
{
	my ($self, $depth) = @_;

	return $self->statement if $depth == 3 || below(3) > 0;
	return "SAVEPOINT s$depth",
	  (map { $self->nested_work($depth + 1) } 0 .. below(3)),
	  pick('RELEASE', 'ROLLBACK TO') . " s$depth";
}

# A cursor must not see the writes that come between its fetches.
sub transaction
{
	my ($self) = @_;
	my @work = map { $self->nested_work(0) } 0 .. below(5);

	@work = (
		$self->statement,
		'DECLARE c CURSOR FOR ' . $self->ordered_query,
		'FETCH ' . pick(0, 3) . ' FROM c',
		@work, 'FETCH 200 FROM c') if below(4) == 0;
	return 'BEGIN ISOLATION LEVEL '
	  . pick('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE'),
	  @work, pick('COMMIT', 'COMMIT', 'ROLLBACK');
}

# Statements that leave no transaction open.
sub step
{
	my ($self) = @_;
	my $choice = below(40);

	return pick('VACUUM t', 'VACUUM (FREEZE) t', 'ANALYZE t', 'CHECKPOINT')
	  if $choice < 2;
	return $choice < 8 ? $self->transaction : $self->statement;
}

1;
