#!/bin/sh
# Run the write-*.spec tests on heap tables, to show that their expected output
# is what a heap table gives.  A new spec's expected file is copied from
# tmp_check_heap/results.  "make check-on-heap" runs it, after "make install".
set -eu

out=tmp_check_heap
pgxs=$("${PG_CONFIG:-pg_config}" --pgxs)

rm -rf $out
mkdir -p $out/specs $out/expected
for spec in test/specs/write-*.spec; do
	name=$(basename "$spec" .spec)
	sed -e 's/FOREIGN TABLE/TABLE/; s/ SERVER hbase//' \
		-e '/CREATE EXTENSION/d; s/PERFORM hbase\.[^;]*;//g' "$spec" >"$out/specs/$name.spec"
	cp "test/expected/$name.out" $out/expected
	set -- "$@" "$name"
done

exec "$(dirname "$pgxs")/../test/isolation/pg_isolation_regress" \
	--bindir="$("${PG_CONFIG:-pg_config}" --bindir)" --inputdir=$out --outputdir=$out \
	--temp-instance=$out/instance --temp-config=test/test.conf "$@"
