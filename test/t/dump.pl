# pg_dump and pg_restore carry over every table whole, however they are run.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseSample qw(create_sample describe_sample);
use HBaseTest   qw(start_node);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', extra => [ '--encoding=UTF8', '--no-locale' ]);
my $dir  = PostgreSQL::Test::Utils::tempdir;

create_sample($node, 'postgres');

sub new_database
{
	my ($name, $sql) = @_;

	$node->safe_psql('postgres', "CREATE DATABASE $name TEMPLATE template0");
	$node->safe_psql($name,      $sql) if defined $sql;
	return $name;
}

sub dump_to
{
	my ($file, @options) = @_;

	$node->command_ok(
		[ 'pg_dump', '--no-sync', '-f', "$dir/$file", @options, 'postgres' ],
		"pg_dump @options");
	return "$dir/$file";
}

sub run_script
{
	my ($database, $file, @options) = @_;

	$node->command_ok(
		[ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', $file, @options, $database ],
		"$database: the script runs");
	return $database;
}

sub restore
{
	my ($database, $archive, @options) = @_;

	$node->command_ok(
		[ 'pg_restore', '--exit-on-error', '-d', $database, @options, $archive ],
		"$database: pg_restore @options");
	return $database;
}

sub is_copy
{
	my ($database, %options) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(
		describe_sample($node, $database,  %options),
		describe_sample($node, 'postgres', %options),
		"$database: same as the original");
}

is( $node->safe_psql(
		'postgres', <<~'SQL'),
		SELECT (SELECT count(*) FROM tuned), count(*) FILTER (WHERE line LIKE '%,cf:v,%')
		FROM tuned_store, string_to_table(lines, E'\n') line
		SQL
	'5916|182',
	'the sample has versions to lose');

my $archive = dump_to('custom', '-Fc');

is_copy(run_script(new_database('plain'), dump_to('plain.sql')));
is_copy(restore(new_database('custom'),   $archive));
is_copy(restore(new_database('atomic'),   $archive, '--single-transaction'));
is_copy(restore(new_database('no_am'),    $archive, '--no-table-access-method'));
is_copy(
	restore(
		new_database('parallel'), dump_to('directory', '-Fd', '-j2'), '-j4'));
is_copy(
	run_script(new_database('inserts'), dump_to('inserts.sql', '--inserts')));
is_copy(
	run_script(
		new_database('many_inserts'),
		dump_to('many.sql', '--column-inserts', '--rows-per-insert=100')));

# --clean replaces what is there.
$node->safe_psql('custom', 'DELETE FROM tuned; INSERT INTO tuned VALUES (-5, 50)');
is_copy(restore('custom', $archive, '--clean'));
is_copy(run_script('plain', dump_to('clean.sql', '--clean', '--if-exists')));

# Definitions and rows can travel apart.
run_script(new_database('apart'), dump_to('schema.sql', '-s'));
is_copy('apart', aspects => [qw(definitions privileges)]);
is($node->safe_psql('apart', 'SELECT count(*) FROM tuned'),
	0, 'a table restored without rows is empty');
is_copy(run_script('apart', dump_to('data.sql', '-a', '--disable-triggers')));

restore(new_database('no_owner'), $archive, '--no-owner', '--no-acl');
is_copy('no_owner', aspects => [qw(definitions rows)]);
unlike(describe_sample($node, 'no_owner', aspects => ['privileges']),
	qr/alice|bob/, 'tables and stores go to whoever restores them');

# An ordinary role dumps and restores its own schema.
new_database(
	'one_schema', 'CREATE EXTENSION hbase_fdw;
	GRANT USAGE ON FOREIGN SERVER hbase TO alice;
	GRANT CREATE ON DATABASE one_schema TO alice');
run_script('one_schema', dump_to('theirs.sql', '-n', 'theirs', '-U', 'alice'),
	'-U', 'alice');
is_copy('one_schema', schemas => 'theirs');

# A pattern that matches a table matches its store.
new_database($_, 'CREATE EXTENSION hbase_fdw') for qw(named alone);
run_script('named', dump_to('named.sql', '-t', 'renamed'));
is($node->safe_psql('named', 'TABLE renamed'), "1|a3|b1||42\n2|a2|b2||42", 'one table');
like(slurp_file(dump_to('rows.sql', '-a', '-t', 'renamed')), qr/^COPY[ ]\S+renamed_store/mx, 'its rows');
unlike(slurp_file(dump_to('without.sql', '-T', 'renamed')), qr/renamed_store/x, 'all but one table');
unlike(slurp_file(dump_to('without.sql', '--exclude-table-data=renamed')),
	qr/^COPY[ ]\S+renamed_store/mx, 'all but its rows');
SKIP:
{
	skip 'needs PostgreSQL 16', 2 if $node->pg_version < 16;
	like(slurp_file(dump_to('tree.sql', '--table-and-children=renamed')),
		qr/^COPY[ ]\S+renamed_store/mx, 'a table and its children');
}

# pg_restore matches names without asking a server.
restore('alone', $archive, '-t', 'renamed');
like(($node->psql('alone', 'TABLE renamed'))[2],
	qr/ERROR: .*store/, 'without its store a table is an error, not empty');

$node->safe_psql('named', 'DELETE FROM renamed WHERE "the key" = 1; UPDATE renamed SET d = 7');
run_script('named', dump_to('fill.sql', qw(-a -t renamed --inserts --on-conflict-do-nothing)));
is($node->safe_psql('named', 'SELECT "the key", d FROM renamed'), "1|42\n2|7", 'rows that exist stay as they are');

# Neither side's settings matter.
my $odd_dump = do
{
	local $ENV{PGOPTIONS} =
		'-c DateStyle=SQL,DMY -c IntervalStyle=sql_standard -c TimeZone=Asia/Kathmandu '
	  . '-c extra_float_digits=-10 -c bytea_output=escape';
	dump_to('odd', '-Fc', '--encoding=GB18030', '--quote-all-identifiers');
};
{
	local $ENV{PGOPTIONS} =
		'-c DateStyle=German,YMD -c IntervalStyle=sql_standard -c TimeZone=America/Lima '
	  . '-c xmloption=document';
	restore(new_database('odd'), $odd_dump);
}
is_copy('odd');

# What was restored is as durable and as usable as the original.
$node->stop('immediate');
$node->start;
is_copy('parallel');
for my $database (qw(postgres parallel))
{
	is( $node->safe_psql(
			$database, <<~'SQL'),
			UPDATE tuned SET v = 7000 WHERE k = 200;
			SELECT hbase.flush('tuned'), hbase.major_compact('tuned') \gset
			SELECT max(v) FROM tuned;
			SELECT hbase.from_bytes(value, 0)
				FROM hbase.get('tuned', hbase.rowkey('tuned', 200), '{cf:v}', versions => 9);
			SQL
		"7000\n7000\n203\n202",
		"$database: a new version pushes the oldest out");
}

# Cells of every sort get through COPY, and enough of them to skip the log.
new_database('cells', <<~'SQL');
	CREATE EXTENSION hbase_fdw;
	CREATE FOREIGN TABLE t (k int, v bytea, w jsonb OPTIONS (family 'w', qualifier '*'))
		SERVER hbase OPTIONS (rowkey 'k', versions '2', keep_deleted_cells 'true',
			"w.new_version_behavior" 'false', is_mob 'true', auto_maintenance 'false');
	INSERT INTO t SELECT 0, NULL, jsonb_object_agg(i, -i) FROM generate_series(1, 50000) i;
	INSERT INTO t SELECT i, int4send(i), jsonb_build_object('a', i) FROM generate_series(1, 3000) i;
	DELETE FROM t WHERE k % 3 = 1;
	SELECT hbase.delete('t', hbase.rowkey('t', 0), 'w');
	SELECT hbase.put('t', hbase.rowkey('t', -1), 'w:' || hbase.show(bytes), bytes, '9999-01-01', '1 day')
		FROM (SELECT set_byte('-', 0, i) FROM generate_series(0, 255) i) b (bytes);
	SELECT hbase.put('t', hbase.rowkey('t', -2), col, decode(repeat('00ff5c', 1000000), 'hex'), '2020-01-01')
		FROM unnest('{cf:v,w:large}'::text[]) col;
	SELECT hbase.flush('t');
	SQL
$node->command_ok([ 'pg_dump', '--no-sync', '-Fc', '-f', "$dir/cells", 'cells' ],
	'pg_dump of cells');
restore(new_database('cells_again'), "$dir/cells");
for my $source ('t', 't_store', "hbase.scan('t', versions => 9, raw => true)")
{
	my $query = "SELECT count(*), md5(string_agg(md5(r::text), '' ORDER BY md5(r::text))) FROM $source r";

	is( $node->safe_psql('cells_again', $query),
		$node->safe_psql('cells',       $query),
		"$source is as it was");
}

# Neither do the members of a row that is passed over get in.
$node->safe_psql('cells_again', <<~'SQL');
	DELETE FROM t WHERE k = 2;
	UPDATE t SET w = '{"b": 1}' WHERE k = 3;
	INSERT INTO t VALUES (4, NULL, '{"c": 1}');
	SQL
$node->command_ok(
	[ qw(pg_dump --no-sync -a --rows-per-insert=9 --on-conflict-do-nothing -f), "$dir/cells.sql", 'cells' ],
	'pg_dump of cells as inserts');
run_script('cells_again', "$dir/cells.sql");
is( $node->safe_psql('cells_again', "SELECT w FROM t WHERE k IN (2, 3, 4); SELECT * FROM hbase.verify('t')"),
	qq({"a": "2"}\n{"b": "1"}\n{"c": "1"}),
	'only the missing row is loaded');

done_testing();
