#!/bin/bash
#
# "make test": runs every test whose path matches a word of TESTS.
#
# A pg_regress or isolation file counts as one test, as does each TAP
# assertion. A program that fails without naming a test counts as a failure.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"
shopt -s extglob nullglob

passed=0
failed=0

finish() {
	echo "$passed passed, $failed failed"
	((failed == 0)) || exit 1
}

# chosen PATH...: prints those that TESTS selects.
chosen() {
	local IFS=$' \t\n' words path
	read -ra words <<<"${TESTS-}"
	IFS='|'
	for path; do
		if [[ $path =~ (${words[*]:-.}) ]]; then echo "$path"; fi
	done
}

# The diffs, the end of each log, and any crash that scrolled out of it.
show_evidence() {
	local file
	for file in "$work"/{.,output_iso}/regression.diffs; do
		if [[ -s $file ]]; then cat "$file"; fi
	done
	for file in "$work"/{.,output_iso,tmp_check}/log/*; do
		if [[ $file == */initdb.log ]] && grep -q '^Success' "$file"; then continue; fi
		echo "--- ${file#"$work"/}"
		grep -aE -A1 'TRAP|PANIC|terminated by signal' "$file" || true
		tail -n 30 "$file"
	done
}

# run NAME COMMAND...: adds the command's results to the totals. It reads TAP,
# and the format of pg_regress before PostgreSQL 16.
run() {
	local name=$1 output=$sandbox/output start=$SECONDS status=0 good bad
	local ok='^ok |\.\.\. ok '

	shift
	as_server_user rm -rf log results output_iso tmp_check regression.diffs
	"$@" >"$output" 2>&1 </dev/null || status=$?
	good=$(grep -aE "$ok" "$output" | grep -acvi '# skip' || true)
	bad=$(grep -acE '^not ok |\.\.\. FAILED' "$output" || true)
	((status == 0 || bad > 0)) || bad=1
	((good + bad > 0)) || grep -qai skipped "$output" || bad=1
	passed=$((passed + good))
	failed=$((failed + bad))

	if ((bad > 0)); then
		printf '%-44s FAILED %d of %d\n' "$name" "$bad" $((good + bad))
		grep -avE "$ok" "$output" | head -n 100 || true
		show_evidence
	elif ((good > 0)); then
		printf '%-44s ok %6d %5d s\n' "$name" "$good" $((SECONDS - start))
	else
		printf '%-44s %s\n' "$name" "$(grep -ai skipped "$output")"
	fi
}

# installcheck MAKE-ARGUMENT...: with only the suite that the arguments name.
installcheck() {
	as_server_user make --silent --no-print-directory installcheck PG_CONFIG="$sandbox$PG_CONFIG" \
		REGRESS= ISOLATION= TAP_TESTS= PROVE_FLAGS=--verbose "$@"
}

# run_suite MAKE-VARIABLE EXPECTED-DIRECTORY PATH...: the files share a server.
run_suite() {
	local names
	mapfile -t names < <(chosen "${@:3}" | sed 's|.*/||; s|\.[a-z]*$||')
	((${#names[@]} > 0)) || return 0

	# Without its expected file, a new test would stop the whole suite.
	as_server_user mkdir -p "$2"
	as_server_user env --chdir="$2" touch "${names[@]/%/.out}"
	run "${3%/*}" installcheck "$1=${names[*]}"
	mkdir -p "build/results/$2"
	find "$work" -path '*/results/*.out' -exec cp -t "build/results/$2" {} +
}

unit_test() {
	build "build/${1%.c}" && "build/${1%.c}"
}

packages=(libipc-run-perl libtap-parser-sourcehandler-pgtap-perl)
[[ -n ${PG_CONFIG-} ]] || packages+=(postgresql-15-pgtap postgresql-15-wal2json)
need_packages "${packages[@]}"
make_sandbox

COPT="-Werror ${COPT-}"
if ! install_extension; then
	failed=1
	finish
fi
tar -c --exclude='*.o' Makefile README.md @(docs|sql|expected|src|test) | as_server_user tar -x
rm -rf build/results

for file in $(chosen test/unit/test_*.c); do
	run "$file" unit_test "$file"
done
run_suite REGRESS expected sql/!(*--*).sql
run_suite ISOLATION test/expected test/specs/*.spec
for file in $(chosen test/t/*.pl); do
	run "$file" installcheck TAP_TESTS=1 PROVE_TESTS="$file"
done

((passed + failed > 0)) || die "No test ran; TESTS is \"${TESTS-}\"."
finish
