# Mutated options, keys, values and dumps are refused as bad input, or else give
# a table that is sound and can be read.  None crashes, hangs or raises an
# internal error.  DAMAGE_TRIALS and DAMAGE_SEED are as for damage.pl.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseDamage qw(mutate create_attempt attempts);
use HBaseTest qw(start_node sql);
use Test::More;

my $TRIALS = 5 * ($ENV{DAMAGE_TRIALS} // 40);

start_node('main', conf => <<~"CONF");
	autovacuum = off
	hbase.max_workers = 0
	log_statement = none
	statement_timeout = ${PostgreSQL::Test::Utils::timeout_default}s
	CONF

sub any_of { my (@list) = @_; return $list[ rand @list ]; }
sub text { my ($text) = @_; return "'" . $text =~ s/'/''/gr . "'"; }
sub bytes { my ($bytes) = @_; return "'\\x" . unpack('H*', $bytes) . "'::bytea"; }
sub bytes_of { my ($sql) = @_; return pack 'H*', sql("SELECT encode($sql, 'hex')"); }

my @TEXT = (
	split(//, qq{"'(),.:;{}\\\n\r\t -+0a9e*}), '\x00', '\xFF', '""', 'NULL',
	'desc', 'salt(', 'reverse(', 'nan', 'infinity', '-infinity', '1e309',
	'2147483648', '9223372036854775807', '-9223372036854775808', 'x' x 70);
my @BYTES = ((map { chr } 0 .. 7, 0x40, 0x7F, 0x80, 0xC3, 0xFE, 0xFF),
	"\0" x 8, "\xFF" x 8, "\x7F\xFF\xFF\xFF");

# A value of each type that a key can have.
my %samples = (
	text => 'ab', 'char(4)' => 'ab', 'varchar(3)' => 'ab', bytea => '\x0001ff',
	smallint => 3, bigint => 3, boolean => 't', real => 1.5, float8 => -1.5,
	numeric => '-12.50', 'numeric(6,2)' => 12.5, date => '2026-01-01',
	'time(0)' => '10:00', timestamptz => '2026-01-01', inet => '::1/64',
	cidr => '10.0.0.0/8', uuid => '0' x 31 . '1');
my @types = sort keys %samples;

sql(create_attempt() . <<~'SQL');
	-- Run the statement, then read the table in every way, before and after a flush.
	CREATE FUNCTION sound_after(statement text, tbl text) RETURNS text
	LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE statement;
		BEGIN
			FOR pass IN 1 .. 2 LOOP
				EXECUTE format('SELECT max(r::text) FROM %I r', tbl);
				EXECUTE format('SELECT max(r::text) FROM %I r', tbl || '_store');
				PERFORM hbase.scan(tbl::regclass, versions => 9), hbase.regions(tbl::regclass);
				PERFORM hbase.flush(tbl::regclass);
			END LOOP;
		EXCEPTION WHEN OTHERS THEN
			RETURN 'accepted, but then: ' || SQLERRM;
		END;
		RETURN coalesce((SELECT min(problem) FROM hbase.verify(tbl::regclass)), 'sound');
	END $$;
	CREATE FOREIGN TABLE d (k text, n numeric, v int, note text,
		more jsonb OPTIONS (family 'w', qualifier '*'))
		SERVER hbase OPTIONS (rowkey 'k, n desc', versions '3', keep_deleted_cells 'true');
	INSERT INTO d VALUES ('a', 1.50, 1, 'one, "two"', '{"q": "1", "r": "\\x00"}'), ('b', 2, 2, '', NULL);
	UPDATE d SET v = 3, note = NULL WHERE k = 'a';
	SELECT hbase.put('d', hbase.rowkey('d', 'c', 3), 'w:s', 'x', ttl => '1 day');
	SELECT hbase.delete('d', hbase.rowkey('d', 'a', 1.5), 'w:q');
	SELECT hbase.delete('d', hbase.rowkey('d', 'c', 3), 'cf');
	DELETE FROM d WHERE k = 'b';
	SQL
sql(join '', map { <<~"SQL" } 0 .. $#types);
	CREATE FOREIGN TABLE k$_ (a $types[$_], b $types[$_], v $types[$_])
		SERVER hbase OPTIONS (rowkey 'a desc, b');
	SQL

# The function makes a statement, and names the table to check after it.
sub survives
{
	my ($name, $make) = @_;
	my @trials = map { [ $make->() ] } 1 .. $TRIALS;
	my @outcomes = split /\n/,
	  sql(attempts(map { 'SELECT sound_after(' . text($_->[0]) . ", '$_->[1]')" } @trials));
	my @faults = grep { $outcomes[$_] !~ /^(\(sound\)$|ERROR (?!XX))/ } 0 .. $#trials;
	my $accepted = grep { $_ eq '(sound)' } @outcomes;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is(join("\n", map { "$trials[$_][0]: $outcomes[$_]" } @faults), '', $name);
	return ok($accepted > 0 && $accepted < $TRIALS, "$accepted of $TRIALS are accepted");
}

srand($ENV{DAMAGE_SEED} // 1);

my %options = (
	rowkey => 'salt(4, "K"), reverse("K") desc, t asc',
	splits => '{a,"b c",\\\\x}',
	ttl => '1 year 2 days 03:00:00',
	ttl_column => '"t"',
	index_70000 => '"by_t" ("t" DESC NULLS LAST) INCLUDE ("v")',
	versions => '3',
	'f.blocksize' => '1.5kB',
	'f.compression' => 'zstd',
	compaction_ratio => '1.5e0',
	max_filesize => '10 GB');

survives 'options', sub {
	my %mutated = %options;
	my $name = any_of(sort keys %options);

	$mutated{$name} = mutate($options{$name}, @TEXT);
	return (
		qq{CREATE FOREIGN TABLE o ("K" text, t timestamptz, v int OPTIONS (family 'f')) }
		  . 'SERVER hbase OPTIONS ('
		  . join(', ', map { qq{"$_" } . text($mutated{$_}) } sort keys %mutated)
		  . "); INSERT INTO o VALUES ('k', now(), 1)",
		'o');
};

my @keys = map { bytes_of("hbase.rowkey('k$_', '$samples{$types[$_]}', '$samples{$types[$_]}')") }
  0 .. $#types;
my @values = map { bytes_of("hbase.to_bytes('$samples{$_}'::$_)") } @types;

survives 'keys', sub {
	my $i = int rand @types;
	my $key = bytes(mutate($keys[$i], @BYTES));

	return (
		"INSERT INTO k$i VALUES ('$samples{$types[$i]}', '$samples{$types[$i]}'); SELECT "
		  . any_of(
			("hbase.put('k$i', $key, 'cf:v', " . bytes($values[$i]) . ')') x 3,
			"hbase.delete('k$i', $key)", "hbase.get('k$i', $key)",
			"hbase.split('k$i', $key)", "hbase.scan('k$i', $key)",
			"hbase.scan('k$i', start => $key, reversed => true)"),
		"k$i");
};

survives 'values', sub {
	my $i = int rand @types;

	return (
		"SELECT hbase.put('k$i', " . bytes($keys[$i]) . ", 'cf:v', "
		  . bytes(mutate($values[$i], @BYTES)) . ')',
		"k$i");
};

my @dump = map { bytes_of("convert_to($_, 'UTF8')") }
  map { "(SELECT $_ FROM d_store)" } qw(action rowkey cells lines);
my @kinds = qw(row put insert update delete delete_row delete_column
  delete_version delete_family delete_family_version);

sql('TRUNCATE d');
survives 'dumps', sub {
	my @row = (any_of('load', 'load', 'change'), @dump[ 1 .. 3 ]);
	my $field = any_of(1, 2, (3) x 10);

	$row[3] =~ s/^row,/insert,/mg if $row[0] eq 'change';
	$row[$field] = mutate($row[$field], @TEXT, map { "\n$_," } @kinds);
	return ('INSERT INTO d_store VALUES (' . join(', ', map { text($_) } @row) . ')', 'd');
};

done_testing();
