# Concurrent SQL, cell writes, DDL and maintenance, with tiny limits, against
# heap twins that are written in the same transactions.  Each cycle ends in
# SIGKILL, and most suffer cancels, a full disk or full shared memory first.
#
# A lap of cycles starts with a leap of the transaction ID, a third of the way
# round, and a base backup.  In its last cycle a standby replays the whole lap.
#
# CYCLES and SEED vary the run.  The seed fixes the statements, not their timing.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use File::Path qw(rmtree);
use HBaseClient;
use HBaseTest qw(start_node sql digest_query);
use HBaseTorture;
use HBaseWorkload qw(below pick);
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);

my $cycles = $ENV{CYCLES} || 8;
my $seed = $ENV{SEED} // 1;
my $CYCLES_PER_LAP = 40;
my $TIMEOUT = $PostgreSQL::Test::Utils::timeout_default;
my $WRITERS = $HBaseTorture::WRITERS;
my @TABLES = @HBaseTorture::TABLES;

my $node = start_node(
	'primary',
	allows_streaming => 1,
	checksums => $seed % 2 == 0,
	extra => ['--wal-segsize=1'],
	conf => <<~'CONF');
		hbase.memstore_size = 1MB
		hbase.block_cache_size = 1MB
		hbase.naptime = 1s
		shared_buffers = 4MB
		max_connections = 20
		max_locks_per_transaction = 32
		autovacuum_naptime = 1s
		deadlock_timeout = 20ms
		lock_timeout = 1s
		max_standby_streaming_delay = 20ms
		wal_keep_size = 4GB
		wal_init_zero = off
		wal_log_hints = off
		wal_retrieve_retry_interval = 20ms
		log_statement = none
		log_line_prefix = '%m [%p] %e '
		CONF

# After a failure, it has the scripts and outputs of the last cycle.
my $dir = $node->basedir;
my %tally;
my %committed;

sub workload
{
	my ($table, $lane) = @_;

	return HBaseTorture->new($table, $lane, "$dir/lane$lane.copy");
}

# Clients

sub own_transaction
{
	my ($client, $lane) = @_;
	my $table = pick(@TABLES);
	my ($begin, @work) = workload($table, $lane)->transaction;
	my $ending = pop @work;

	# DDL may be waiting for the prepared transaction, which makes an unseen deadlock.
	my $meanwhile = 'SET LOCAL lock_timeout = 20 \; '
	  . pick("SELECT hbase.major_compact('$table')", 'SELECT pg_sleep(0.03)');

	return $client->transaction(
		$begin,
		sub { $client->own_work($table, $_, scalar($begin !~ /COMMITTED/)) for @work },
		$ending, below(5) == 0 ? $meanwhile : undef);
}

sub shared_transaction
{
	my ($client) = @_;
	my $table = pick(@TABLES);
	my $shared = workload($table, $WRITERS);
	my $race = pick('race_loads', 'race_updates', 'race_updates', '', '', '');
	my @work = $race ? $shared->$race : map { $shared->contend } 0 .. below(4);

	return $client->transaction(
		'BEGIN ISOLATION LEVEL ' . ($race || below(4) ? 'READ COMMITTED' : 'REPEATABLE READ'),
		sub { $client->shared_work($table, $_) for @work },
		pick('COMMIT', 'COMMIT', 'ROLLBACK'));
}

sub audit
{
	my ($client) = @_;
	my $table = pick(@TABLES);
	my $workload = workload($table, below($WRITERS));

	return $client->transaction(
		'BEGIN ISOLATION LEVEL REPEATABLE READ',
		sub {
			$client->step('SET LOCAL parallel_setup_cost = 0 \; SET LOCAL min_parallel_table_scan_size = 0')
			  if below(4) == 0;
			$client->own_work($table, $workload->query, 1) for 1 .. 3;
			$client->step("SELECT * FROM hbase.verify('$table')", empty => 1)
			  if below(3) == 0;
		});
}

