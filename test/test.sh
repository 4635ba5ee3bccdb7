#!/bin/bash
#
# "make test": runs every test whose path matches a word of TESTS, JOBS suites
# or files at a time, each in a directory of its own.
#
# A pg_regress or isolation file counts as one test, as does each TAP
# assertion. A program that fails without naming a test counts as a failure.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"
shopt -s extglob nullglob

# chosen PATH...: prints those that TESTS selects.
chosen() {
	local IFS=$' \t\n' words path
	read -ra words <<<"${TESTS-}"
	IFS='|'
	for path; do
		if [[ $path =~ (${words[*]:-.}) ]]; then echo "$path"; fi
	done
}

# show_evidence DIRECTORY: the diffs, the end of each log, and any crash that
# scrolled out of it.
show_evidence() {
	local file
	for file in "$1"/{.,output_iso}/regression.diffs; do
		if [[ -s $file ]]; then cat "$file"; fi
	done
	for file in "$1"/{.,output_iso,tmp_check}/log/*; do
		if [[ $file == */initdb.log ]] && grep -q '^Success' "$file"; then continue; fi
		echo "--- ${file#"$1"/}"
		grep -aE -A1 'TRAP|PANIC|terminated by signal' "$file" || true
		tail -n 30 "$file"
	done
}

# run NAME COMMAND...: reports on the command, and adds its results to the
# totals. It reads TAP, and the format of pg_regress before PostgreSQL 16.
run() {
	local name=$1 output=$sandbox/$job.out start=$SECONDS status=0 good bad
	local ok='^ok |\.\.\. ok '

	"${@:2}" >"$output" 2>&1 </dev/null || status=$?
	good=$(grep -aE "$ok" "$output" | grep -acvi '# skip' || true)
	bad=$(grep -acE '^not ok |\.\.\. FAILED' "$output" || true)
	((status == 0 || bad > 0)) || bad=1
	((good + bad > 0)) || grep -qai skipped "$output" || bad=1

	# The lock keeps the reports of two jobs apart.
	{
		flock 3
		echo "$good $bad" >&3
		if ((bad > 0)); then
			printf '%-44s FAILED %d of %d\n' "$name" "$bad" $((good + bad))
			grep -avE "$ok" "$output" | head -n 100 || true
			show_evidence "$work/$job"
		elif ((good > 0)); then
			printf '%-44s ok %6d %5d s\n' "$name" "$good" $((SECONDS - start))
		else
			printf '%-44s %s\n' "$name" "$(grep -ai skipped "$output")"
		fi
	} 3>>"$sandbox/totals"
}

# run_suite MAKE-VARIABLE EXPECTED-DIRECTORY PATH...: the files share a server.
run_suite() {
	local names
	mapfile -t names < <(printf '%s\n' "${@:3}" | sed 's|.*/||; s|\.[a-z]*$||')

	# Without its expected file, a new test would stop the whole suite.
	as_server_user env --chdir="$2" touch "${names[@]/%/.out}"
	run "${3%/*}" installcheck "$job" "$1=${names[*]}"
	mkdir -p "build/results/$2"
	find "$work/$job" -path '*/results/*.out' -exec cp -t "build/results/$2" {} +
}

# run_file PATH
run_file() {
	case $1 in
	*.c) run "$1" "build/${1%.c}" ;;
	*.pl) run "$1" installcheck "$job" TAP_TESTS=1 PROVE_TESTS="$1" ;;
	esac
}

# start_job COMMAND...: runs it in the background, once fewer than JOBS are,
# with a new directory $work/$job that has links to the tests.
start_job() {
	((job < JOBS)) || read -r -u "$finished"
	job=$((job + 1))
	(
		trap 'exit 130' INT
		trap 'echo >"$sandbox/finished"' EXIT
		exec {finished}>&-
		as_server_user mkdir "$job"
		as_server_user ln -s "${tree[@]}" "$job"
		"$@"
	) &
}

# Waits for the jobs. One that ended before it had a result counts as a failure.
finish() {
	wait
	awk -v jobs="$job" '{ passed += $1; failed += $2 }
		END { failed += jobs - NR; print passed + 0 " passed, " failed " failed"; exit failed > 0 }' \
		"$sandbox/totals"
}

: "${JOBS:=$(nproc)}"
[[ $JOBS =~ ^[1-9][0-9]{0,2}$ ]] || die "JOBS must be a whole number from 1 to 999."

# The long files tend to take long, and should not come last.
mapfile -t files < <(chosen test/t/*.pl test/unit/test_*.c | xargs -r ls -S)
mapfile -t units < <(chosen test/unit/test_*.c | sed 's|^|build/|; s|\.c$||')
mapfile -t regress < <(chosen sql/!(*--*).sql)
mapfile -t specs < <(chosen test/specs/*.spec)
[[ -n ${files[*]}${regress[*]}${specs[*]} ]] || die "No test matches TESTS, which is \"${TESTS-}\"."

packages=(libipc-run-perl libtap-parser-sourcehandler-pgtap-perl python3-psycopg libpostgresql-jdbc-java)
[[ -n ${PG_CONFIG-} ]] || packages+=(postgresql-15-pgtap postgresql-15-wal2json)
need_packages "${packages[@]}"
make_sandbox

COPT="-Werror ${COPT-}"
if ! install_extension || ! build all "${units[@]}"; then
	echo "0 passed, 1 failed"
	exit 1
fi
copy_tests
tree=("$work"/*)
rm -rf build/results

job=0
touch "$sandbox/totals"
mkfifo "$sandbox/finished"
exec {finished}<>"$sandbox/finished"
trap 'wait; exit 130' INT

((${#regress[@]} == 0)) || start_job run_suite REGRESS expected "${regress[@]}"
((${#specs[@]} == 0)) || start_job run_suite ISOLATION test/expected "${specs[@]}"
for file in "${files[@]}"; do
	start_job run_file "$file"
done
finish
