#!/bin/bash
#
# "make bench": the workloads of test/bench/workloads.py whose names match a
# word of WORKLOADS, on ROWS call records.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

rows=${ROWS:-10000000}
read -ra patterns <<<"${WORKLOADS-}"

need_packages python3
make_sandbox
install_extension
generate_calls "$rows"

# No checkpoint falls inside the run. Otherwise the workload that happened to
# follow one would pay for the full-page images of all the others.
start_cluster "shared_buffers = 2GB" "maintenance_work_mem = 512MB" "jit = off" \
	"max_wal_size = 32GB" "checkpoint_timeout = 1d" "synchronous_commit = off"

python3 -B test/bench/bench.py "$sandbox/calls.tsv" "$rows" "${patterns[@]}" ||
	die "The benchmark failed. The server's log ends:"$'\n'"$(tail -n 20 "$work/server.log")"
