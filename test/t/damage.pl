# Whatever happens to a store's file, without page checksums, a statement gives
# the right answer or a data_corrupted error that names the place.  hbase.verify
# finds what any of them stumbles over, and maintenance does not hide it.
#
# DAMAGE_TRIALS is the number of random trials, and DAMAGE_SEED their seed.
# With CHECKSUMS=off (see sanitize.sh) answers may be wrong; the readers behind
# the checksums must then neither crash nor hang.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseDamage qw(page_count flip_in_header flip_in_payload zero_page
  swap_pages replace_page cut_at scramble create_attempt attempts);
use HBaseTest qw(start_node sql crash digest_query);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $TRIALS = $ENV{DAMAGE_TRIALS} // 40;
my $SEED = $ENV{DAMAGE_SEED} // 1;
my $UNCHECKED = ($ENV{CHECKSUMS} // '') eq 'off';

# A cache would keep the sound blocks of one trial for the next. With less
# WAL, a commit would read the new file that is about to be overwritten.
my $node = start_node('main', checksums => 0, conf => <<~"CONF");
	autovacuum = off
	hbase.max_workers = 0
	hbase.block_cache_size = 0
	log_statement = none
	wal_level = replica
	statement_timeout = ${PostgreSQL::Test::Utils::timeout_default}s
	CONF

sql(create_attempt() . <<~'SQL');
	-- Every kind of structure: regions, overlapping runs, each compression,
	-- blobs, a wide column, an index, versions, markers and the logs.
	CREATE FOREIGN TABLE mixed (
		g text COLLATE "C", k int, v int, note text,
		packed text OPTIONS (family 'z'), big text OPTIONS (family 'm'),
		more jsonb OPTIONS (family 'w', qualifier '*')
	) SERVER hbase OPTIONS (rowkey 'g, k desc', splits '{g1}', versions '2',
		auto_maintenance 'false', blocksize '2kB', bloomfilter 'rowcol',
		"z.compression" 'zstd', "m.is_mob" 'true', "m.mob_threshold" '100');
	CREATE INDEX mixed_v ON mixed (v);
	CREATE PROCEDURE fill_mixed(low int, high int) LANGUAGE sql AS $$
		INSERT INTO mixed
		SELECT 'g' || k % 3, k, k * 7 % 101, nullif(left(md5((k % 40)::text), k % 9), ''),
			repeat('ab', k % 7) || k, CASE WHEN k % 50 = 0 THEN repeat(md5(k::text), 5) END,
			CASE WHEN k % 20 = 0 THEN jsonb_build_object('a', k::text, 'q' || k, 'x') END
		FROM generate_series(low, high) k
	$$;

	-- Pages that are all alike, so that only its place tells one from another:
	-- a bloom filter of several pages, and log batches that each fill one.
	CREATE FOREIGN TABLE even (k int, v text) SERVER hbase
		OPTIONS (rowkey 'k', auto_maintenance 'false');

	-- Values that are stored by row, 16 rows to a page.
	CREATE FOREIGN TABLE strips (k int, v bytea) SERVER hbase
		OPTIONS (rowkey 'k', auto_maintenance 'false', blocksize '4kB');
	SQL

sub statements_to_fill
{
	my ($table, $shift) = @_;

	return <<~"SQL" if $table eq 'mixed';
		CALL fill_mixed(1 + $shift, 600);
		SELECT hbase.flush('mixed');
		UPDATE mixed SET v = v + 1 WHERE k % 11 = 0;
		DELETE FROM mixed WHERE k % 37 = 0;
		SELECT hbase.put('mixed', hbase.rowkey('mixed', 'g1', 7), 'cf:note', 'old',
			'2020-01-01');
		SELECT hbase.flush('mixed');
		CALL fill_mixed(601, 660);
		UPDATE mixed SET note = NULL WHERE k % 41 = 0;
		DELETE FROM mixed WHERE k % 59 = 0;
		SQL
	return <<~'SQL' if $table eq 'strips';
		INSERT INTO strips SELECT k, substr(string_agg(sha512(int4send(k * 8 + i)), ''), 1, 502)
		FROM generate_series(1, 100) k, generate_series(0, 7) i GROUP BY k;
		SELECT hbase.flush('strips');
		SQL
	return <<~"SQL" . join '', map { "INSERT INTO even VALUES (-$_ - $shift, repeat('x', 8093));\n" } 1 .. 3;
		INSERT INTO even SELECT 2 * k + $shift FROM generate_series(1, 20000) k;
		SELECT hbase.flush('even');
		SQL
}

my %reads = (
	mixed => [
		digest_query('mixed'),
		digest_query('(SELECT g, k FROM mixed ORDER BY g DESC, k LIMIT 300)'),
		digest_query('(SELECT g, count(*), sum(v), max(note) FROM mixed GROUP BY g)'),
		digest_query('(SELECT k FROM mixed WHERE v = 5)'),
		digest_query("hbase.scan('mixed', versions => 2)"),
		digest_query('mixed_store'),
		'SELECT max(v), min(k) FROM mixed',
		"SELECT sum((SELECT v FROM mixed WHERE g = 'g' || n % 3 AND k = n)) "
		  . 'FROM generate_series(1, 700, 13) n',
		'WITH u AS (UPDATE mixed SET v = -v WHERE k % 30 = 0 RETURNING v) '
		  . 'SELECT sum(v) FROM u',
		"WITH i AS (INSERT INTO mixed SELECT 'g0', generate_series(570, 720, 30) "
		  . 'ON CONFLICT DO NOTHING RETURNING k) SELECT sum(k) FROM i'
	],
	even => [
		digest_query('even'),
		'SELECT sum((SELECT k FROM even WHERE k = n)) FROM generate_series(1, 40000, 151) n'
	],
	strips => [
		digest_query('strips'),
		digest_query('(SELECT (SELECT v FROM strips WHERE k = n) FROM generate_series(1, 100, 7) n)')
	]);

# The store gets a new file, of which no page is in a buffer.
sub new_file_query
{
	my ($table) = @_;

	return "TRUNCATE $table; SELECT pg_relation_filepath('${table}_store');";
}

sub image_of
{
	my ($table, $shift) = @_;
	my $path = sql(new_file_query($table));

	sql(statements_to_fill($table, $shift) . 'CHECKPOINT');
	return slurp_file($node->data_dir . "/$path");
}

my %next_file;

sub install
{
	my ($table, $image) = @_;
	my $path = $node->data_dir . '/'
	  . (delete $next_file{$table} // sql(new_file_query($table)));

	open my $file, '>:raw', $path or die "$path: $!";
	print {$file} $image;
	close $file or die "$path: $!";
	return;
}

# What verify finds in the image, and the answers before and after maintenance.
sub examine
{
	my ($table, $image, $maintenance) = @_;
	my @reads = @{ $reads{$table} };

	install($table, $image);
	my ($status, $output, $errors) = $node->psql(
		'postgres',
		"\\set VERBOSITY sqlstate\n"
		  . attempts("SELECT string_agg(problem, '; ') FROM hbase.verify('$table')",
			@reads)
		  . "$maintenance;\n"
		  . attempts($reads[0])
		  . new_file_query($table),
		on_error_stop => 0);
	my ($problems, @answers) = grep { $_ ne '' } split /\n/, $output;

	$next_file{$table} = pop @answers if $status == 0;
	return {
		status => $status,
		problems => $problems,
		answers => \@answers,
		errors => $errors
	};
}

my (%sound, %expected, %kinds);

# What is wrong with the outcome, if anything.
sub fault_in
{
	my ($table, $outcome) = @_;
	my $place = qr/^ERROR XX001 .*\b(page|blocks?) \d+/;

	return "lost the server: $outcome->{errors}" if $outcome->{status} != 0;
	return "timed out" if $outcome->{errors} =~ /57014/;
	return if $UNCHECKED;
	return "maintenance gave $1" if $outcome->{errors} =~ /(ERROR:  (?!XX001).*)/;
	return "verify gave $outcome->{problems}" if $outcome->{problems} =~ /^ERROR/;
	for my $i (0 .. $#{ $expected{$table} })
	{
		my $answer = $outcome->{answers}[$i];

		next if $answer eq $expected{$table}[$i];
		return "statement $i gave $answer" if $answer !~ $place;
		return "verify missed $answer" if $outcome->{problems} eq '()';
	}
	return;
}

# Each of the changes is a function of an image, and is tried on its own.
sub survives
{
	my ($name, $table, @changes) = @_;
	my @maintenance = ("DO \$\$ BEGIN PERFORM hbase.major_compact('$table'); END \$\$",
		"VACUUM ANALYZE $table", "VACUUM FULL $table");
	my @faults;

	for my $change (@changes)
	{
		my $image = $sound{$table};
		my $what = $change->(\$image);
		my $outcome = examine($table, $image, $maintenance[ rand @maintenance ]);
		my $fault = fault_in($table, $outcome);

		push @faults, "$what: $fault" if $fault;
		$kinds{$_} = 1 for ($outcome->{problems} // '') =~ /damaged ([a-z ]+?) in relation/g;
		next if $outcome->{status} == 0;
		$node->stop('immediate', fail_ok => 1);
		$node->start;
	}
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(join("\n", @faults), '', "$name: " . @changes . ' trials');
}

# One change for each argument, which it gets after the image.
sub each_of
{
	my ($change, @arguments) = @_;

	return map { my $argument = $_; sub { $change->($_[0], $argument) } } @arguments;
}

srand $SEED;
for my $table (sort keys %reads)
{
	$sound{$table} = image_of($table, 0);
	my $outcome = examine($table, $sound{$table}, "VACUUM FULL $table");

	$expected{$table} = $outcome->{answers};
	is(join('', $outcome->{problems}, $outcome->{errors}, grep { /^ERROR/ } @{ $expected{$table} }),
		'()', "$table is sound to begin with");
}

my %pages = map { $_ => page_count(\$sound{$_}) } keys %sound;
my @random_pages = map { int rand $pages{mixed} } 1 .. $TRIALS;

if ($UNCHECKED)
{
	survives('scrambled pages', 'mixed', each_of(\&scramble, @random_pages));
	done_testing();
	exit;
}

my @anyhow = (
	\&flip_in_header, \&flip_in_payload, \&flip_in_payload, \&zero_page,
	sub { swap_pages(@_, int rand $pages{mixed}) },
	sub { cut_at($_[0], $_[1] * 8192 + (rand() < 0.5 ? 0 : int rand 8192)) });

survives('random damage', 'mixed',
	each_of(sub { $anyhow[ rand @anyhow ]->(@_) }, @random_pages));
survives('a flipped bit in each page',
	'even', each_of(\&flip_in_payload, 0 .. $pages{even} - 1));
is_deeply(
	[ sort keys %kinds ],
	[ 'bloom filter', 'log batch', 'manifest', 'metapage', 'store file block' ],
	'verify has reported damage to each structure');

survives(
	'a file with next to nothing left', 'mixed',
	each_of(\&cut_at, 0, 100, 8192),
	sub { cut_at($_[0], 8192) . ', ' . zero_page($_[0], 0) });
survives('neighbors swapped',
	'even', each_of(sub { swap_pages(@_, $_[1] - 1) }, 1 .. $pages{even} - 1));
survives(
	'values stored by row', 'strips',
	each_of(\&flip_in_payload, 0 .. $pages{strips} - 1),
	each_of(sub { swap_pages(@_, $_[1] - 1) }, 1 .. $pages{strips} - 1));

delete $next_file{even};
my $other = image_of('even', 5);
survives("another table's pages",
	'even', each_of(sub { replace_page(@_, \$other) }, 0 .. $pages{even} - 1));

# The metapage's pd_lower is wrong, and so would its image in the WAL be.
my $image = $sound{even};
substr $image, 12, 2, pack 'S', 64;
install('even', $image);
sql('CHECKPOINT; DELETE FROM even WHERE k = 2');
crash($node);
is(sql('SELECT count(*) FROM even'), 20_002, 'replay does not spread damage');

cut_at(\$image, 0);
install('even', $image);
is(sql("DROP FOREIGN TABLE even; SELECT to_regclass('even_store') IS NULL"),
	't', 'a damaged table can be dropped');

done_testing();
