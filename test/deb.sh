#!/bin/bash
#
# "make deb": Debian packages of the last commit, one for each server version
# that the system supports. Prints their paths.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

need_packages build-essential debhelper postgresql-server-dev-all
rm -rf build/deb
mkdir -p build/deb/source
git archive HEAD | tar -x -C build/deb/source

# pg_buildext runs make without a job count, and sets PG_CONFIG itself.
env --chdir=build/deb/source --unset=PG_CONFIG MAKEFLAGS="-j$(nproc)" \
	dpkg-buildpackage --build=binary --no-sign >build/deb/log 2>&1 || die "$(tail -n 40 build/deb/log)"
rm -rf build/deb/source
ls build/deb/*.deb
