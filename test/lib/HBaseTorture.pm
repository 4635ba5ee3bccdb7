# The tables of test/t/torture.pl, and random work on them and their heap twins.
#
# Invariant: a statement and its twin do the same, whatever other clients do.
# For that each writer has a lane of keys to itself.  In the lane that they
# share, the hbase table is written first, so its row locks order the twin's.
#
# A statement is a string in which "t" is either table, or a pair of strings,
# for the hbase table and for the twin.
package HBaseTorture;

use strict;
use warnings FATAL => 'all';

use parent 'HBaseWorkload';
use HBaseWorkload qw(below pick fill);
use List::Util qw(pairvalues);

our $WRITERS = 3;
our @TABLES = qw(indexed salted plain);

my $LANES = $WRITERS + 1;
my $HOT_ROWS = 3;

my $TINY =
	q{memstore_flushsize '64kB', max_filesize '128kB', blocksize '4kB', }
  . q{compaction_min '2', blocking_store_files '6', compression 'lz4', }
  . q{"media.is_mob" 'true', "media.mob_threshold" '500'};

sub describe
{
	my ($name, $lane) = @_;
	my $n = "({n} * $LANES + $lane)";
	my %tables = (
		indexed => {
			columns => 'k int CHECK (v > -5000)',
			options => q{rowkey 'k', splits '{0,2000}'},
			wide => 1,
			indexes => ['(v) INCLUDE (hits)'],
			key => [ k => $n ],
			scope => "abs(k) % $LANES = $lane",
			move => [ 'k = -k', 'k > 0' ],
			filters => [ "k IN ($n, -$n, NULL)", 'k < -{n}' ],
		},
		salted => {
			columns => 'phone text COLLATE "C", started timestamp',
			options => q{rowkey 'salt(3, phone), phone, started desc', }
			  . q{versions '3', keep_deleted_cells 'true'},
			wide => 1,
			key => [
				phone => "(1390000 + $n / 40)::text",
				started => "timestamp '2026-01-01' + $n % 40 * interval '1 min'"
			],
			scope => "date_part('minute', started)::int % $LANES = $lane",
			move => [ q{phone = '2' || phone}, q{phone < '2'} ],
			filters => [ "phone = (1390000 + $n / 40)::text", q{phone > '2'} ],
		},
		plain => {
			columns => 'path text COLLATE "C"',
			options => q{rowkey 'path', auto_maintenance 'false'},
			key => [ path => "'$lane/' || lpad({n}::text, 5, '0')" ],
			scope => "path LIKE '$lane/%'",
			move => [ q{path = path || 'x'}, q{path NOT LIKE '%x'} ],
			filters => [
				"path ^\@ ('$lane/' || lpad(({n} / 100)::text, 3, '0'))",
				q{path LIKE '%x'}
			],
		});

	return $tables{$name};
}

# About so many bytes that do not compress.
sub noise
{
	my ($seed, $bytes) = @_;

	return "(SELECT string_agg(sha512(int4send(i + $seed)), '' ORDER BY i) "
	  . "FROM generate_series(0, $bytes / 64) i)";
}

# The file is scratch space for COPY.
sub new
{
	my ($class, $name, $lane, $file) = @_;
	my $table = describe($name, $lane);
	my @values = (
		v => 'nullif(({n} * 31 + {s}) % 1000, 13)',
		hits => 'nullif({s} % 5, 0)::bigint',
		note => 'CASE WHEN {n} % 9 > 0 THEN repeat(md5(({n} + {s})::text), 9) END',
		blob => 'CASE WHEN ({n} + {s}) % 199 = 0 OR {n} < 9 THEN '
		  . noise('{n}', '{s} * 10') . ' END');

	push @values,
	  tags => q{CASE WHEN ({n} + {s}) % 5 = 0 THEN jsonb_build_object(}
	  . q{'q' || {n} % 3, {s}::text, 'q' || {s} % 4, 'x') END}
	  if $table->{wide};

	# The rows are wide, so that a thousand take the bulk path.
	return $class->SUPER::new(
		{
			%$table,
			name => $name,
			values => \@values,
			ordered => ['hits'],
			keys => 600,
			bulk_rows => 1000,
			strides => 1
		},
		$file);
}