sub administer
{
	my ($client) = @_;
	my $table = pick(@TABLES);
	my $workload = workload($table, below($WRITERS));
	my $choice = below(10);

	return audit($client) if $choice < 2;
	if ($choice < 8)
	{
		$client->step($_) for HBaseClient::both_sides($table, $workload->housekeeping);
		return;
	}
	return $client->transaction(
		'BEGIN',
		sub {
			$client->step("LOCK TABLE ${table}_store, ${table}_heap");
			$client->pair(HBaseClient::both_sides($table, $_)) for $workload->alter;
			$client->own_work($table, $workload->maintain) if below(3) == 0;
		},
		pick('COMMIT', 'COMMIT', 'ROLLBACK'));
}

# Faults

sub cancel_others
{
	my ($client) = @_;
	my $victim = q{FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid()};

	$client->raw("SELECT pg_cancel_backend(pid) $victim ORDER BY random() LIMIT 1;",
		"SELECT pg_terminate_backend(pid) $victim AND backend_type ~ 'hbase' AND random() < 0.1;",
		'SELECT pg_sleep(random() / 50);')
	  for 1 .. 200;
	return;
}

# The lock table takes all the shared memory that is left.
sub hog_memory
{
	my ($client) = @_;

	$client->raw('SELECT pg_sleep(random() / 20);',
		'SELECT count(pg_advisory_lock(n)) FROM generate_series(1, 50000) n;',
		'SELECT pg_sleep(random() / 200);', 'SELECT pg_advisory_unlock_all();')
	  for 1 .. 50;
	return;
}

sub postmaster_of
{
	my ($server) = @_;

	return slurp_file($server->data_dir . '/postmaster.pid') =~ s/\n.*//sr;
}

# From now on, new processes can write no file beyond the size of some store.
# That must leave room for a WAL segment.
sub fill_disk
{
	my $size = sql("SELECT pg_relation_size('" . pick(@TABLES) . "_store')");

	system_or_bail('prlimit', '--pid', postmaster_of($node),
		'--fsize=' . max(1 << 20, $size - pick(0, 0, below($size / 4))));
	return;
}

# A process's state and parent; nothing if it is gone.
sub process_status
{
	my ($pid) = @_;

	open my $file, '<', "/proc/$pid/stat" or return;
	my $line = <$file> // '';
	close $file;
	return $line =~ /.*\) (\S) (\d+)/s;
}

