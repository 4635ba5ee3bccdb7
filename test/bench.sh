#!/bin/bash
#
# "make bench": the workloads of test/bench/workloads.py whose names match a
# word of WORKLOADS, on ROWS call records. The word "sustained" stands for
# test/bench/sustained.py, which writes to each table for DURATION seconds, or
# to the heap table for HEAP_DURATION.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

rows=${ROWS:-10000000}
declare -A durations=([hbase]=${DURATION:-600} [heap]=${HEAP_DURATION:-${DURATION:-600}})
read -ra words <<<"${WORKLOADS-}"
patterns=()
for word in "${words[@]}"; do
	[[ $word == sustained ]] || patterns+=("$word")
done

# measure SCRIPT ARGUMENT...
measure() {
	python3 -B "test/bench/$1" "${@:2}" ||
		die "The benchmark failed. The server's log ends:"$'\n'"$(tail -n 20 "$work/server.log")"
}

[[ ${durations[*]} =~ ^[1-9][0-9]*\ [1-9][0-9]*$ ]] || die "A duration must be a whole number of seconds."

need_packages python3
make_sandbox
install_extension
generate_calls "$rows"

# No checkpoint comes unasked. Otherwise the workload that happened to
# follow one would pay for the full-page images of all the others.
start_cluster "shared_buffers = 2GB" "maintenance_work_mem = 512MB" "jit = off" \
	"max_wal_size = 32GB" "checkpoint_timeout = 1d" "synchronous_commit = off"

if ((${#words[@]} == 0 || ${#patterns[@]} > 0)); then
	measure bench.py "$sandbox/calls.tsv" "$rows" "${patterns[@]}"
fi

if ((${#words[@]} == 0 || ${#patterns[@]} < ${#words[@]})); then
	for side in heap hbase; do
		duration=${durations[$side]}
		echo "$side: sustained writes for $duration s" >&2
		measure sustained.py load $side "$sandbox/calls.tsv" "$rows"
		as_server_user pg_ctl restart --silent --timeout=600 -D data -l server.log
		measure sustained.py run $side "$sandbox/calls.tsv" "$rows" "$duration" >"$sandbox/$side.json"
	done
	measure sustained.py report "$sandbox"/{heap,hbase}.json
fi
