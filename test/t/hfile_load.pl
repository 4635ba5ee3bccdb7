# What hbase.load_hfiles makes of cells: versions and deletes as in HBase, typed
# keys and values, and all that the other ways of writing enforce.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseFiles qw(write_hfiles put marker ttl_tag);
use HBaseTest  qw(start_node sql open_session crash);
use List::Util qw(any);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', extra => [qw(--encoding=UTF8 --no-locale)],
	allows_streaming => 'logical',
	conf => "max_files_per_process = 100\nclient_min_messages = warning\ntimezone = UTC");
my $dir = PostgreSQL::Test::Utils::tempdir;

sub error_of
{
	my ($sql) = @_;

	return ($node->psql('postgres', $sql))[2];
}

# Writes files into a new directory, and returns the statement that loads it.
my $loads = 0;

sub load
{
	my ($table, %files) = @_;
	my $path = "$dir/" . $loads++;

	write_hfiles(map { ("$path/$_" => $files{$_}) } keys %files);
	return "SELECT hbase.load_hfiles('$table', '$path');";
}

sub cells
{
	my ($table, $arguments) = @_;

	return <<~"SQL";
		SELECT concat_ws(' ', hbase.show(rowkey), col, (extract(epoch FROM ts) * 1000)::bigint, hbase.show(value))
		FROM hbase.scan('$table', versions => 9 @{[ $arguments // '' ]});
		SQL
}

# A family with two typed columns and a wide one, and another that is only wide.
sub create
{
	my ($table, $options) = @_;

	return <<~"SQL";
		CREATE FOREIGN TABLE $table (rowkey text, a text, b text, rest jsonb OPTIONS (qualifier '*'),
			g jsonb OPTIONS (family 'g', qualifier '*')) SERVER hbase OPTIONS (versions '2' @{[ $options // '' ]});
		SQL
}

sub covers
{
	my ($marker, $put) = @_;
	my (undef, $qualifier, $ts, undef, $type) = @$marker;

	return $type > 4 && ($type == 10 || $type == 14 || $qualifier eq $put->[1])
	  && ($type >= 12 ? $put->[2] <= $ts : $put->[2] == $ts);
}

# What HBase's scan gives of one family of one row, whose writes are in order.
sub scan_family
{
	my ($family, $new_behavior, @writes) = @_;
	my %puts;

	for my $write (@writes)
	{
		my (undef, $qualifier, $ts, undef, $type) = @$write;

		if ($type == 4 && ($new_behavior || !any { covers($_, $write) } @writes))
		{
			my $versions = $puts{$qualifier} //= {};

			$versions->{$ts} = $write;
			delete $versions->{ (sort keys %$versions)[0] } if keys %$versions > 2;
		}
		for my $versions (values %puts)
		{
			delete @$versions{ grep { covers($write, $versions->{$_}) } keys %$versions };
		}
	}
	return map { "$_->[0] $family:$_->[1] $_->[2] $_->[3]" }
	  map { @$_{ reverse sort keys %$_ } } @puts{ sort keys %puts };
}

# Random writes, spread over the files of three regions at random.
srand 1;
my (%files, @expected, $sequence);
for my $row (100 .. 399)
{
	for my $family (qw(cf g))
	{
		my @writes;

		for (1 .. rand 14)
		{
			my ($qualifier, $ts) = (('', qw(a a b c))[ rand 5 ], 1 + int rand 6);
			my $type = (qw(version version column family family_version))[ rand 20 ];

			$qualifier = '' if ($type // '') =~ /family/;
			$sequence++;
			push @writes, $type ? marker($type, $row, $qualifier, $ts, $sequence)
			  : put($row, $qualifier, $ts, "v$sequence", $sequence);
			push @{ $files{ int($row / 100) . "/$family/" . int rand 4 } }, $writes[-1];
		}
		push @{ $expected[$_] }, scan_family($family, $_, @writes) for 0, 1;
	}
}
my $load = load('m', %files);
my $seed_rows = "INSERT INTO m (rowkey) SELECT n FROM generate_series(100, 399) n WHERE n % 3 > 0;";
for my $case (
	[ "HBase's default rule", 0, '' ],
	[ 'into a table with that rule', 0, ", new_version_behavior 'false'" ],
	[ 'new_version_behavior', 1, '' ])
{
	my ($name, $new_behavior, $options) = @$case;
	my $statement = $new_behavior ? $load =~ s/\);/, new_version_behavior => true);/r : $load;

	for my $before ('', $seed_rows)
	{
		is( sql(create('m', $options) . $before . $statement . cells('m')
				  . "SELECT * FROM hbase.verify('m'); DROP FOREIGN TABLE m"),
			join("\n", $sequence, @{ $expected[$new_behavior] }),
			$name . ($before ? ', onto rows' : ''));
	}
}
like(error_of(create('m', ", new_version_behavior 'false'") . $load =~ s/\);/, NULL, true);/r),
	qr/family "cf" has new_version_behavior 'false'/, 'the new rule needs a table that has it');

is( sql(create('ties')
		  . load('ties',
			'cf/1' => { cells => [ put('a', 'a', 1, 'new') ], info => { MAX_SEQ_ID_KEY => pack 'q>', 9 } },
			'cf/2' => {
				cells => [ put('a', 'a', 1, 'old'), put('b', 'a', 1, 'old', 7), put('c', 'a', 1, 'new', 8) ],
				info => { MAX_SEQ_ID_KEY => pack 'q>', 8 }
			},
			'cf/0_SeqId_7_' => [ put('c', 'a', 1, 'old') ],
			'cf/0_SeqId_10_' => [ put('b', 'a', 1, 'new') ])
		  . 'SELECT a FROM ties'),
	"6\nnew\nnew\nnew", 'of cells with one timestamp, the last written counts');

is( sql(create('kept', ", keep_deleted_cells 'true'")
		  . load('kept', 'cf/1' => [ marker('family', 'r', '', 5), put('r', 'a', 3, 'x'), put('r', 'c', 3, 'y') ])
		  . 'TABLE kept;' . cells('kept', ", max_ts => to_timestamp(0.004)")),
	"3\nr cf:a 3 x\nr cf:c 3 y", 'deleted cells are kept if the table says so');

my $now = time * 1000;
my $expiring = load('ttls',
	'cf/1' => {
		tags => \1,
		cells => [
			put('r', 'a', 9, 'expired', 0, ttl_tag(1)), put('r', 'a', 8, 'expired', 0, ttl_tag(1)),
			put('r', 'a', 7, 'older'), put('r', 'b', $now, 'alive', 0, ttl_tag(86_400_000)),
			put('r', 'c', 9_223_372_036_854_775_807, 'undated')
		]
	});
is( sql(create('ttls') . $expiring . <<~'SQL'), "5\nolder|alive\nt", 'TTL tags, and cells without a time');
	SELECT a, b FROM ttls;
	SELECT now() - ts BETWEEN '0' AND '1 hour' FROM hbase.get('ttls', 'r', '{cf:c}');
	SQL
like(error_of("TRUNCATE ttls; CREATE INDEX ON ttls (a); $expiring"),
	qr/both an index and cells with a ttl/, 'a cell keeps its TTL');

is( sql(create('added') . <<~'SQL'
		CREATE INDEX added_a ON added (a);
		SELECT count(hbase.put('added', k, 'cf:' || q, 'mine', to_timestamp(0.005)))
		FROM unnest('{r,s}'::bytea[]) k, unnest('{a,c}'::text[]) q;
		SQL
		  . load('added', 'cf/1' => [ put('q', 'a', 1, 'q'), put('r', 'a', 4, 'older'), put('r', 'c', 6, 'newer'),
				marker('family', 's', '', 5), put('s', 'b', 6, 's') ])
		  . cells('added') . "SELECT * FROM hbase.verify('added')"),
	"4\n5\nq cf:a 1 q\nr cf:a 5 mine\nr cf:a 4 older\nr cf:c 6 newer\nr cf:c 5 mine\ns cf:b 6 s",
	'cells are added to rows that exist, and to indexes');

# Types
sql(<<~'SQL');
	CREATE FOREIGN TABLE typed (name text, id int, at timestamptz, n bigint, x float8, price numeric,
		day date, s int OPTIONS (encoding 'string')) SERVER hbase OPTIONS (rowkey 'salt(4), name, id desc, at');
	CREATE FOREIGN TABLE padded (rowkey char(2), v text) SERVER hbase;
	SQL
my $key = pack 'Z* l> q>', "\xC3\xA9", -2, 86_400_000;
is( sql(load('typed', 'cf/1' => [ put($key, 'n', 2, pack 'q>', -5), put($key, 'n', 1, 'overwritten'),
				put($key, 'x', 1, pack 'd>', 1.5), put($key, 'price', 1, pack 'l> s>', 2, 1999),
				put($key, 'day', 1, '2026-01-02'), put($key, 's', 1, '12'),
				put($key, 'gone', 1, ''), marker('column', $key, 'gone', 1) ])
		  . 'TABLE typed; TRUNCATE typed'),
	"8\n\xC3\xA9|-2|1970-01-02 00:00:00+00|-5|1.5|19.99|2026-01-02|12",
	"keys and values are HBase's bytes");
like(error_of(load('typed', 'cf/1' => [ put("a$key", 'n', 1, 'x' x 8), put($key, 'n', 1, 'abc') ])),
	qr{3 bytes as a value of type bigint.*cell "cf:n" of row "\\xC3\\xA9\\x00.*" in HFile ".*/cf/1"}s,
	'a value that does not fit');
like(error_of(load('typed', 'cf/1' => [ put($key, 'z', 1, '') ])),
	qr/has no column for cell "cf:z"/, 'a cell without a column');
like(error_of(load('typed', 'cf/1' => [ put('abc', 's', 1, '1') ])),
	qr/does not divide into the key columns.*at row "abc"/s, 'a key that does not fit');
like(error_of(load('added', 'cf/1' => [ put("\xFF", 'a', 1, '') ])),
	qr/invalid byte sequence/, 'a key that is not text');
like(error_of(load('padded', 'cf/1' => [ put('a', 'v', 1, ''), put('a ', 'v', 1, '') ])),
	qr/two rows of the HFiles are one row/, 'keys that become one');
is(sql('SELECT count(*) FROM typed'), 0, 'a load that fails leaves nothing');

# Constraints, triggers and privileges
sql(<<~'SQL');
	CREATE DOMAIN short AS text CHECK (length(VALUE) < 5);
	CREATE TABLE parent (rowkey text, a text NOT NULL, b short) PARTITION BY RANGE (rowkey);
	CREATE FOREIGN TABLE strict PARTITION OF parent FOR VALUES FROM ('a') TO ('n')
		SERVER hbase OPTIONS (versions '2');
	ALTER FOREIGN TABLE strict ADD CHECK (a <> 'bad') NOT VALID;
	INSERT INTO strict VALUES ('e', 'x');

	CREATE FOREIGN TABLE observed (rowkey text, a text, size int GENERATED ALWAYS AS (length(a)) STORED)
		SERVER hbase;
	CREATE TABLE audit (what text);
	CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		INSERT INTO audit VALUES (TG_OP || ' ' || NEW.rowkey);
		RETURN CASE WHEN NEW.a <> 'veto' THEN NEW END;
	END $$;
	INSERT INTO observed VALUES ('b');
	CREATE TRIGGER audit BEFORE INSERT OR UPDATE ON observed FOR EACH ROW EXECUTE FUNCTION audit();
	SQL
for (
	[ 'not-null', put('b', 'b', 1, '') ],
	[ 'not-null', put('b', 'b', 1, ''), put('b', 'a', 1, ''), marker('version', 'b', 'a', 1) ],
	[ 'check', put('b', 'a', 2, 'bad'), put('b', 'a', 1, 'good') ],
	[ 'check', put('e', 'a', 2 * $now, 'bad') ],
	[ 'domain short', put('b', 'a', 1, ''), put('b', 'b', 1, 'too long') ],
	[ 'partition', put('z', 'a', 1, '') ])
{
	my ($kind, @cells) = @$_;

	like(error_of(load('strict', 'cf/1' => \@cells)), qr/$kind.* constraint/, "a $kind constraint");
}
is( sql(load('strict', 'cf/1' => [ put('b', 'a', 2, 'good'), put('b', 'a', 1, 'bad'), put('e', 'b', 1, 'y') ])
		  . 'TABLE parent'),
	"3\nb|good|\ne|x|y", 'only the current row is checked');
is( sql(load('observed', 'cf/1' => [ put('a', 'a', 1, 'one'), put('b', 'a', 1, 'three'), put('c', 'a', 1, 'veto') ])
		  . 'TABLE observed; TABLE audit'),
	"3\na|one|3\nb|three|5\nINSERT a\nUPDATE b\nINSERT c", 'triggers and generated columns');
like(error_of(load('observed', 'cf/1' => [ put('a', 'size', 1, 'four') ])),
	qr/cannot write to column "size"/, 'a cell of a generated column');

$load = load('guarded', 'cf/1' => [ put('r', 'a', 1, 'x') ]);
sql(create('guarded') . 'CREATE ROLE loader');
for (
	[ 'GRANT ALL ON guarded TO loader', 'denied to load HFiles' ],
	[ 'GRANT pg_read_server_files TO loader; REVOKE ALL ON guarded FROM loader', 'denied for foreign table' ],
	[ 'GRANT INSERT ON guarded TO loader', '^$' ],
	[ 'SELECT', 'denied for foreign table' ],
	[ 'GRANT UPDATE ON guarded TO loader', '^$' ],
	[ 'SET default_transaction_read_only = on', 'read-only transaction' ])
{
	my ($change, $outcome) = @$_;

	like(error_of("$change; SET ROLE loader; $load"), qr/$outcome/, "after $change");
}

# More files than descriptors, and rows that are larger than hbase.write_buffer.
$load = load('large',
	(map { my $n = $_; ("r/g/$n" => [ map { put($_, $n, 1, $n) } 1 .. 20 ]) } 1 .. 150),
	'r/cf/1' => [ marker('family', 5, '', 1), map { put(5, "q$_", 1 + $_ % 2, $_) } 1 .. 12_000 ]);
my $sums = <<~'SQL';
	SELECT count(*), sum(value::int) FROM large, jsonb_each_text(coalesce(rest, '{}') || g);
	SELECT * FROM hbase.verify('large');
	SQL
is(sql(create('large') . "BEGIN; $load ROLLBACK; $sums"), "15001\n0|", 'a load is rolled back');
sql($load);
crash($node);
is(sql($sums), '9000|' . (20 * 150 * 151 / 2 + 6000**2), 'many files and a large row, after a crash');

# Both paths reach a subscriber, with versions and timestamps.
my $subscriber = start_node('subscriber', extra => [qw(--encoding=UTF8 --no-locale)]);
sql(create('sent') . "CREATE PUBLICATION sent FOR TABLE sent; $seed_rows" =~ s/INTO m/INTO sent/r);
$subscriber->safe_psql('postgres',
	create('sent') . "CREATE SUBSCRIPTION sent CONNECTION '@{[ $node->connstr ]} dbname=postgres' PUBLICATION sent");
$subscriber->wait_for_subscription_sync($node, 'sent');
sql(load('sent', %files));
$node->wait_for_catchup('sent');
is($subscriber->safe_psql('postgres', cells('sent')), join("\n", @{ $expected[0] }), 'logical replication');
$subscriber->stop;

# A constraint that waits for a lock stops a load midway.
for my $case ([ 'true', "INSERT INTO busy VALUES ('a')" ], [ 'false', "SELECT hbase.delete('busy', 'a')" ])
{
	my ($behavior, $write) = @$case;
	my $holder = open_session($node, <<~"SQL");
		DROP FOREIGN TABLE IF EXISTS busy;
		CREATE FOREIGN TABLE busy (rowkey text, a text CHECK (a <> 'wait' OR pg_advisory_lock_shared(1) IS NOT NULL))
			SERVER hbase OPTIONS (new_version_behavior '$behavior');
		SELECT pg_advisory_lock(1);
		SQL
	my $loader = open_session($node, 'SELECT');

	$load = load('busy', 'cf/1' => [ put('a', 'a', 1, 'x'), put('b', 'a', 1, 'wait') ]);
	$loader->query_until(qr/started/, "\\echo started\n$load\n");
	ok( $node->poll_query_until('postgres', <<~'SQL'), 'progress is shown');
		SELECT command = 'load' AND phase = 'reading' AND bytes_read <= bytes_total AND wait_event = 'advisory'
		FROM hbase.stat_progress JOIN pg_stat_activity USING (pid) WHERE relid = 'busy'::regclass
		SQL
	$holder->query_safe("$write; SELECT pg_advisory_unlock(1)");
	is(($loader->query('\echo :LAST_ERROR_SQLSTATE'))[0], '40001', "a concurrent write is not hidden: $write");
	$_->quit for $holder, $loader;
	is(sql("$load SELECT string_agg(a, ',') FROM busy"),
		$behavior eq 'true' ? "2\nx,wait" : "2\nwait", 'and the next load meets it');
}

done_testing();
