#!/bin/bash
#
# "make ha-demo": two servers under Patroni, configured as docs/replication.md
# says. The primary is killed under write load, and no acknowledged row may be
# missing afterwards. Everything listens on 127.0.0.1.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"
shopt -s nullglob

patience=180 # seconds, for any one step
writers=()

need_packages patroni python3-etcd procps
make_sandbox
install_extension

# These must not lead Patroni or etcd to another cluster.
unset "${!PATRONI_@}" "${!ETCD_@}"

# Installing Debian's package would start a service, so it is only unpacked.
if ! command -v etcd >/dev/null; then
	(cd "$sandbox" && apt-get download -qq etcd-server && dpkg-deb --extract etcd-server_*.deb etcd)
	PATH=$PATH:$sandbox/etcd/usr/bin
fi

declare -A port api
read -r etcd_port peer_port 'port[one]' 'port[two]' 'api[one]' 'api[two]' password < <(python3 -c '
import secrets, socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(6)]
print(*(s.getsockname()[1] for s in sockets), secrets.token_hex())')
export PGUSER=postgres PGPASSWORD=$password PGCONNECT_TIMEOUT=5
declare -A server=(
	[one]="host=127.0.0.1 port=${port[one]}"
	[two]="host=127.0.0.1 port=${port[two]}"
	[primary]="host=127.0.0.1,127.0.0.1 port=${port[one]},${port[two]} target_session_attrs=read-write"
)

# sql SERVER PSQL-ARGUMENT...
sql() {
	psql --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 "${server[$1]}" "${@:2}"
}

# holds SERVER QUERY
holds() {
	[[ $(sql "$1" --command="$2") == t ]]
}

# await DESCRIPTION COMMAND...
await() {
	local deadline=$((SECONDS + patience))
	until "${@:2}" 2>/dev/null; do
		((SECONDS < deadline)) || die "$(tail -n 20 "$sandbox"/*.log)"$'\n'"Gave up waiting for $1."
		sleep 0.2
	done
}

# start_daemon NAME COMMAND...
start_daemon() {
	# shellcheck disable=SC2016
	as_server_user sh -c 'echo $$ >"$0.pid" && exec "$@"' "$@" >>"$sandbox/$1.log" 2>&1 </dev/null &
	disown
}

kill_daemon() {
	kill -KILL "$(<"$work/$1.pid")"
	rm "$work/$1.pid"
}

