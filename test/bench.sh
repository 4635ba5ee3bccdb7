#!/bin/bash
#
# "make bench": starts a server for test/bench/bench.py, which runs the suites
# of test/bench/suites and says what variables choose among them.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

need_packages python3
make_sandbox
install_extension

# No checkpoint comes unasked. Otherwise the workload that happened to
# follow one would pay for the full-page images of all the others.
start_cluster "shared_buffers = 2GB" "maintenance_work_mem = 512MB" "jit = off" \
	"max_wal_size = 32GB" "checkpoint_timeout = 1d" "synchronous_commit = off"

# For server.shell().
export sandbox work
export -f as_server_user die generate_calls

python3 -B test/bench/bench.py
