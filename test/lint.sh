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

# folders_call_downward FOLDER...: none includes a header of one before it.
folders_call_downward() {
	local above=hbase_fdw folder status=0
	for folder; do
		! grep -nE "^#include \"($above)/" src/"$folder"/*.[ch] || status=1
		above+="|$folder"
	done
	return "$status"
}

versions_only_in_compat() {
	! grep -n --exclude=compat.h PG_VERSION_NUM src/**/*.[ch]
}

need_packages clang-format-14 clang-tidy-14 shellcheck libperl-critic-perl mypy

check folders_call_downward fdw shell api hfile schema region store pages
check versions_only_in_compat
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