# No process of the server gets to clean up, or to see another one die.
sub kill_server
{
	my ($server) = @_;
	my $postmaster = postmaster_of($server);

	kill 'STOP', $postmaster;
	usleep(500) while (process_status($postmaster))[0] ne 'T';
	my @children =
	  grep { ((process_status($_))[1] // 0) == $postmaster } map { m{(\d+)} } glob '/proc/[0-9]*';
	kill $_, @children for qw(STOP KILL);
	$server->kill9;
	for my $pid ($postmaster, @children)
	{
		usleep(500) while ((process_status($pid))[0] // 'Z') ne 'Z';
	}

	# Until it is reaped, the postmaster would seem to hold these.
	unlink $server->data_dir . '/postmaster.pid',
	  $server->host . '/.s.PGSQL.' . $server->port . '.lock';
	return;
}

# The transaction ID leaps to just short of so many thirds of its range.
sub leap
{
	my ($thirds) = @_;
	my $next = int($thirds * 2**32 / 3) - 20 - below(200);
	my $xid = $next % 2**32;
	my $segment = sprintf '%s/pg_xact/%04X', $node->data_dir, $xid >> 20;

	sql('SET lock_timeout = 0', 'VACUUM');
	$node->stop;
	system_or_bail('pg_resetwal', '-e', $next >> 32, '-x', $xid, $node->data_dir);
	append_to_file($segment, "\0" x (256 * 1024));
	$node->start;
	return;
}

# Checks

my $COMPLAINT = qr/TRAP|PANIC|terminated by signal| WARNING: | XX\d\d\d (?:ERROR|FATAL): /;
my $HARMLESS = qr/no transaction in progress|skipping|stale two-phase state|too long to start/;

# The victim of a cancel may have ended meanwhile.
my $VANISHED = qr/PID \d+ is not a PostgreSQL/;

sub log_faults
{
	my ($server, $excused) = @_;

	return grep { /$COMPLAINT/ && !/$excused|$HARMLESS|$VANISHED/ }
	  split /\n/, slurp_file($server->logfile);
}

sub twin_faults
{
	my ($server) = @_;
	my @names = (@TABLES, 'journal');
	my @lines = split /\n/, $server->safe_psql(
		'postgres',
		join ";\n",
		'SET lock_timeout = 0',
		"SET statement_timeout = '${TIMEOUT}s'",
		'BEGIN ISOLATION LEVEL REPEATABLE READ',
		(map { HBaseClient::both_sides($_, digest_query('t')) } @names),
		map { "SELECT '$_', * FROM hbase.verify('$_')" } @names);
	my @faults;

	for my $name (@names)
	{
		my ($hbase, $heap) = splice @lines, 0, 2;

		push @faults, "$name has $hbase, and its twin $heap" if $hbase ne $heap;
	}
	return map { $server->name . ": $_" } @faults, @lines;
}

# Compare the journal with what clients were told, and end prepared transactions.
sub journal_faults
{
	my ($fates) = @_;
	my %found = split /[|\n]/, sql("SELECT id, 'committed' FROM journal "
		  . "UNION ALL SELECT gid::int, 'prepared' FROM pg_prepared_xacts");
	my @faults = map { "transaction $_ was committed, and is lost" }
	  grep { !$found{$_} } keys %committed;

	$fates->{$_} //= 'aborted' for grep { !$committed{$_} } keys %found;
	for my $id (sort keys %$fates)
	{
		my $fate = $found{$id} // 'aborted';

		push @faults, "transaction $id is $fate, not $fates->{$id}" if $fate !~ /$fates->{$id}/;
		$tally{$fate}++;
		$committed{$id} = 1 if $fate eq 'committed' || ($fate eq 'prepared' && $id % 2);
		sql(($id % 2 ? 'COMMIT' : 'ROLLBACK') . " PREPARED '$id'") if $fate eq 'prepared';
	}
	return @faults;
}

# Cycles

my @FAULTS = (
	{ name => 'nothing else', excused => qr/(?!)/ },
	{ name => 'cancels', client => \&cancel_others, excused => qr/57014|57P01/ },
	{
		name => 'a full disk',
		before => \&fill_disk,
		excused => qr/File too large|53100|could not write block|checkpoint request failed/
	},
	{
		name => 'full shared memory',
		client => \&hog_memory,

		# PostgreSQL warns on releasing a savepoint whose ID it could not lock.
		excused => qr/out of shared memory|don't own a lock of type ExclusiveLock/
	});

# Start the clients.  Return once a writer is done or, to show that none hangs,
# once all have ended; with the processes that may still be running.
sub run_clients
{
	my ($clients, $standby, $finish) = @_;
	my %running =
	  map { $clients->{$_}->start($_ eq 'reader' ? $standby : $node) => $_ } keys %$clients;

	local $SIG{ALRM} = sub { die "these hang: @{[ values %running ]}\n" };
	alarm $TIMEOUT;
	while (grep { /writer|admin/ } values %running)
	{
		last if delete($running{ wait() }) =~ /writer/ && !$finish;
	}
	alarm 0;
	return keys %running;
}

sub write_scripts
{
	my ($cycle, $fault, $standby) = @_;
	my @names = ((map { "writer$_" } 0 .. $WRITERS - 1), 'admin', 'fault', 'reader');
	my %clients =
	  map { $names[$_] => HBaseClient->new("$dir/$names[$_]", $cycle * 1000 + $_ * 100) }
	  0 .. $#names;

	for (0 .. 2 + below(10))
	{
		for my $lane (0 .. $WRITERS - 1)
		{
			my $writer = $clients{"writer$lane"};

			below(3) ? own_transaction($writer, $lane) : shared_transaction($writer);
		}
		administer($clients{admin});
		audit($clients{reader}) for 1 .. ($standby ? 5 : 0);
	}
	$fault->{client} ? $fault->{client}->($clients{fault}) : delete $clients{fault};
	delete $clients{reader} if !$standby;
	return \%clients;
}

sub run_cycle
{
	my ($cycle, $fault, $standby) = @_;
	my @servers = ($node, $standby // ());
	my (%fates, @faults);

	srand($seed * 1_000_003 + $cycle);
	my $clients = write_scripts($cycle, $fault, $standby);

	truncate $node->logfile, 0;
	$fault->{before}->() if $fault->{before};
	my @running = run_clients($clients, $standby, $cycle % 7 == 0);
	kill_server($_) for @servers;
	waitpid $_, 0 for @running;
	$_->start for @servers;

	push @faults, $_->judge($fault->{excused}, \%fates, \%tally) for values %$clients;
	push @faults, twin_faults($node), journal_faults(\%fates);
	if ($standby)
	{
		# The primary's workers go on, and the comparison must not be cancelled.
		$standby->append_conf('postgresql.conf', 'max_standby_streaming_delay = -1');
		$standby->reload;

		# It keeps the locks of a dead transaction until it hears of no older one.
		sql('CHECKPOINT');
		$node->wait_for_catchup($standby, 'replay', $node->lsn('flush'));
		push @faults, twin_faults($standby);
	}
	return @faults, map { log_faults($_, $fault->{excused}) } @servers;
}

sub start_standby
{
	my ($lap) = @_;
	my $standby = PostgreSQL::Test::Cluster->new("standby$lap");

	$standby->init_from_backup($node, 'lap', has_streaming => 1);
	$standby->append_conf('postgresql.conf', 'hot_standby_feedback = ' . $lap % 2);
	rmtree($node->backup_dir . '/lap');
	$standby->start;
	return $standby;
}

# Without the templates there is less to freeze and to back up.
srand $seed;
sql('UPDATE pg_database SET datistemplate = false',
	'DROP DATABASE template0', 'DROP DATABASE template1',
	'CREATE FOREIGN TABLE journal (id int PRIMARY KEY) SERVER hbase',
	'CREATE TABLE journal_heap (id int PRIMARY KEY)');
for my $table (@TABLES)
{
	sql(map { HBaseClient::both_sides($table, $_) } workload($table, 0)->create,
		map { 'INSERT INTO t SELECT ' . workload($table, $_)->row('n') . ' FROM generate_series(0, 400) n' }
		  0 .. $WRITERS);
}
leap($_) for 1, 2;

for my $cycle (1 .. $cycles)
{
	my $lap = int(($cycle - 1) / $CYCLES_PER_LAP);
	my $fault = $FAULTS[ ($cycle + $lap) % @FAULTS ];
	my $standby;

	if ($cycle % $CYCLES_PER_LAP == 1)
	{
		leap(3 + $lap);
		$node->backup('lap');
	}
	$standby = start_standby($lap) if $cycle % $CYCLES_PER_LAP == 0 || $cycle == $cycles;

	my @faults = run_cycle($cycle, $fault, $standby);
	if (!ok(!@faults, "seed $seed, cycle $cycle: SIGKILL after $fault->{name}"))
	{
		diag $_ for @faults;
		last;
	}
	next if !$standby;
	$standby->stop('immediate');
	rmtree($standby->basedir);
}

# Twins would also agree if every statement had failed.
note join ', ', map { "$_: $tally{$_}" } sort keys %tally;
cmp_ok($tally{$_}, '>', 0, "some were $_") for qw(compared committed aborted);

done_testing();
