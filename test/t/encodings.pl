# A cell has the same bytes, and is the same text, in a database of any encoding.
use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node);
use Test::More;

my $node = start_node('main', allows_streaming => 'logical', extra => [qw(--encoding=UTF8 --no-locale)]);

# Not before the server has started, or its workers would have it too.
local $ENV{PGCLIENTENCODING} = 'UTF8';

sub on
{
	my ($database, $sql) = @_;

	return $node->safe_psql($database, "SET client_min_messages = warning; $sql");
}

sub create_database
{
	my ($name, $encoding) = @_;

	on('postgres', "CREATE DATABASE $name ENCODING '$encoding' TEMPLATE template0");
	return on($name, <<~'SQL');
		CREATE EXTENSION hbase_fdw;
		CREATE FOREIGN TABLE t (rowkey text, "año" text, w jsonb OPTIONS (qualifier '*')) SERVER hbase;
		SQL
}

# The bytes are text in LATIN1 alone, in both, in UTF8 alone, and in neither.
my $writes = <<~'SQL';
	INSERT INTO t VALUES ('KEY', 'ñ', '{"clé": "é"}');
	SELECT hbase.put('t', 'KEY bytes', 'cf:' || hbase.show(b), b)
	FROM unnest('{\\xe9,\\xc3a9,\\xe282ac,\\x01ff00}'::bytea[]) b;
	SQL
my $cells = q{SELECT rowkey, ts, value FROM hbase.scan('t')};
my $text = q{SELECT "año", w, w ->> 'clé' FROM t WHERE rowkey IN ('copied', 'sent')};

for my $pair ([qw(UTF8 LATIN1)], [qw(LATIN1 UTF8)])
{
	my ($from, $to) = map { lc } @$pair;
	my $dump = $node->basedir . "/$from.dump";

	create_database("from_$from", $from);
	create_database($_, $to) for "to_$to", "restored_$to";
	on("from_$from", ($writes =~ s/KEY/copied/grx) . 'CREATE PUBLICATION p FOR TABLE t');
	on("from_$from", "SELECT pg_create_logical_replication_slot('$to', 'pgoutput')");
	on("to_$to", <<~"SQL");
		CREATE SUBSCRIPTION $to CONNECTION '@{[ $node->connstr("from_$from") =~ tr/'//dr ]}'
			PUBLICATION p WITH (create_slot = false);
		SQL
	$node->wait_for_subscription_sync($node, $to, "to_$to");
	on("from_$from", $writes =~ s/KEY/sent/grx);
	$node->wait_for_catchup($to);
	$node->command_ok([ 'pg_dump', '-Fc', '--data-only', '-E', $from, '-f', $dump, "from_$from" ], "dump of $from");
	$node->command_ok([ 'pg_restore', '-d', "restored_$to", $dump ], "restored into $to");

	for my $copy ("to_$to", "restored_$to")
	{
		is(on($copy, $cells), on("from_$from", $cells), "$copy has the bytes");
		is(on($copy, $text), join("\n", ('ñ|{"clé": "é"}|é') x 2), "$copy has the text");
		is( on($copy, q{SELECT value FROM hbase.get('t', 'sent bytes', '{cf:\\\\xE9,cf:é,cf:\\\\xE2\\\\x82\\\\xAC}')}),
			"\\xc3a9\n\\xe282ac\n\\xe9", "$copy has the names");
	}
}

is( on('to_latin1', q{SELECT string_agg(value, ' ' ORDER BY value) FROM t, jsonb_each_text(w) WHERE rowkey = 'sent bytes'}),
	'\x01\xFF\x00 \xE2\x82\xAC \xE9 é',
	'what the encoding lacks is shown as bytes');

my $usage = <<~'SQL';
	TRUNCATE t;
	SELECT FROM hbase.shell($$
		put 't', 'é', 'cf:año', 'ñ'
		put 't', 'é', 'cf:clé', 'é'
		put 't', 'é', "cf:\x00", "\x00"
		append 't', 'é', 'cf:clé', 'è'
		put 't', 'é', "cf:\xE9", "\xE9"$$);
	SELECT rowkey, "año", w ->> 'clé', w ->> '\xE9', w ->> '\x00' FROM t;
	SELECT string_agg(col, ' ') FROM unnest(ARRAY[
			$$ColumnPrefixFilter('clé')$$, $$ValueFilter(=, 'binary:ñ')$$, $$ValueFilter(=, 'binary:\xE9')$$,
			$$QualifierFilter(=, 'regexstring:^a.o$')$$, $$PrefixFilter('é') AND ValueFilter(=, 'substring:è')$$,
			$$SingleColumnValueFilter('cf', 'año', =, 'binary:ñ', true, true)$$]) WITH ORDINALITY f,
		hbase.scan('t', filter => f) GROUP BY ordinality ORDER BY ordinality;
	SELECT count(*) FROM hbase.shell($$
		get 't', 'é', 'cf:clé'
		scan 't', FILTER => "ValueFilter(=, 'binary:\xE9')"
		scan 't', FILTER => "ValueFilter(=, 'binary:ñ')"$$) line WHERE line LIKE '%value=%';
	ALTER TABLE t ADD "clé" text;
	SELECT "clé" FROM t;
	SQL
is(on("to_$_", $usage), <<~'OUT' =~ s/\n\z//rx, "the shell, filters and a new column in $_") for qw(utf8 latin1);
	é|ñ|éè|\xE9|\x00
	cf:clé
	cf:año
	cf:\xE9
	cf:año
	cf:clé
	cf:\x00 cf:año cf:clé cf:\xE9
	3
	éè
	OUT

is( on('from_latin1', <<~'SQL'), 't', 'a long text is converted piece by piece');
	INSERT INTO t VALUES ('long', NULL, jsonb_build_object('q', repeat('é', 9999)));
	SELECT w ->> 'q' = repeat('é', 9999) FROM t WHERE rowkey = 'long';
	SQL

create_database('jis', 'EUC_JIS_2004');
is(on('jis', <<~'SQL'), 9, 'and no piece ends within a combined character');
	CREATE VIEW texts AS SELECT n::text, repeat('x', n) || repeat('か゚˩˥', 999) AS q
		FROM generate_series(1, 9) n;
	INSERT INTO t SELECT n, NULL, jsonb_build_object('q', q) FROM texts;
	SELECT count(*) FROM t JOIN texts ON rowkey = n AND w ->> 'q' = q;
	SQL

done_testing();
