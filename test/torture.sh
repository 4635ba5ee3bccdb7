#!/bin/bash
#
# "make torture": a long run of test/t/torture.pl, which prints a line a cycle.
# After a failure, build/torture has the servers' files and the clients' scripts.

# shellcheck source=test/common.sh
source "$(dirname "$0")/common.sh"

export CYCLES=${CYCLES:-1000} SEED=${SEED:-$RANDOM}
[[ $CYCLES =~ ^[1-9][0-9]{0,5}$ ]] || die "CYCLES must be a whole number from 1 to 999999."
[[ $SEED =~ ^[0-9]{1,9}$ ]] || die "SEED must be a whole number of up to nine digits."

need_packages libipc-run-perl
make_sandbox
install_extension
copy_tests
rm -rf build/torture

installcheck . TAP_TESTS=1 PROVE_FLAGS='--verbose --timer' PROVE_TESTS=test/t/torture.pl && exit
cp -R "$work/tmp_check" build/torture
die "The evidence is in build/torture."
