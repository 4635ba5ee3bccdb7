# hbase.load_hfiles reads each way of writing an HFile, finds files where HBase
# leaves them, and refuses the rest by name.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use File::Basename qw(dirname);
use File::Path     qw(make_path);
use HBaseFiles     qw(write_hfiles put marker ttl_tag);
use HBaseTest      qw(start_node open_session);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', extra => [qw(--encoding=UTF8 --no-locale)]);
my $dir = PostgreSQL::Test::Utils::tempdir;
my $session = open_session($node, <<~'SQL');
	SET client_min_messages = warning;
	CREATE FOREIGN TABLE t (rowkey bytea, f jsonb OPTIONS (family 'f', qualifier '*'),
		g jsonb OPTIONS (family '_g', qualifier '*')) SERVER hbase OPTIONS (versions '9');
	CREATE FUNCTION cells() RETURNS text RETURN (
		SELECT string_agg(concat_ws(' ', hbase.show(rowkey), col,
			(extract(epoch FROM ts) * 1000)::bigint, hbase.show(value)), ',')
		FROM hbase.scan('t', versions => 9));
	CREATE FUNCTION try(path text, family text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
		DECLARE
			detail text;
		BEGIN
			TRUNCATE t;
			RETURN concat_ws(': ', hbase.load_hfiles('t', path, family), cells());
		EXCEPTION WHEN OTHERS THEN
			GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
			RETURN concat_ws(' ', SQLSTATE, SQLERRM, detail);
		END $$;
	SQL

sub try
{
	my ($path, $family) = @_;

	return $session->query_safe("SELECT try('$dir/$path', " . ($family ? "'$family')" : 'NULL)'));
}

sub write_file
{
	my ($path, $bytes) = @_;

	make_path(dirname("$dir/$path"));
	unlink "$dir/$path";
	append_to_file("$dir/$path", $bytes);
	return;
}

sub write_files
{
	my (%files) = @_;

	return write_hfiles(map { ("$dir/$_" => $files{$_}) } keys %files);
}

# Cells that resemble their neighbours in each way that an encoding exploits.
# Those of qualifier "x" are deleted or have expired, if the reader gets it right.
srand 1;
my (@cells, @tagged, @expected);
for my $row (sort map { substr 'row' . $_ x (1 + $_ % 3), $_ % 4 } 1 .. 60)
{
	for my $qualifier ('', 'q', 'qualifier', 'r' x 200)
	{
		my $ts = 1_700_000_000_000 + int rand 2**(rand 34);

		for (1 .. rand 4)
		{
			my $value = ('', 'same', 'same', 'sane', 'v' x 300)[ rand 5 ];

			push @cells, put($row, $qualifier, $ts, $value, int 2**(rand 40));
			push @expected, "$row f:$qualifier $ts $value";
			$ts = rand() < 0.2 ? int $ts / 2 : $ts - 1 - int rand 300;
		}
	}
	push @cells, marker('column', $row, 'x', 7), put($row, 'x', 7, 'deleted');
	push @tagged, map { put($row, 'x', 10 + $_, 'expired', 0, "\x40" . int rand 200, ttl_tag(1)) } 1 .. 5;
}

my %formats = (
	(map { ("codec $_" => { codec => $_, chunk_size => 700 }) } qw(GZ SNAPPY LZ4 ZSTD BARE_ZSTD)),
	(map { ("version 2.$_" => { major => 2, minor => $_, encoding => 'DIFF' }) } 0 .. 3),
	(map { ("checksum $_" => { checksum => $_, checksum_stride => 100 }) } qw(NULL CRC32C)));
for my $encoding (qw(NONE PREFIX DIFF FAST_DIFF ROW_INDEX_V1))
{
	$formats{$encoding} = { encoding => $encoding };
	$formats{"$encoding, bare"} = { encoding => $encoding, sequences => \0, block_size => 1 };
	$formats{"$encoding, tags"} = { encoding => $encoding, tags => \1 };
	$formats{"$encoding, compressed tags"} =
	  { encoding => $encoding, tags => \1, compress_tags => \1, block_size => 1 << 20 };
}
write_files(
	map {
		$_ => {
			family => 'f', block_size => 2000, %{ $formats{$_} },
			cells => [ @cells, $formats{$_}{tags} ? @tagged : () ]
		}
	} keys %formats);
for (sort keys %formats)
{
	is(try($_), @cells + ($formats{$_}{tags} ? @tagged : 0) . ': ' . join(',', @expected), $_);
}

# Directories
my $one = [ put('a', 'q', 1, 'one') ];
my $two = [ put('b', 'q', 2, 'two') ];
write_files(
	'bulk/f/1' => $one, 'bulk/_g/2' => $two, 'bulk/f/3' => [],
	'bulk/_temporary/f/4' => $two,
	'space/table/r1/f/1' => $one, 'space/table/r2/f/2' => $two, 'space/table/r1/.tmp/f/3' => $two,
	'other/h/1' => { family => 'f', cells => $one },
	'loose/1' => $one,
	'compacted/f/1' => $two,
	'compacted/f/2' => { cells => $one, info => { COMPACTION_EVENT_KEY => "PBUF\n\x011" } });
write_file($_, 'x')
  for qw(bulk/_SUCCESS bulk/f/.1.crc space/table/.tabledesc/.tableinfo.1 space/table/r1/.regioninfo
  space/table/r1/recovered.edits/4.seqid nothing/_SUCCESS);
is(try('bulk/'), '2: a f:q 1 one,b _g:q 2 two', "a bulk load's directory");
is(try('space/table'), '2: a f:q 1 one,b f:q 2 two', "a table's");
is(try('bulk/_g'), '1: b _g:q 2 two', "a family's");
is(try('bulk/_g/2'), '1: b _g:q 2 two', "a file has its folder's family");
is(try('other/h/1'), '1: a f:q 1 one', "or else its cells'");
is(try('space/table', '_g'), '2: a _g:q 1 one,b _g:q 2 two', 'or the one that is given');
is(try('bulk/f/3'), '0', 'a file without cells');
is(try('compacted'), '1: a f:q 1 one', 'a file that a compaction has replaced');
like(try('loose/1'), qr/^22023 .* does not say which family/, 'no family');
like(try('other'), qr/^42704 .* has no family "h"/, 'an unknown family');
like(try('bulk', 'f'), qr/^22023 .* families "_g" and "f" into one/, 'two families as one');
like(try('space'), qr/^22023 .* nested too deeply/, "a namespace's directory");
like(try('nothing'), qr/^58P01 .* has no HFiles/, 'no files');
like(try('missing'), qr/^58P01 could not access/, 'no such path');
like($session->query_safe("SELECT try('hdfs://name/hbase')"), qr/^0A000 .* URL/, 'a URL');

# What cannot be read faithfully
my %refused = (
	'0A000 .* encrypted' => { encrypted => \1 },
	'0A000 .* compressed with LZO' => { codec => 'LZO' },
	'0A000 .* PREFIX_TREE' => { encoding => 'PREFIX_TREE' },
	'0A000 .* version 4.0' => { major => 4, minor => 0 },
	'0A000 .* MOB' => { tags => \1, cells => [ @$one, put('b', '', 1, '', 0, "\5") ] },
	'0A000 .* visibility' => { tags => \1, cells => [ put('b', '', 1, '', 0, "\2x") ] },
	'0A000 .* access control' => { tags => \1, cells => [ put('b', '', 1, '', 0, "\1x") ] },
	'22008 .* -1 milliseconds' => [ put('a', '', -1, '') ],
	'22008 .* 1700000000000000 milliseconds' => [ put('a', '', 1_700_000_000_000_000, '') ],
	'54000 .* row and qualifier' => [ put('a', 'q' x 140_000, 1, '') ],
	'XX001 .* malformed cell' => [ [ 'a', '', 1, '', 5 ] ],
	'XX001 .* out of order Rows' => { sort => \0, cells => [ @$two, @$one ] },
	'XX001 .* out of order .* qualifiers' => { sort => \0, cells => [ @$one, put('a', 'p', 1, '') ] },
	'XX001 .* out of order .* timestamps' => { sort => \0, cells => [ @$one, put('a', 'q', 2, '') ] });
my @reasons = sort keys %refused;
write_files(
	map {
		my $file = $refused{ $reasons[$_] };
		("refused/f/$_" => ref $file eq 'HASH' ? { cells => $one, %$file } : $file)
	} keys @reasons);
like(try("refused/f/$_"), qr/^$reasons[$_]/, $reasons[$_]) for keys @reasons;

my %strays = (
	'f/0a1b.9c8d' => '0A000 .* reference',
	'f/table=9c8d-0a1b' => '0A000 .* link',
	'f/notes.txt' => '22P04 .* not an HFile',
	'recovered.edits/007' => '0A000 .* write-ahead log');
for (sort keys %strays)
{
	write_file("space/table/r1/$_", 'PBUF');
	like(try('space/table'), qr/^$strays{$_}/, $_);
	unlink "$dir/space/table/r1/$_";
}

# Whichever byte is changed, the load fails or gives the same cells.
write_files('small' => { family => 'f', major => 2, codec => 'LZ4', block_size => 1, cells => [ @$one, @$two ] });
my $bytes = slurp_file("$dir/small");
for (0 .. length($bytes) - 1)
{
	write_file("changed/$_", $bytes ^ ("\0" x $_ . chr(1 << $_ % 8)));
	write_file("cut/$_", substr $bytes, 0, $_);
}
my $outcomes = <<~"SQL";
	SELECT string_agg(DISTINCT substring(try('$dir/@/' || n) FROM '^2: .*|^.{5}') COLLATE "C", ' / ')
	FROM generate_series(0, @{[ length($bytes) - 1 ]}) n
	SQL
is($session->query_safe($outcomes =~ s{/@/}{/changed/}r),
	'0A000 / 22P04 / 2: a f:q 1 one,b f:q 2 two / XX001', 'a changed bit');
is($session->query_safe($outcomes =~ s{/@/}{/cut/}r), '22P04', 'a file that is cut short');

$session->quit;
done_testing();
