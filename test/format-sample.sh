#!/bin/bash
#
# "make format-sample": saves what this version stores and dumps, with queries
# and their answers, as test/data/format/VERSION.tar.gz. test/t/format.pl reads
# each such file. Use the oldest server, whose dump all the others can load.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

recipe=test/data/format
version=$(sed -n "s/^default_version = '\(.*\)'/\1/p" hbase_fdw.control)

sql() {
	psql --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 "$@"
}

need_packages
make_sandbox
install_extension
sample=$sandbox/sample
mkdir -p "$sample/stores"

# The stores' transactions get segment 1 of the commit log to themselves, and
# their pages get checksums, so that both fit into any new cluster.
start_cluster 'hbase.max_workers = 0' 'autovacuum = off' 'fsync = off' "timezone = 'UTC'"
as_server_user pg_ctl stop --silent -D data
as_server_user pg_checksums --enable --no-sync data >/dev/null
as_server_user pg_resetwal --next-transaction-id=1048576 data >/dev/null
as_server_user pg_ctl start --silent -D data -l server.log

sql --file=$recipe/recipe.sql >/dev/null
cat $recipe/{rows,cells}.sql >"$sample/queries.sql"
{
	sql --command='SET search_path = heap' --file=$recipe/rows.sql
	sql --file=$recipe/cells.sql
} >"$sample/answers"
pg_dump --no-owner --exclude-schema=heap >"$sample/dump.sql"
sql --field-separator=' ' >"$sandbox/paths" <<<"SELECT relname, pg_relation_filepath(oid)
	FROM pg_class WHERE relname LIKE '%\_store' AND relnamespace = 'public'::regnamespace"

as_server_user pg_ctl stop --silent -D data
cp "$work/data/pg_xact/0001" "$sample/pg_xact"
while read -r store path; do
	cp "$work/data/$path" "$sample/stores/$store"
done <"$sandbox/paths"

tar -c --sort=name --owner=0 --group=0 --numeric-owner -C "$sample" . | gzip -9 >"$recipe/$version.tar.gz"
echo "$recipe/$version.tar.gz"