sub create
{
	my ($self) = @_;
	my $columns =
		"$self->{columns}, v int, hits bigint, note text OPTIONS (family 'extra'), "
	  . q{blob bytea OPTIONS (family 'media')}
	  . ($self->{wide} ? q{, tags jsonb OPTIONS (family 'tag', qualifier '*')} : '');
	my $plain = $columns =~ s/ OPTIONS \(.*?\)//gr;

	return [
		"CREATE FOREIGN TABLE t ($columns) SERVER hbase OPTIONS ($self->{options}, $TINY)",
		"CREATE TABLE t ($plain, PRIMARY KEY (" . $self->key_list . '))'
	  ],
	  map { ["CREATE INDEX ON t $_"] } @{ $self->{indexes} // [] };
}

sub condition
{
	my ($self) = @_;
	my $condition = $self->SUPER::condition;

	return $condition =~ /^t\./ ? $condition : "$condition AND $self->{scope}";
}

sub key_values
{
	my ($self, $n) = @_;

	return fill(join(', ', pairvalues @{ $self->{key} }), $n);
}

sub rowkey
{
	my ($self, $n) = @_;

	return "hbase.rowkey('t', " . $self->key_values($n) . ')';
}

# For the twin: what a cell write does to a row that may be missing.
sub upsert
{
	my ($self, $n, $column, $first, $next) = @_;
	my $key = $self->key_list;

	return
		"INSERT INTO t ($key, $column) VALUES ("
	  . $self->key_values($n)
	  . ", $first) ON CONFLICT ($key) DO UPDATE SET $column = $next";
}

sub increment
{
	my ($self, $n) = @_;

	return [
		"SELECT hbase.increment('t', " . $self->rowkey($n) . ", 'cf:hits')",
		'WITH w AS ('
		  . $self->upsert($n, 'hits', 1, 'coalesce(t.hits, 0) + 1')
		  . ' RETURNING hits) TABLE w'
	];
}

# Cells are deleted only from rows with a v, since a row that SQL never wrote
# would go with its last cell, and the twin cannot tell.
sub cell_write
{
	my ($self) = @_;
	my $n = $self->row_number;
	my $row = "'t', " . $self->rowkey($n);
	my $own = $self->key_equals($n);
	my $with_v = "WHERE $own AND v IS NOT NULL";
	my ($v, $q) = (below(1000), 'q' . below(4));
	my $bytes = "repeat('b', $v)::bytea";
	my $member = "jsonb '{\"$q\": \"$v\"}'";
	my @writes = (
		[ "put($row, 'cf:v', hbase.to_bytes($v)))", $self->upsert($n, 'v', $v, $v) ],
		[
			"append($row, 'media:blob', $bytes))",
			$self->upsert($n, 'blob', $bytes, "coalesce(t.blob, '') || $bytes")
		],
		[
			"put($row, 'cf:v', hbase.to_bytes($v), timestamptz '2020-01-01' + '$v h')) "
			  . "FROM t $with_v",
			"UPDATE t SET v = v $with_v"
		],
		[ "delete($row, 'extra')) FROM t $with_v", "UPDATE t SET note = NULL $with_v" ],
		[ "delete($row)) FROM t WHERE $own", "DELETE FROM t WHERE $own" ]);

	push @writes,
	  [
		"put($row, 'tag:$q', '$v'))",
		$self->upsert($n, 'tags', $member, "coalesce(t.tags, '{}') || $member")
	  ],
	  [
		"delete($row, 'tag:$q')) FROM t $with_v",
		"UPDATE t SET tags = nullif(tags - '$q', '{}') $with_v"
	  ]
	  if $self->{wide};
	return pick($self->increment($n),
		map { [ "SELECT count(hbase.$_->[0]", "WITH w AS ($_->[1] RETURNING 1) SELECT count(*) FROM w" ] }
		  @writes);
}

# A log of little but one large value.
sub large_value
{
	my ($self) = @_;
	my $value = noise(below(1000), 30_000 + below(100_000));

	return ["SELECT hbase.flush('t')"],
	  $self->upsert($self->row_number, 'blob', $value, 'excluded.blob'),
	  ["SELECT hbase.flush('t')"];
}

sub statement
{
	my ($self) = @_;

	return $self->cell_write if below(5) == 0;
	return $self->large_value if below(25) == 0;
	return $self->SUPER::statement;
}

# A write to a row of the shared lane, or a lock on it.
sub contend
{
	my ($self) = @_;
	my $n = below($HOT_ROWS);
	my $where = 'WHERE ' . $self->key_equals($n);

	return pick(
		$self->increment($n),
		$self->upsert($n, 'v', 0, 't.v + 1') . ' RETURNING v',
		(map { "UPDATE t SET hits = hits + 1 $where$_" } '', ' RETURNING hits'),
		"DELETE FROM t $where" . pick('', ' RETURNING v, hits'),
		[
			"SELECT FROM t $where FOR "
			  . pick('UPDATE', 'NO KEY UPDATE', 'SHARE', 'KEY SHARE')
		]);
}

# Loads that overlap in the shared lane.  DO NOTHING locks no row that it skips,
# so deletes have to keep out of the way.
sub race_loads
{
	my ($self) = @_;
	my $from = $HOT_ROWS + below(300);
	my $rows = "generate_series($from, $from + " . pick(30, $self->{bulk_rows}) . ') n';

	return ['SELECT pg_advisory_xact_lock(0)'],
	  "DELETE FROM t USING $rows WHERE " . $self->key_equals('n')
	  if below(3) == 0;
	return ['SELECT pg_advisory_xact_lock_shared(0)'],
	  'INSERT INTO t SELECT ' . $self->row('n') . " FROM $rows ON CONFLICT DO NOTHING";
}

# Updates that overlap in the shared lane, in rows beyond the reach of deletes.
# The bounds are those of whole phones.
sub race_updates
{
	my ($self) = @_;
	my ($column, $expression) = @{ $self->{key} };
	my ($from, $to) = map { fill($expression, $_) } 2000 + 10 * below(2), 2029 + 10 * below(2);
	my $update = 'UPDATE t SET hits = coalesce(hits, 0) + 1 '
	  . "WHERE $column BETWEEN $from AND $to AND $self->{scope}";

	return 'INSERT INTO t SELECT ' . $self->row('n')
	  . ' FROM generate_series(2000, 2039) n ON CONFLICT DO NOTHING',
	  ([ $update, $update ]) x pick(1, 2);
}

sub housekeeping
{
	my ($self) = @_;
	my $key = $self->rowkey($self->row_number);

	return pick(
		(map { [ $self->maintain ] } 1 .. 4),
		["SELECT hbase.split('t', $key)"],
		(["SELECT hbase.merge_regions('t', $key)"]) x 2,
		(map { [ "VACUUM $_ t", 'VACUUM t' ] } '', '', 'FREEZE', 'FULL'),
		['ANALYZE t'],
		['CHECKPOINT']);
}

sub alter
{
	my ($self) = @_;
	my $alter = 'ALTER FOREIGN TABLE t';
	my $option = pick(
		"compression '" . pick(qw(none lz4 zstd)) . "'",
		"blocksize '" . pick(qw(1kB 4kB 64kB)) . "'",
		q{"media.mob_threshold" '} . pick(100, 500, 5000) . "'");
	my @rarely = (
		['TRUNCATE t'],
		[ [ 'DROP FOREIGN TABLE t', 'DROP TABLE t' ], $self->create ]);

	return @{ pick(@rarely) } if below(15) == 0;
	return ["$alter ALTER hits TYPE bigint USING hits + 0"]
	  if $self->{options} !~ /versions/ && below(8) == 0;

	# Cell writes apply no defaults, so this one does not stay.
	return 'ALTER TABLE t ADD IF NOT EXISTS spare int DEFAULT 7',
	  'ALTER TABLE t ALTER spare DROP DEFAULT'
	  if below(7) == 0;
	return pick(
		["$alter OPTIONS (SET $option)"],
		["CREATE INDEX IF NOT EXISTS $self->{name}_hits ON t (hits, v DESC)"],
		["DROP INDEX IF EXISTS $self->{name}_hits"],
		['REINDEX TABLE t'],
		'ALTER TABLE t ADD IF NOT EXISTS spare int',
		'ALTER TABLE t DROP IF EXISTS spare');
}

1;
