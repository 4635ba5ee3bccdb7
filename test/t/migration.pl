# The examples of docs/migration.md, with the real JDBC driver and psycopg.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use HBaseFiles qw(write_hfiles put);
use HBaseGuide;
use HBaseTest qw(start_node sql);
use PostgreSQL::Test::Utils;
use Test::More;

my $JDBC = '/usr/share/java/postgresql.jar';
my $PYTHON = '/usr/bin/python3';

# The JDBC driver speaks only TCP.
my $node = start_node('main', conf => "listen_addresses = '127.0.0.1'");
my $dir = PostgreSQL::Test::Utils::tempdir;
my $guide = HBaseGuide->new('docs/migration.md', '/srv/import' => $dir);

write_hfiles(
	"$dir/users/r1/info/1" => [ put('ann', 'name', 1, 'Ann'), put('ann', 'city', 1, 'Oslo') ],
	"$dir/users/r2/info/2" => [ put('bob', 'visits', 1, pack 'q>', 7) ]);
is($guide->run('HFiles', $node), qq(3\nann|Ann||{"city": "Oslo"}\nbob||7|), 'HFiles');

append_to_file("$dir/users.tsv", qq(bob\t"B\\ob\t8\ncy\t\t1\n));
$guide->run('ImportTsv', $node);
is(sql("SELECT name, visits FROM users WHERE rowkey > 'b'"), qq("B\\ob|8\n|1), 'ImportTsv');

sql('CREATE SCHEMA shop; CREATE TABLE shop.orders AS SELECT 1 AS customer, 1 AS id, 2.5 AS total');
$guide->run('Sqoop', $node);
sql('INSERT INTO shop.orders VALUES (0, 2, 4)');
$guide->run('Sqoop', $node);
is(sql('TABLE orders'), "0|2|4\n1|1|2.5", 'Sqoop');

append_to_file("$dir/metrics.csv",
	"'HOST','TAKEN','CPU'\n'a','2026-01-01 10:00:00.0','0.5'\n'a','2026-01-01 10:01:00.0','null'\n");
$guide->run('Phoenix', $node);
is(sql('SELECT count(*), sum(cpu) FROM metrics'), '2|0.5', 'Phoenix');

$guide->run('Cutting over', $node) for 1 .. 3;
is($guide->run('Cutting over', $node), 'ann|Bergen', 'live writes win over loaded cells');
$guide->run('Tuning properties', $node);

my $java = $guide->take('Spark and other JDBC writers');
SKIP:
{
	skip 'needs a JDK and the JDBC driver', 1 unless -e $JDBC && grep { -x "$_/javac" } split /:/, $ENV{PATH};

	my $url = 'jdbc:postgresql://127.0.0.1:' . $node->port . '/postgres';

	# Whether batches are rewritten or not, and as a plan becomes generic.
	append_to_file("$dir/Client.java", <<~"JAVA");
		import java.io.StringReader;
		import java.sql.*;
		import org.postgresql.PGConnection;

		class Client {
			static void guide(Connection connection) throws Exception { $java }

			public static void main(String[] arguments) throws Exception {
				for (var rewrite : new String[] {"false", "true"})
					try (var connection = DriverManager.getConnection("$url?reWriteBatchedInserts=" + rewrite)) {
						guide(connection);
						var add = connection.prepareStatement("INSERT INTO orders VALUES (9, ?, 1)");
						for (int id : new int[] {1, 2, 3, 1}) {
							add.setInt(1, id);
							add.addBatch();
						}
						try {
							add.executeBatch();
						} catch (BatchUpdateException e) {
							System.out.println(e.getSQLState());
						}
					}
			}
		}
		JAVA
	is(join('', run_command([ qw(java -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp), $JDBC, "$dir/Client.java" ])),
		"500500\n23505\n500500\n23505", 'JDBC: batches, COPY and a cursor');
}

my $python = $guide->take('Python');
SKIP:
{
	skip 'needs psycopg', 1 unless run_log([ $PYTHON, '-c', 'import psycopg' ]);

	append_to_file("$dir/client.py", <<~"PYTHON");
		import sys
		import psycopg

		connection = psycopg.connect(sys.argv[1])
		$python
		with connection.cursor().copy("COPY users (rowkey, visits) FROM STDIN (FORMAT binary)") as copy:
		    copy.set_types(["text", "int8"])
		    copy.write_row(("py0", 7))
		with connection.cursor(name="held", scrollable=True, withhold=True, binary=True) as held:
		    held.execute("SELECT visits FROM users WHERE rowkey >= %s ORDER BY rowkey", ["py"])
		    held.fetchmany(500)
		    connection.commit()
		    held.scroll(0, "absolute")
		    print(held.fetchmany(3))
		PYTHON
	is(join('', run_command([ $PYTHON, "$dir/client.py", $node->connstr('postgres') ])),
		"500500\n[(7,), (1,), (10,)]", 'psycopg: batches, COPY and cursors');
}

$guide->all_used;
done_testing();
