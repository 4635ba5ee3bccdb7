#!/bin/bash
#
# "make demo": call records in a throwaway cluster, beside a heap table.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

need_packages python3
make_sandbox
install_extension
generate_calls "${ROWS:-1000000}"
start_cluster "shared_buffers = 512MB" "max_wal_size = 4GB" "jit = off"

psql --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --pset=pager=off --pset=footer=off \
	--set=data="$sandbox/calls.tsv" --file=test/demo.sql

if [[ -t 0 && -t 1 ]]; then
	echo 'The tables are calls and calls_heap. Leave with \q, which removes the cluster.'
	trap : INT # Ctrl-C is now psql's, to cancel a query.
	psql
fi
