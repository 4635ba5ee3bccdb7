# The shell's manual, and what the shell leaves in a dump.
use strict;
use warnings;

use HBaseGuide;
use HBaseTest qw(start_node);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');
my $script = $node->basedir . '/setup.hbase';
my $guide = HBaseGuide->new('docs/shell.md', 'setup.hbase' => $script);
my $title = 'The HBase shell and filter strings';

append_to_file($script,
	"\xEF\xBB\xBFcreate_namespace 'ns', {'team' => 'a'}\r\ncreate 'ns:off', 'f'\r\n"
	  . "put 'ns:off', 'r', 'f:q', 'v', 5\r\ndisable 'ns:off'\r\n");

$guide->run($title, $node);
is($guide->run($title, $node), 'Created table ns:off', 'a file from Windows');
is($guide->run('Tables', $node), 'ann|Oslo', 'the table in SQL');
is($guide->run('Filter strings', $node), 'info:city|Rome', 'a filter');
$guide->all_used;

my $dump = $node->basedir . '/dump';
$node->safe_psql('postgres', 'CREATE DATABASE restored');
$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'a disabled table is dumped');
$node->command_ok([ 'pg_restore', '-e', '-j', '2', '-d', 'restored', $dump ], 'and restored');
is( $node->safe_psql(
		'restored', q{SELECT hbase.shell($$
			is_disabled 'ns:off'; enable 'ns:off'; get 'ns:off', 'r'; describe_namespace 'ns'$$)}),
	join("\n",
		'true', 'COLUMN  CELL', ' f:q timestamp=5, value=v', '1 row(s)',
		'DESCRIPTION', q{{NAME => 'ns', team => 'a'}}, '1 row(s)'),
	'with its state, its cells and its namespace');

done_testing();
