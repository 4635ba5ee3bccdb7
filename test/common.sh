# shellcheck shell=bash
#
# Set-up shared by the scripts behind "make demo", "make test" and the like.
#
# Apart from what package managers keep, nothing is written outside the checkout
# and one temporary directory, which is removed on exit with its servers.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export LC_ALL=C.UTF-8
trap 'exit 130' INT

# What make needs to know about the server besides PG_CONFIG.
make_settings=()

die() {
	echo "$*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# PostgreSQL refuses to run as root. Unlike "postgres", "nobody" has no access
# to the machine's real clusters.
as_server_user() {
	local drop=()
	((EUID != 0)) || drop=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
	"${drop[@]}" env --chdir="$work" HOME="$work" TMPDIR="$work" "$@"
}

# install_packages PACKAGE...: without the cluster that Debian would create.
install_packages() (
	no_cluster=/etc/postgresql-common/createcluster.d/hbase_fdw.conf
	trap 'as_root rm -f "$no_cluster"' EXIT
	as_root mkdir -p "${no_cluster%/*}"
	echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
		apt-get install -qq --no-install-recommends --no-remove "$@" </dev/null >/dev/null
)

# need_packages PACKAGE...: installs those that are missing, and the build's
# own. Without PG_CONFIG, the server is Debian 12's.
need_packages() {
	local wanted=(gcc libc6-dev liblz4-dev libsnappy-dev libzstd-dev zlib1g-dev "$@") missing=() package

	if ! command -v dpkg-query >/dev/null; then
		: "${PG_CONFIG:=pg_config}"
		return
	fi
	if [[ -z ${PG_CONFIG-} ]]; then
		PG_CONFIG=/usr/lib/postgresql/15/bin/pg_config
		wanted+=(postgresql-15 postgresql-server-dev-15)
	fi
	for package in "${wanted[@]}"; do
		[[ $(dpkg-query -Wf '${db:Status-Abbrev}' "$package" 2>/dev/null) == ?i* ]] ||
			missing+=("$package")
	done
	if ((${#missing[@]} > 0)); then
		echo "Installing ${missing[*]}" >&2
		install_packages "${missing[@]}" >&2
	fi
}

# build GOAL...
build() {
	make --silent --no-print-directory --jobs="$(nproc)" PG_CONFIG="$PG_CONFIG" COPT="${COPT-}" \
		"${make_settings[@]}" "$@"
}

clean_up() {
	trap '' INT
	find "$sandbox" -name postmaster.pid -printf '%h\n' | while read -r cluster; do
		as_server_user pg_ctl stop --silent --mode=immediate -D "$cluster" 2>/dev/null || true
	done
	rm -rf "$sandbox"
}

# preload_into PROGRAM: makes it, and no other, run with SERVER_PRELOAD. It
# keeps its name, by which "pg_ctl restart" runs it again.
preload_into() {
	mv "$1" "$1.real"
	printf '#!/bin/bash\nLD_PRELOAD=%q exec -a %q %q "$@"\n' "$SERVER_PRELOAD" "$1" "$1.real" >"$1"
	chmod 755 "$1"
}

# clone_conda PREFIX: conda writes the prefix into its programs, so a plain copy
# would go on using the original's files.
clone_conda() {
	local modules=pgxs/src/test/perl flags

	command -v micromamba >/dev/null || die "Copying conda's PostgreSQL in $1 needs micromamba."
	micromamba create --quiet --yes --offline --always-copy --clone "$1" --prefix "$sandbox$1"

	# It was built with a compiler and a C library of its own, and without the
	# Perl modules for TAP tests. Debian's can drive a newer server.
	mkdir -p build/conda
	echo '#include <locale.h>' >build/conda/xlocale.h
	export CPATH=$PWD/build/conda
	need_packages postgresql-client-15
	cp -R "/usr/lib/postgresql/15/lib/$modules" "$sandbox$1/lib/$modules"
	flags=$("$PG_CONFIG" --cflags)
	make_settings=(CC=gcc CFLAGS="${flags/-Wmissing-variable-declarations/} \$(COPT)"
		enable_tap_tests=yes PROVE=prove)
}

# Copies the PostgreSQL of PG_CONFIG into $sandbox and puts it first on the
# PATH; it finds its files relative to its programs. The server user cannot
# count on reading the checkout, and gets the directory $work.
make_sandbox() {
	local bindir libdir sharedir variable

	bindir=$("$PG_CONFIG" --bindir)
	libdir=$("$PG_CONFIG" --pkglibdir)
	sharedir=$("$PG_CONFIG" --sharedir)
	[[ -x $bindir/postgres ]] || die "There is no PostgreSQL server in $bindir; check PG_CONFIG."
	PG_CONFIG=$bindir/pg_config

	sandbox=$(mktemp -d -t hbase_fdw.XXXXXX)
	work=$sandbox/work
	trap clean_up EXIT
	umask 022
	if [[ -d $bindir/../conda-meta ]]; then
		clone_conda "${bindir%/bin}"
	else
		cp -R --parents "$bindir" "$libdir" "$sharedir" "$sandbox"
	fi
	chmod -R a+rX "$sandbox"
	[[ $("$sandbox$PG_CONFIG" --pkglibdir) -ef $sandbox$libdir ]] ||
		die "The PostgreSQL in $bindir cannot run from a copy; test it with \"make install installcheck\"."
	mkdir -m 700 "$work"
	((EUID != 0)) || chown nobody "$work"
	PATH=$sandbox$bindir:$PATH
	[[ -z ${SERVER_PRELOAD-} ]] || preload_into "$sandbox$bindir/postgres"

	# PGHOST, PGSERVICE and the like must not lead a client to another server.
	for variable in "${!PG@}"; do
		[[ $variable == PG_* ]] || unset "$variable"
	done
}

# Builds the extension and installs it into the sandbox.
install_extension() {
	echo "Building for $("$PG_CONFIG" --version)" >&2
	build install DESTDIR="$sandbox" >&2
}

# Gives the server user what the tests read.
copy_tests() {
	tar -c --exclude='*.o' Makefile LICENSE ./*.md docs sql expected src test | as_server_user tar -x
}

# installcheck DIRECTORY MAKE-ARGUMENT...: runs the suite that the arguments
# name, in a directory under $work.
installcheck() {
	as_server_user env --chdir="$1" TESTDIR="$work/$1" PG_TEST_PORT_DIR="$work/ports" \
		make --silent --no-print-directory installcheck PG_CONFIG="$sandbox$PG_CONFIG" \
		"${make_settings[@]}" REGRESS= ISOLATION= TAP_TESTS= PROVE_FLAGS=--verbose "${@:2}"
}

# start_cluster SETTING...: starts a server and points libpq at it.
start_cluster() {
	export PGHOST=$work PGUSER=postgres
	as_server_user initdb --no-sync --auth=trust --username="$PGUSER" -D data >/dev/null
	printf '%s\n' "shared_preload_libraries = 'hbase_fdw'" "listen_addresses = ''" \
		"unix_socket_directories = '$work'" "$@" |
		as_server_user tee -a data/postgresql.conf >/dev/null
	as_server_user pg_ctl start --silent -D data -l server.log || die "$(cat "$work/server.log")"
}

# generate_calls ROWS: leaves call records in $sandbox/calls.tsv. They take
# longer to make than to load, so build/ keeps them for the next run.
generate_calls() {
	local kept=build/calls-$1.tsv

	[[ $1 =~ ^[1-9][0-9]{3,}$ ]] || die "ROWS must be a whole number, 1000 or more."
	if [[ ! $kept -nt test/bench/calls.py ]]; then
		echo "Generating $1 call records" >&2
		python3 test/bench/calls.py "$1" >"$sandbox/calls.tsv"
		cp "$sandbox/calls.tsv" "$kept.part"
		mv "$kept.part" "$kept"
	else
		install -m 644 "$kept" "$sandbox/calls.tsv"
	fi
}
