#!/bin/bash
#
# "make dist": the PGXN archive of the last commit. Prints its path.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

name=hbase_fdw-$(git show HEAD:META.json | sed -n 's/^  "version": "\(.*\)",$/\1/p')
mkdir -p build
git archive --prefix="$name/" --output="build/$name.zip" HEAD
echo "build/$name.zip"
