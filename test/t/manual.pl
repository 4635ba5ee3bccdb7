# The manual's examples run and print what it shows, its reference is complete,
# and its links lead somewhere.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use File::Basename qw(basename dirname);
use HBaseGuide;
use HBaseTest qw(start_node);
use List::Util qw(uniq);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $root = "$FindBin::RealBin/../..";
my @pages = map { 'docs/' . basename($_) } glob "$root/docs/*.md";
my $reference = slurp_file("$root/docs/reference.md");

# Without workers and autovacuum, files and plans are the same in every run.
my $node = start_node(
	'main',
	extra => [qw(--encoding=UTF8 --no-locale)],
	conf => <<~'CONF');
		hbase.write_buffer = '64MB'
		hbase.max_workers = 0
		autovacuum = off
		timezone = 'UTC'
		CONF

sub column { my ($sql) = @_; return split /\n/, $node->safe_psql('postgres', $sql); }

sub none_of
{
	my ($name, @faults) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(join(', ', @faults), '', $name);
}

# Examples.  Some pages are named by a test, and those without SQL have at most
# the commands of the build.
my %tested = map { $_ => 1 }
  map { slurp_file($_) =~ /HBaseGuide->new[(]\s*'([^']+)'/gx } glob "$root/test/t/*.pl";

$node->safe_psql('postgres', 'CREATE DATABASE tutorial');
HBaseGuide->new('docs/tutorial.md')->run_all($node, 'tutorial');
$node->safe_psql('postgres', 'CREATE ROLE app');
for my $page (grep { !$tested{$_} && slurp_file("$root/$_") =~ /```sql/x } @pages)
{
	$node->safe_psql('postgres', 'DROP DATABASE IF EXISTS page; CREATE DATABASE page TEMPLATE tutorial');
	HBaseGuide->new($page)->run_all($node, 'page');
}

# The reference.  The hint for a wrong option lists the right ones.
sub valid_options
{
	my ($definition) = @_;
	my $errors = ($node->psql('postgres', "CREATE FOREIGN TABLE t $definition"))[2];
	my ($list) = $errors =~ /Valid[ ]options[ ]here[ ]are:[ ](.+)[.]/x or die $errors;

	return split /,[ ]/x, $list;
}

# The names in the first column of the tables under a heading and its subheadings.
sub listed
{
	my ($heading) = @_;
	my ($level, $section) = $reference =~ /^(\#+)[ ]\Q$heading\E\n(.*)/msx or return;

	$section =~ s/^\#{1,${\length $level}}[ ].*//msx;
	return map { /`([^`]+)`/gx } $section =~ /^[|]([^|]+)[|]/gmx;
}

sub lists
{
	my ($heading, @names) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is(
		join(' ', uniq sort grep { /^[a-z_.]+$/x } listed($heading)),
		join(' ', sort @names),
		"the reference's \"$heading\"");
}

lists('Table options', valid_options("(k int) SERVER hbase OPTIONS (xxxxxxxxxx '')"));
lists('Columns', valid_options("(k int OPTIONS (xxxxxxxxxx '')) SERVER hbase"));
lists('Settings', column("SELECT name FROM pg_settings WHERE name LIKE 'hbase.%'"));
lists($_, column("SELECT attname FROM pg_attribute WHERE attrelid = '$_'::regclass"))
  for column("SELECT 'hbase.' || viewname FROM pg_views WHERE schemaname = 'hbase'");
lists("hbase.$_", column("SELECT unnest(proargnames[2:]) FROM pg_proc WHERE oid = 'hbase.$_'::regproc"))
  for qw(regions store_files);

is( join(' ', sort map { s/[ ]\[,/,/xr =~ tr/].//dr } $reference =~ /`(\w+[(](?!col|n\b)[^`]*[)])`/gx),
	join(' ', sort(column(<<~'SQL'))),
		SELECT DISTINCT format('%s(%s)', proname, array_to_string(proargnames[:pronargs], ', '))
		FROM pg_proc WHERE pronamespace = 'hbase'::regnamespace
		SQL
	"the reference's functions and their arguments");

none_of('every object has a comment', column(<<~'SQL'));
	SELECT pg_describe_object(classid, objid, 0)
	FROM pg_depend JOIN pg_extension e ON (e.tableoid, e.oid) = (refclassid, refobjid)
	WHERE extname = 'hbase_fdw' AND deptype = 'e'
	  AND (classid, objid) NOT IN (SELECT classoid, objoid FROM pg_description)
	  AND objid NOT IN (SELECT typarray FROM pg_type UNION SELECT reltype FROM pg_class WHERE relkind = 'v')
	SQL

# Giving an attribute its stated default changes nothing.
my ($attributes) = $reference =~ /^\#+[ ]Family[ ]attributes(.*?)^\#/msx;
my @defaults;

while ($attributes =~ /^[|][ ](`[^|]+)[|][ ]`?([^|`]+)`?[ ][|]/gmx)
{
	my ($names, $default) = ($1, $2);

	push @defaults, map { "$_ '$default'" } $names =~ /(\w+)/gx;
}
my @described = column(<<~"SQL");
	CREATE FOREIGN TABLE plain (rowkey text, v int) SERVER hbase;
	CREATE FOREIGN TABLE stated (rowkey text, v int) SERVER hbase OPTIONS (${\join ', ', @defaults});
	SELECT hbase.describe('plain') UNION ALL SELECT hbase.describe('stated');
	SQL
is($described[1], $described[0], 'the defaults of the family attributes');

# Links.  GitHub makes an anchor of each heading.
sub prose { my ($path) = @_; return slurp_file($path) =~ s/^[ ]*```.*?^[ ]*```//gmsrx; }

sub resolves
{
	my ($page, $link) = @_;
	my ($file, $anchor) = split /\#/x, $link;
	my $path = $file eq '' ? "$root/$page" : dirname("$root/$page") . "/$file";

	return -e $path
	  && (!defined $anchor
		|| grep { $anchor eq lc($_) =~ s/[^\w -]//gr =~ tr/ /-/r } prose($path) =~ /^\#+[ ](.+)/gmx);
}

my %links = map { $_ => [ prose("$root/$_") =~ /\][(](?!https?:)([^)]+)[)]/gx ] } @pages,
  qw(README.md CHANGELOG.md src/README.md);
my %in_readme = map { $_ => 1 } @{ $links{'README.md'} };

for my $page (sort keys %links)
{
	none_of("the links of $page", grep { !resolves($page, $_) } @{ $links{$page} });
}
none_of('the README lists every page', grep { !$in_readme{$_} } @pages);

done_testing();