stop_all() {
	local file
	trap '' INT
	rm -f "$sandbox/writing"
	for file in "$work"/*.pid; do
		kill_daemon "$(basename "$file" .pid)" 2>/dev/null || true
	done
	clean_up
}
trap stop_all EXIT

# Patroni merges the files of a directory.
configure_member() {
	as_server_user mkdir "$1.conf"
	# shellcheck disable=SC2016
	sed -n '/^```yaml$/,/^```$/{/^```/!p}' docs/replication.md | as_server_user tee "$1.conf/guide.yml" >/dev/null
	as_server_user tee "$1.conf/member.yml" >/dev/null <<-END
		scope: demo
		name: $1
		etcd3: {host: "127.0.0.1:$etcd_port"}
		watchdog: {mode: "off"}
		restapi: {listen: "127.0.0.1:${api[$1]}", connect_address: "127.0.0.1:${api[$1]}",
		  authentication: {username: demo, password: "$password"}}
		postgresql:
		  listen: 127.0.0.1:${port[$1]}
		  connect_address: 127.0.0.1:${port[$1]}
		  data_dir: $work/$1
		  pgpass: $work/$1.pgpass
		  basebackup: {checkpoint: fast}
		  parameters: {unix_socket_directories: "$work"}
		  pg_hba: ["host all,replication all 127.0.0.1/32 scram-sha-256"]
		  authentication:
		    superuser: {username: postgres, password: "$password"}
		    replication: {username: replicator, password: "$password"}
	END
}

members() {
	as_server_user patronictl --config-file=one.conf list "$@"
}

is_synchronous() {
	members --format=tsv | grep -qP "\t$1\t.*\tSync Standby\t" &&
		holds primary "SELECT sync_state = 'sync' FROM pg_stat_replication WHERE application_name = '$1'"
}

# batches FIRST: psql names a batch once its commit has been acknowledged. Some
# are large enough to skip the log and become store files.
batches() {
	local batch size
	for ((batch = $1; ; batch++)); do
		[[ -e $sandbox/writing ]] || return 0
		size=$((batch % 500 == 250 ? 30000 : 10))
		echo "INSERT INTO events SELECT $batch, n, md5($batch || ' ' || n) FROM generate_series(1, $size) n;"
		printf '\\echo :PORT %d %d\n' "$batch" "$size"
	done
}

# write NUMBER: finds the primary anew whenever it loses its connection.
write() {
	local attempt
	for ((attempt = $1 * 10000; ; attempt++)); do
		[[ -e $sandbox/writing ]] || return 0
		batches $((attempt * 10000000)) | sql primary >>"$sandbox/acknowledged" 2>>"$sandbox/writers.log" ||
			sleep 0.2
	done
}

# has_acknowledged MEMBER BATCHES
has_acknowledged() {
	(($(grep -c "^${port[$1]} " "$sandbox/acknowledged") >= $2))
}

# As if its machine had lost power: no process gets to say goodbye.
kill_member() {
	local postmaster children
	postmaster=$(head -n 1 "$work/$1/postmaster.pid")
	kill_daemon "$1"
	kill -STOP "$postmaster"
	mapfile -t children < <(pgrep --parent "$postmaster")
	kill -KILL "$postmaster" "${children[@]}" 2>/dev/null || true
}

# check_rows MEMBER
check_rows() {
	local found acknowledged
	acknowledged=$(awk '{ rows += $3 } END { print rows }' "$sandbox/acknowledged")
	found=$(sql "$1" <<-END
		SELECT count(*) FROM events WHERE note = md5(batch || ' ' || n)
		AND batch IN ($(cut -d ' ' -f 2 "$sandbox/acknowledged" | paste -sd,))
	END
	)
	echo "Server $1 has $found of $acknowledged acknowledged rows."
	((found == acknowledged)) || die "Acknowledged rows were lost."
	holds "$1" "SELECT count(*) = 0 FROM hbase.verify('events')" || die "The table is damaged."
}

echo "Starting etcd, a primary and a synchronous standby"
start_daemon etcd etcd --data-dir=etcd --logger=zap \
	--{listen,advertise}-client-urls="http://127.0.0.1:$etcd_port" \
	--{listen,initial-advertise}-peer-urls="http://127.0.0.1:$peer_port" \
	--initial-cluster="default=http://127.0.0.1:$peer_port"
await etcd grep -q 'serving client traffic' "$sandbox/etcd.log"
configure_member one
configure_member two
start_daemon one patroni one.conf
await "the primary" holds primary 'SELECT true'
start_daemon two patroni two.conf
await "the standby" is_synchronous two
members

sql primary <<-'END'
	SET client_min_messages = warning;
	CREATE EXTENSION hbase_fdw;
	CREATE FOREIGN TABLE events (batch bigint, n int, note text) SERVER hbase
	OPTIONS (rowkey 'batch, n', memstore_flushsize '256kB');
END
touch "$sandbox"/{writing,acknowledged}
for number in 1 2 3; do
	write $number &
	writers+=($!)
done
await "writes" has_acknowledged one 2000

echo "Killing the primary and its Patroni while three clients write"
killed=${EPOCHREALTIME/./}
kill_member one
await "the failover" has_acknowledged two 1
outage=$(((${EPOCHREALTIME/./} - killed) / 100000))
echo "The standby acknowledged its first write after $((outage / 10)).$((outage % 10)) s."
await "more writes" has_acknowledged two 500
rm "$sandbox/writing"
wait "${writers[@]}"

echo "Restarting the old primary"
start_daemon one patroni one.conf
await "it to rejoin" is_synchronous one
await "it to catch up" holds one \
	"SELECT pg_last_wal_replay_lsn() >= '$(sql two --command='SELECT pg_current_wal_flush_lsn()')'"
members

check_rows two
check_rows one
echo "No acknowledged row was lost."
