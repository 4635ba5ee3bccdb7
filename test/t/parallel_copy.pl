# A large COPY FROM is shared with parallel workers, and ends as a serial one does.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node sql crash open_session digest_query);
use PostgreSQL::Test::Utils;
use Test::More;

# Workers join after 2 MB, near line 14,500.
my $LINES = 22_000;
my $PAD = 'x' x 110;

my $node = start_node('main',
	extra => ['--encoding=UTF8', '--locale=C'],
	conf => "hbase.write_buffer = 1MB\nlog_statement = none");
my $file = $node->basedir . '/input';

# The constraint "seen" makes each worker say once that it has had a row.
my $columns = <<~'SQL';
	k int NOT NULL, at timestamptz, n int NOT NULL DEFAULT 7 CHECK (n >= 0), note text,
	CONSTRAINT seen CHECK (k % 50 > 0 OR seen())
	SQL

sql(<<~'SQL');
	CREATE FUNCTION seen() RETURNS bool STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
	BEGIN
		IF pg_backend_pid() <> current_setting('test.leader')::int THEN
			RAISE NOTICE 'in a worker';
		END IF;
		RETURN true;
	END $$;
	CREATE ROLE loader;
	SQL

sub create_tables
{
	my ($more, $options) = map { $_ // '' } @_[ 0, 1 ];

	return <<~"SQL";
		DROP FOREIGN TABLE IF EXISTS t;
		DROP TABLE IF EXISTS heap;
		CREATE FOREIGN TABLE t ($columns $more) SERVER hbase OPTIONS (rowkey 'k' $options);
		CREATE TABLE heap ($columns $more);
		SQL
}

sub line
{
	my ($k, $delimiter, $note) = @_;

	return join $delimiter, $k, '01/02/2026 03:04:05.' . $k, $k % 1000,
	  $note // "$PAD$k";
}

sub write_file
{
	my (@parts) = @_;

	unlink $file;
	append_to_file($file, join '', @parts);
	return;
}

# Lines in text format, of which those in the hash are replaced.
sub text_lines
{
	my (%lines) = @_;

	return map { ($lines{$_} // line($_, "\t")) . "\n" } 1 .. $LINES;
}

# The script's output and errors, and whether workers had rows.
sub run
{
	my ($script) = @_;
	my (undef, $out, $err) = $node->psql(
		'postgres', <<~"SQL" . $script,
		SELECT set_config('test.leader', pg_backend_pid()::text, false) \\gset
		SET DateStyle = 'ISO, DMY';
		SET TimeZone = 'Asia/Kolkata';
		\\set VERBOSITY verbose
		SQL
		on_error_stop => 0);
	my $shared = $err =~ /in a worker/;

	$err =~ s/^(psql:.*NOTICE|LOCATION):.*\n?//mg;
	return ($out, $err, $shared ? 'shared' : 'serial');
}

# Test that the COPY, in which "@" is the table, gives both tables the same rows.
sub loads
{
	my ($name, $how, $setup, $copy) = @_;
	my $script = "$copy\n\\echo :ROW_COUNT\n" . digest_query('@') . ";\n";
	my @got = run("$setup;\n" . $script =~ s/@/t/gr . "SELECT * FROM hbase.verify('t')");
	my ($expected) = run($script =~ s/@/heap/gr);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	die "$name: the heap table has no rows" unless $expected =~ /^[1-9]\d{3,}\|/m;
	return is_deeply(\@got, [ $expected, '', $how ], $name);
}

# Test that the COPY fails in the same words with workers as without.
sub fails
{
	my ($name, $pattern, $before, $options) = @_;
	my $script = ($before // '') . "COPY t FROM '$file' " . ($options // '') . ";\n";
	my (undef, $serial) = run("SET max_parallel_maintenance_workers = 0; $script");
	my @got = run("SET max_parallel_maintenance_workers = 3; $script"
		  . 'RESET ROLE; SELECT count(*) FROM t');

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	die "$name: unexpected outcome: $serial" unless $serial =~ $pattern;
	return is_deeply(\@got, [ 0, $serial, 'shared' ], $name);
}

my $copy = "COPY @ FROM '$file'";

my @notes = ('\N', "two\\\nlines", 'ends in \\\\', '\\\\.', 'a\tb\x41. c', "\xc3\xa9");
write_file(
	text_lines(
		(map { $_ * 211 => line($_ * 211, "\t", $notes[ $_ % @notes ]) } 1 .. 100),
		20_001 => line(20_001, "\t", 'wide' x 1_500_000)) );
loads('text with escapes and a wide row', 'shared', create_tables(), "$copy;");
loads('from the client', 'shared', create_tables(), "\\copy @ FROM '$file'");

write_file(text_lines(), "\\.\n", "no row\n" x 100_000);
loads('an end-of-data marker in a file', 'shared', create_tables(), "$copy;");
loads('and from a program that is cut off',
	'shared', create_tables(), "COPY @ FROM PROGRAM 'cat $file';");

@notes = ('', '""', qq{"two\r\nlines"}, '"a,""b"""', qq{"\r"}, qq{"\n\\.\n"}, 'a\\');
my @csv = map { line($_, ',', $_ % 37 ? undef : $notes[ $_ % @notes ]) } 1 .. $LINES;
write_file(join "\r\n", 'k,at,n,note', @csv);
loads('CSV with a header, CRLF and no last newline',
	'shared', create_tables(), "$copy (FORMAT csv, HEADER, FORCE_NULL (note));");

@notes = ("'it!'s'", "'!'\n!''", "'\xe9!!'", '-');
write_file(map { line($_, ';', $_ % 37 ? undef : $notes[ $_ % @notes ]) . "\n" } 1 .. $LINES);
loads('CSV in another dialect and encoding', 'shared',
	create_tables(),
	"$copy (FORMAT csv, DELIMITER ';', QUOTE '''', ESCAPE '!', NULL '-', "
	  . "FORCE_NOT_NULL (note), ENCODING 'LATIN1');");

write_file(text_lines());
my $listed = "COPY @ (k, at, n, note) FROM '$file';";
loads('defaults, a generated column and an index', 'shared',
	create_tables(", d text DEFAULT repeat('d', 500), g int GENERATED ALWAYS AS (k + n) STORED")
	  . 'CREATE INDEX ON t (n)', $listed);
sql(create_tables());
loads('a table that a serializable transaction has made', 'shared',
	'BEGIN ISOLATION LEVEL SERIALIZABLE; DROP FOREIGN TABLE t; '
	  . "CREATE FOREIGN TABLE t ($columns) SERVER hbase OPTIONS (rowkey 'k'); "
	  . 'SAVEPOINT s; TRUNCATE t', "$copy;");

loads('workers turned off', 'serial',
	create_tables() . 'SET max_parallel_maintenance_workers = 0', "$copy;");
loads('no worker free', 'serial', create_tables() . 'SET max_parallel_workers = 0', "$copy;");
loads('WHERE', 'serial', create_tables(), "$copy WHERE n > 5;");
loads('a sequence', 'serial', create_tables(', id serial'), $listed);
sql(<<~'SQL');
	CREATE SEQUENCE calls;
	CREATE FUNCTION counted() RETURNS bool LANGUAGE sql RETURN nextval('calls') > 0;
	CREATE DOMAIN counted AS int CHECK (counted());
	SQL
loads('a constraint that is not parallel safe',
	'serial', create_tables(', CHECK (counted())'), "$copy;");
write_file(map { line($_, "\t") . "\t{1}\n" } 1 .. $LINES);
loads('an array of a domain that has one', 'serial', create_tables(', a counted[]'), "$copy;");

# Each key has several lines, some of which only the leader can read.
write_file(
	map { line(int($_ / 7), "\t", ($_ % 101 ? '' : "\\\n") . "$PAD$_") . qq{\t{"q": "$_"}\n} }
	  7 .. 7 * 3200 - 1);
is_deeply(
	[
		run(create_tables('', ", on_duplicate 'overwrite'") . <<~"SQL")
		ALTER FOREIGN TABLE t ADD cells jsonb OPTIONS (family 'w', qualifier '*');
		COPY t FROM '$file';
		SELECT count(*) FROM t WHERE note LIKE '%x' || k * 7 + 6 AND (cells->>'q')::int = k * 7 + 6
		SQL
	],
	[ 3199, '', 'shared' ],
	'the last line of a key overwrites the others');

sql(create_tables(), 'GRANT INSERT ON t TO loader', 'GRANT pg_read_server_files TO loader');
my %faults = (
	'a bad value' => [ "20000\tnever\t1\ta", qr/22007.*line 20000, column at/s ],
	'a missing column' => [ '20000', qr/22P04.*line 20000: "20000"/s ],
	'a null' => [ "20000\t\\N\t\\N\ta", qr/23502.*line 20000.*COLUMN NAME:  n/s ],
	'a stray carriage return' => [ "2\r0", qr/22P04.*line 20000/s ],
	'a bad byte' => [ "\xff", qr/22021.*line 20000/s ],
	'a duplicate' => [ line(19_000, "\t"), qr/23505.*\(19000\)/s ]);
for my $name (sort keys %faults)
{
	write_file(text_lines(20_000 => $faults{$name}[0]));
	fails($name, $faults{$name}[1]);
}

write_file(text_lines(20_000 => "20000\t\\N\t-1\ta"));
fails('a failed check, for a user who may not read the table',
	qr/23514.*\(k, at, n, note\) = \(20000/s, 'SET ROLE loader;');

# In the first batch, so a worker has it while the leader meets the others.
my $first = 1;
my $bytes = 0;
$bytes += 1 + length line($first++, "\t") while $bytes < 2 * 1024 * 1024 - 20_000;
write_file(text_lines(map { $_ => "bad $_" } $first .. $LINES), "\xff");
fails('the first of many bad lines', qr/line $first, column k/);

# Not all that a line can cause is a data exception.
write_file(text_lines());
sql(<<~'SQL');
	CREATE FUNCTION refuse(code text) RETURNS bool STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
	BEGIN
		RAISE 'refused' USING ERRCODE = code;
	END $$
	SQL
for my $code ('P0001', '42601')
{
	sql("ALTER FOREIGN TABLE t ADD CONSTRAINT refused CHECK (k < $first OR refuse('$code'))");
	fails("the first of many lines that raise $code", qr/$code.*line $first:/s);
	sql('ALTER FOREIGN TABLE t DROP CONSTRAINT refused');
}

write_file("k,at,n,note\r\n", map { "$_\r\n" } @csv[ 0 .. 20_000 ], 'bad');
fails('line numbers after CSV values of several lines',
	qr/line 20\d\d\d, column k/, '', '(FORMAT csv, HEADER)');

is_deeply(
	[
		run(<<~"SQL")
		DO \$\$ BEGIN
			COPY t FROM '$file' (FORMAT csv, HEADER);
		EXCEPTION WHEN invalid_text_representation THEN
			INSERT INTO t VALUES (1);
		END \$\$;
		DELETE FROM t RETURNING k
		SQL
	],
	[ 1, '', 'shared' ],
	'the transaction goes on after the error is caught');

# A constraint holds the COPY up, at a line that is in the first batch.
write_file(text_lines());
sql(<<~"SQL");
	CREATE FUNCTION gate(k int) RETURNS bool STABLE PARALLEL SAFE LANGUAGE plpgsql AS \$\$
	BEGIN
		PERFORM pg_sleep(3600);
		RETURN true;
	END \$\$;
	ALTER FOREIGN TABLE t DROP CONSTRAINT seen, ADD CHECK (k <> $first OR gate(k));
	SQL

my $stuck = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND leader_pid IS NOT NULL";
for (
	[ 'pg_cancel_backend(leader_pid)', qr/canceling statement/ ],
	[ 'pg_terminate_backend(pid)', qr/terminating|lost connection to parallel worker/ ])
{
	my ($signal, $error) = @$_;
	my $session = open_session($node, 'SELECT 1');

	$session->query_until(qr/started/, "\\echo started\nCOPY t FROM '$file';\n");
	$node->poll_query_until('postgres', "SELECT count(*) = 1 $stuck") or die 'no worker';
	ok( $node->poll_query_until(
			'postgres',
			"SELECT count(*) = 1 AND max(tuples_processed) BETWEEN $first - 1000 AND $first "
			  . 'AND bool_and(bytes_processed > 2 ^ 21) FROM pg_stat_progress_copy'),
		'the leader alone reports progress');
	sql("SELECT $signal $stuck");
	like($session->query('SELECT count(*) FROM t; \echo :LAST_ERROR_MESSAGE'),
		qr/^0\n.*$error/, "$signal ends the COPY");
	is(sql("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'parallel worker'"),
		0, 'and its workers');
	$session->quit;
}

write_file(text_lines(21_000 => line(21_000, "\t", '*')));
loads('an option that is no string literal', 'shared', create_tables(), "COPY @ FROM '$file' (NULL *);");
crash($node);
is(sql(digest_query('t')), sql(digest_query('heap')), 'what was loaded survives a crash');

# Another module counts all of the rows, whichever is loaded first.
for ([ 'hbase_fdw, pg_stat_statements', 'shared' ], [ 'pg_stat_statements, hbase_fdw', 'serial' ])
{
	my ($libraries, $how) = @$_;

	$node->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
	$node->restart;
	sql('CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT pg_stat_statements_reset()');
	loads($libraries, $how, create_tables(), "COPY @ FROM '$file';");
	is(sql("SELECT rows FROM pg_stat_statements WHERE query LIKE 'COPY t %'"),
		$LINES, 'and pg_stat_statements agrees');
}

done_testing();
