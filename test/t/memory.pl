# A backend that writes far more than hbase.write_buffer stays near that limit.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseTest qw(start_node sql open_session);
use Test::More;

plan skip_all => 'peak memory is read from /proc'
  unless -r '/proc/self/status';
plan skip_all => 'the sanitizers use memory of their own' if $ENV{ASAN_OPTIONS};

my $ROWS = 400_000;    # of over 200 bytes each
my $PARTITIONS = 200;
my $BUFFER_MB = 4;
my $ALLOWANCE_MB = 20;

my $node =
  start_node('main', conf => "hbase.write_buffer = '${BUFFER_MB}MB'");

# The peak of resident memory in MB, less what is shared or mapped from files.
sub private_peak
{
	my ($session) = @_;
	my %kb =
	  $session->query_safe("SELECT pg_read_file('/proc/self/status')") =~
	  /^(\w+):\s+(\d+) kB/gm;

	return ($kb{VmHWM} - $kb{RssShmem} - $kb{RssFile}) / 1024;
}

sub stays_bounded
{
	my ($name, $sql) = @_;
	my $session = open_session($node, 'SELECT 1');
	my $before = private_peak($session);

	$session->query_safe($sql);
	my $growth = int(private_peak($session) - $before);

	$session->quit;
	return cmp_ok(
		$growth, '<',
		$BUFFER_MB + $ALLOWANCE_MB,
		"$name: grew by $growth MB");
}

# The keys come in no order.  In a select list, the series is not materialized.
my $rows = "SELECT n * 7919 % $ROWS, repeat(md5(n::text), 7) "
  . "FROM (SELECT generate_series(1::bigint, $ROWS) n) s";
my $file = $node->basedir . '/rows.copy';
my $count = 'SELECT count(*), count(DISTINCT k) FROM';

sql("CREATE FOREIGN TABLE t (k bigint, v text) SERVER hbase OPTIONS (rowkey 'k')"
);
stays_bounded('INSERT ... SELECT', "INSERT INTO t $rows");
is(sql("$count t"), "$ROWS|$ROWS", 'every row arrived');

stays_bounded('UPDATE', "UPDATE t SET v = v || '!'");
is(sql("$count t WHERE v LIKE '%!'"), "$ROWS|$ROWS", 'every row changed');

stays_bounded('a scan', "COPY (SELECT * FROM t) TO '$file'");
stays_bounded('major compaction',
	"SELECT hbase.flush('t'), hbase.major_compact('t')");

stays_bounded('DELETE', 'DELETE FROM t WHERE k >= 0');
is(sql("$count t"), '0|0', 'every row went');

sql('TRUNCATE t');
stays_bounded('COPY', "COPY t FROM '$file'");
is(sql("$count t"), "$ROWS|$ROWS", 'every row was copied');

sql(<<~'SQL');
	CREATE FOREIGN TABLE mob (k int, v text) SERVER hbase
		OPTIONS (rowkey 'k', is_mob 'true');
	SQL
stays_bounded('INSERT of large values',
	"INSERT INTO mob SELECT n, repeat(md5(n::text), 4000) FROM generate_series(1, 500) n"
);
is(sql('SELECT count(*) FROM mob WHERE v = repeat(md5(k::text), 4000)'),
	500, 'every value arrived');

sql(join ";\n",
	'CREATE TABLE p (k bigint, v text) PARTITION BY HASH (k)',
	map {
			"CREATE FOREIGN TABLE p$_ PARTITION OF p "
		  . "FOR VALUES WITH (MODULUS $PARTITIONS, REMAINDER $_) "
		  . "SERVER hbase OPTIONS (rowkey 'k')"
	} 0 .. $PARTITIONS - 1);
stays_bounded("INSERT over $PARTITIONS partitions", "INSERT INTO p $rows");
is(sql("$count p"), "$ROWS|$ROWS", 'every row was routed');

# Each region gets two files, which are merged a few regions at a time.
sql(<<~'SQL');
	CREATE FOREIGN TABLE r (k smallint, v int) SERVER hbase
		OPTIONS (rowkey 'k', numregions '1024', auto_maintenance 'false');
	INSERT INTO r SELECT generate_series(-32768, 32767, 64);
	SELECT hbase.flush('r');
	UPDATE r SET v = 1;
	SELECT hbase.flush('r');
	SQL
stays_bounded('compaction of 1024 regions', "SELECT hbase.major_compact('r')");

done_testing();
