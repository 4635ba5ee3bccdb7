# The table "rich" and its heap twin.  It has every kind of storage: families,
# blob files, a wide column and an index.  Rounds of work keep it changing.
package HBaseRich;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use HBaseTest qw(digest_query on_twins);
use Test::More;

our @EXPORT_OK = qw(create_rich rich_round rich_queries compare_rich rich_agrees);

sub create_rich
{
	return <<~'SQL';
		CREATE FOREIGN TABLE rich (
			k int, v int,
			note text OPTIONS (family 'extra'),
			photo text OPTIONS (family 'media'),
			tags jsonb OPTIONS (family 'tag', qualifier '*')
		) SERVER hbase OPTIONS (rowkey 'k', "media.is_mob" 'true', "media.mob_threshold" '100');
		CREATE INDEX rich_by_v ON rich (v) INCLUDE (note);
		CREATE TABLE rich_heap (k int PRIMARY KEY, v int, note text, photo text, tags jsonb);
		CREATE SEQUENCE IF NOT EXISTS rounds;
		SQL
}

sub insert
{
	my ($from, $to) = @_;

	return <<~"SQL";
		INSERT INTO @ SELECT n, n * 7 % 1000, md5((n % 900)::text),
			CASE WHEN n % 20 = 0 THEN repeat(md5(n::text), 20) END,
			CASE WHEN n % 5 = 0 THEN jsonb_build_object('a', n::text, 'q' || n % 7, 'x') END
		FROM generate_series(:base + $from, :base + $to) n
		SQL
}

sub transaction
{
	my ($ending, @statements) = @_;

	return "BEGIN;\n" . on_twins('rich', @statements) . "$ending;\n";
}

# A script for psql or pgbench.  It loads new keys and deletes old ones, so that
# space is reused, and leaves some writes in the log.
sub rich_round
{
	return join '',
	  "SELECT nextval('rounds') * 10000 AS base \\gset\n",
	  transaction('COMMIT', insert(1, 4000)),
	  transaction('ROLLBACK', insert(4001, 4100), 'DELETE FROM @ WHERE k % 9 = 0'),
	  transaction('COMMIT', 'DELETE FROM @ WHERE k < :base - 7000 OR v = 14'),
	  "SELECT hbase.flush('rich'), hbase.split('rich', hbase.rowkey('rich', :base + 2000));\n",
	  "SELECT hbase.major_compact('rich');\n",
	  "SELECT hbase.merge_regions('rich', hbase.rowkey('rich', 0));\n",
	  "VACUUM rich;\n",
	  transaction(
		'COMMIT', insert(4001, 4100),
		q{UPDATE @ SET v = v + 1, photo = photo || 'more', tags = tags - 'a' || '{"b": "y"}' }
		  . 'WHERE k % 60 = 0');
}

# One for each way of reading; "@" stands for the table.
sub rich_queries
{
	return (
		'SELECT * FROM @',
		'SELECT max(v), min(k), count(*) FROM @',
		'SELECT v, count(*), max(k) FROM @ GROUP BY v',
		'SELECT k, photo FROM @ ORDER BY k DESC LIMIT 200',
		'SELECT k, note FROM @ WHERE v BETWEEN 100 AND 120',
		'SELECT photo, tags FROM @ WHERE v = 140',
		q{SELECT k, tags ->> 'a' FROM @ WHERE tags ? 'q3'},
		'SELECT (SELECT photo FROM @ WHERE k = h.k) FROM rich_heap h WHERE h.v = 280');
}

# A statement per query, which gives "same" if both twins answer alike under one
# snapshot.
sub compare_rich
{
	my $sql = '';

	for my $query (rich_queries())
	{
		my ($ours, $heap) =
		  map { digest_query('(' . $query =~ s/@/$_/r . ')') } qw(rich rich_heap);

		$sql .= "SELECT CASE WHEN a IS NOT DISTINCT FROM b THEN 'same' ELSE \$\$$query\$\$ END "
		  . "FROM ($ours) a, ($heap) b;\n";
	}
	return $sql;
}

# Test that the twins have rows and answer alike, and that hbase.verify finds
# nothing.
sub rich_agrees
{
	my ($node, $test_name) = @_;
	my $got = $node->safe_psql('postgres',
		compare_rich() . "SELECT * FROM hbase.verify('rich'); SELECT count(photo) > 0 FROM rich");

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return is($got, join('', map { "same\n" } rich_queries()) . 't', $test_name);
}

1;
