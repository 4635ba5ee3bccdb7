#!/bin/bash
#
# "make fuzz": runs each libFuzzer target of test/fuzz whose name matches the
# regular expression FUZZERS, for DURATION seconds.
#
# build/fuzz/NAME keeps the corpus for the next run, and any input that failed.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

duration=${DURATION:-30}
ran=0
failures=()

# fuzz NAME
fuzz() {
	local home=build/fuzz/$1

	mkdir -p "$home/corpus"
	if "build/fuzz/fuzz_$1" -max_total_time="$duration" -timeout=10 -malloc_limit_mb=1024 \
		-artifact_prefix="$home/" "$home/corpus" "test/fuzz/seeds/$1" 2>"$home/log"; then
		printf '%-20s ok: %s\n' "$1" "$(tail -n 1 "$home/log")"
	else
		grep -av '^#[0-9]' "$home/log" | tail -n 60
		failures+=("$1")
	fi
}

[[ $duration =~ ^[1-9][0-9]*$ ]] || die "DURATION must be a whole number of seconds."
need_packages clang-14 libclang-rt-14-dev

for file in test/fuzz/fuzz_*.c; do
	name=$(basename "$file" .c)
	[[ ${name#fuzz_} =~ ${FUZZERS:-.} ]] || continue
	build "build/fuzz/$name"
	fuzz "${name#fuzz_}"
	ran=$((ran + 1))
done

((ran > 0)) || die "No fuzzer ran; FUZZERS is \"${FUZZERS-}\"."
((${#failures[@]} == 0)) || die "Fuzzing failed: ${failures[*]}"
