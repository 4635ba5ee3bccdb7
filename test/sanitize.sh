#!/bin/bash
#
# "make sanitize": "make test" with the extension built for AddressSanitizer
# and UBSan. A finding ends its process; UBSan reports it in the server log.
# CHECKSUMS=off turns its checksums off, for test/t/damage.pl.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"
shopt -s nullglob

need_packages libasan8 libubsan1
reports=$(mktemp -d -t hbase_fdw.XXXXXX)
trap 'rm -rf "$reports"' EXIT
chmod 1733 "$reports"

# The server does not free its memory before it exits.
export ASAN_OPTIONS="detect_leaks=0:detect_stack_use_after_return=0:quarantine_size_mb=32"
ASAN_OPTIONS+=":malloc_context_size=8:handle_abort=1:log_path=$reports/report"
export UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1
export COPT="-O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all \
-include test/sanitize.h ${COPT-}"

# This starts the runtime before all other libraries. Started by a malloc in
# p11-kit's constructor instead, it leaves a lock of the C library held.
gcc -shared -fPIC -fsanitize=address -Wl,-z,initfirst -o "$reports/first.so" -x c - <<<'int first;'
chmod a+rx "$reports/first.so"

status=0
SERVER_PRELOAD=$(gcc -print-file-name=libasan.so):$reports/first.so test/test.sh || status=$?
for report in "$reports"/report.*; do
	head -n 60 "$report"
	status=1
done
exit $status
