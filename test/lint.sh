#!/bin/bash
#
# "make lint": runs every checker, and fails if any of them objects.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"
shopt -s globstar nullglob

objections=()

check() {
	echo "== $1"
	"$@" || objections+=("$1")
}

# clang_tidy FILE...: a process per core. Unit tests are frontend code. The
# analyzer gives up on a function after so many steps, which bounds the time.
clang_tidy() {
	local include file
	include=$("$PG_CONFIG" --includedir-server)
	for file; do
		[[ $file == test/* ]] && echo "$file -- -DFRONTEND" || echo "$file --"
	done | xargs -L1 -P"$(nproc)" clang-tidy-14 --quiet \
		--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=30000} \
		--extra-arg={-Isrc,-isystem"$include",-D_GNU_SOURCE,-DUSE_ASSERT_CHECKING,-fno-caret-diagnostics}
}

need_packages clang-format-14 clang-tidy-14 shellcheck libperl-critic-perl mypy

check clang-format-14 --dry-run --Werror {src,test}/**/*.[ch]
check shellcheck --external-sources .ci/run test/**/*.sh
check perlcritic --quiet --verbose 1 test/**/*.p[lm]
check mypy --strict --no-error-summary --cache-dir=build/mypy test/**/*.py
if command -v ruff >/dev/null; then
	check ruff check --quiet test
	check ruff format --quiet --diff test
else
	echo "== ruff skipped: it is not on the PATH, and Debian 12 has no package of it"
fi
check clang_tidy {src,test}/**/*.c

((${#objections[@]} == 0)) || die "Lint failed: ${objections[*]}"
