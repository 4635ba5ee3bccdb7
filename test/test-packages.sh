#!/bin/bash
#
# "make test-packages": installs the last commit in each way that a user can,
# each time into a fresh copy of Debian's PostgreSQL, and runs the README's
# example there.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

from_deb() {
	local major
	major=$(pg_config --version | grep -oE '[0-9]+' | head -n 1)
	test/deb.sh
	lintian --fail-on error,warning build/deb/*.changes
	dpkg-deb --extract build/deb/postgresql-"$major"-hbase-fdw_*.deb "$sandbox"
}

from_archive() {
	local archive
	archive=$(test/dist.sh)

	# The client goes by this directory to tell whether it needs sudo.
	mkdir -p "$("$sandbox$PG_CONFIG" --libdir)"
	pgxn install --nosudo --pg_config "$sandbox$PG_CONFIG" "./$archive"
}

from_git() {
	git clone --quiet "file://$PWD" "$sandbox/clone"
	make -C "$sandbox/clone" PG_CONFIG="$sandbox$PG_CONFIG" install
	rm -rf "$sandbox/clone"
}

# try WAY
try() (
	echo "== $1"
	make_sandbox
	find "$sandbox" -name 'hbase_fdw*' -type f -delete
	cp -R --parents "$("$PG_CONFIG" --includedir)" "$sandbox"
	MAKEFLAGS="--silent -j$(nproc)" "$1"
	copy_tests
	installcheck . TAP_TESTS=1 PROVE_TESTS=test/t/readme.pl
)

need_packages libipc-run-perl lintian pgxnclient
try from_deb
try from_archive
try from_git
