# What docs/damage.md says of saving a damaged table is so.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseDamage qw(flip_bit cut_at);
use HBaseGuide;
use HBaseTest qw(start_node sql digest_query);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('main', checksums => 0, conf => "autovacuum = off\nhbase.max_workers = 0");

# Values are stored as they are, so that their pages can be found.
my @tables = qw(in_file in_log in_index short);
my $rows = "SELECT k, 'value ' || k || '.' FROM generate_series(1, 3000) k";

sql(<<~"SQL") for @tables;
	CREATE FOREIGN TABLE $_ (k int, v text) SERVER hbase
		OPTIONS (rowkey 'k', splits '{1000,2000}', compression 'none',
			data_block_encoding 'none', auto_maintenance 'false');
	INSERT INTO $_ $rows;
	VACUUM FULL $_;
	UPDATE $_ SET v = 'first' WHERE k IN (5, 1005);
	UPDATE $_ SET v = 'second' WHERE k = 6;
	DELETE FROM $_ WHERE k = 7;
	SQL
sql(<<~"SQL");
	CREATE INDEX by_v ON in_index (v);
	CREATE TABLE twin AS TABLE in_file;
	CREATE TABLE earlier AS $rows;
	SQL

sub flip_in_last
{
	my ($image, $text) = @_;
	my $offset = rindex $$image, $text;

	die "no page has $text" if $offset < 0;
	return flip_bit($image, 0, $offset, 0);
}

my %damage = (
	in_file => sub { flip_in_last(@_, 'value 1500.') },
	in_log => sub { flip_in_last(@_, 'second') },
	in_index => sub { flip_in_last(@_, "value 1500.\0") },
	short => sub { cut_at(@_, rindex ${ $_[0] }, 'first') });
my %paths = map {
	$_ => $node->data_dir . '/' . sql("SELECT pg_relation_filepath('${_}_store')")
} @tables;

$node->stop;
for my $table (@tables)
{
	my $image = slurp_file($paths{$table});

	$damage{$table}->(\$image);
	open my $file, '>:raw', $paths{$table} or die "$paths{$table}: $!";
	print {$file} $image;
	close $file or die "$paths{$table}: $!";
}
$node->start;

sub salvages
{
	my ($table, $warning, $expected) = @_;
	my $script = $node->basedir . "/$table.sql";
	my @dump = ('pg_dump', '-v', '-t', $table, '-f');

	local $ENV{PGPORT} = $node->port;
	local $ENV{PGDATABASE} = 'postgres';
	$node->command_fails_like([ @dump, "$script.bad" ],
		qr/damaged|could not read block/,
		"$table: a plain dump fails");
	{
		local $ENV{PGOPTIONS} = '-c hbase.salvage=on -c zero_damaged_pages=on';
		$node->command_checks_all([ @dump, $script ],
			0, [qr/^$/], [$warning], "$table: salvage");
	}
	$node->command_fails_like([ @dump, "$script.bad" ],
		qr/damaged|could not read block/,
		"$table: others still see the damage");
	sql("DROP FOREIGN TABLE $table; \\i $script");
	return is(sql(digest_query($table)), sql(digest_query("($expected)")),
		"$table: the rest is restored");
}

my (undef, undef, $errors) = $node->psql('postgres', <<~'SQL', on_error_stop => 0);
	SET hbase.salvage = on;
	INSERT INTO in_log VALUES (0, 'lost');
	SELECT hbase.flush('in_log');
	VACUUM FULL in_log;
	SQL
is(scalar(() = $errors =~ /ERROR: .* while hbase.salvage is on/g),
	3, 'salvage changes nothing');

HBaseGuide->new('docs/damage.md', calls => 'in_file', 135 => 1000, 150 => 2000)->run_all($node);

salvages(
	'in_file',
	qr/skipping the rows of table "in_file" from \(1000\) up to \(2000\)/,
	'SELECT * FROM twin WHERE k < 1000 OR k >= 2000');
salvages(
	'in_log',
	qr/skipping \d+ bytes of the log/,
	'SELECT * FROM twin WHERE k NOT IN (6, 7) '
	  . 'UNION ALL SELECT * FROM earlier WHERE k IN (6, 7)');
salvages('short', qr/skipping \d+ bytes of the log/, 'TABLE earlier');

my $problems = "SELECT count(*) > 0, bool_and(tree > 0) FROM hbase.verify('in_index')";
is(sql($problems), 't|t', 'verify blames the index');
sql('DROP INDEX by_v; CREATE INDEX by_v ON in_index (v)');
is(sql($problems), 'f|', 'a new index is sound');

done_testing();
