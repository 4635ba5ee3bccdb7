# What each release has stored and dumped can still be read, and written to.
# "make format-sample" made the files of test/data/format.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Config;
use File::Basename qw(basename);
use File::Copy     qw(copy);
use HBaseTest      qw(start_node);
use PostgreSQL::Test::Utils;
use Test::More;

my $XIDS_PER_SEGMENT = 1_048_576;
my $EACH_TABLE = 'FROM (SELECT ftrelid::regclass t FROM pg_foreign_table) tables';

sub answers_agree
{
	my ($node, $sample, $test_name) = @_;

	is($node->safe_psql('postgres', slurp_file("$sample/queries.sql")) . "\n",
		slurp_file("$sample/answers"), "$test_name: answers");
	is($node->safe_psql('postgres', "SELECT t, v.* $EACH_TABLE, hbase.verify(t) v"),
		'', "$test_name: hbase.verify");
	return;
}

# Does what pg_upgrade does: puts the files under empty tables, takes over the
# commit log, and moves past the transaction IDs and WAL that they mention.
sub adopt_stores
{
	my ($node, $sample) = @_;
	my %target = ("$sample/pg_xact" => 'pg_xact/0001');

	$node->safe_psql('postgres', "SELECT 'TRUNCATE ' || t $EACH_TABLE \\gexec");
	$target{$_} = $node->safe_psql('postgres', "SELECT pg_relation_filepath('" . basename($_) . "')")
	  for glob "$sample/stores/*";
	$node->stop;
	copy($_, $node->data_dir . "/$target{$_}") or die "copying $_: $!" for keys %target;
	system_or_bail('pg_resetwal', '-x', 2 * $XIDS_PER_SEGMENT,
		'-l', '000000010000000100000000', $node->data_dir);
	$node->start;
	return;
}

sub test_sample
{
	my ($archive) = @_;
	my $version = basename($archive, '.tar.gz');
	my $sample = PostgreSQL::Test::Utils::tempdir;
	my $node = start_node(
		"format_$version",
		extra => [qw(--encoding=UTF8 --no-locale --data-checksums)],
		conf => "hbase.max_workers = 0\nautovacuum = off\ntimezone = 'UTC'");

	system_or_bail('tar', '-xzf', $archive, '-C', $sample);
	$node->safe_psql('postgres', slurp_file("$sample/dump.sql"));
	answers_agree($node, $sample, "the dump of $version");

  SKIP:
	{
		skip 'the pages are little-endian', 1 if $Config{byteorder} !~ /^1234/;

		adopt_stores($node, $sample);
		answers_agree($node, $sample, "the pages of $version");
		is( $node->safe_psql(
				'postgres', <<~'SQL'),
				SELECT sum(memstore_bytes) > 0 FROM hbase.regions('calls');
				SELECT bool_or(frozen), bool_and(frozen), bool_or(is_mob), count(DISTINCT tree)
				FROM hbase.store_files('calls');
				SQL
			"t\nt|f|t|3",
			'they have a log, frozen and other runs, blobs and subtrees');

		$node->safe_psql('postgres', <<~"SQL");
			INSERT INTO calls (phone, started, seconds, tags) VALUES ('new', now(), 2, '{"q3": "x"}');
			DELETE FROM calls WHERE phone = 'new';
			SELECT hbase.major_compact(t) $EACH_TABLE;
			VACUUM FREEZE;
			SQL
		answers_agree($node, $sample, "the pages of $version, written to and compacted");
	}
	$node->stop;
	return;
}

test_sample($_) for glob 'test/data/format/*.tar.gz';

done_testing();
