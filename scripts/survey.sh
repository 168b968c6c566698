#!/usr/bin/env bash
# Builds, verifies and times kdslash on one device, and packs all results and messages into kdslash-survey.tar.gz.
# A step that fails does not stop the next. Arguments go to `bench`, in place of `--suite standard`.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
folder=$work/kdslash-survey
mkdir "$folder"
status=0

step() {
  local name=$1
  shift
  say "$name"
  "$@" 2>&1 </dev/null | tee "$folder/$name.log" || status=1
}

run() {
  local name=$1
  shift
  step "$name" "$build/bin/kdslash" "$@" --json "$folder/$name.json"
}

(($#)) || set -- --suite standard
step build build_program
if ((status == 0)); then
  run info info
  run verify verify --operator all --lattice 4x4x4x6 --ls 4
  run halo verify --operator all --form full --lattice 4x4x4x6 --ls 4 --partition xyzt --transport host
  run transports bench --lattice 8x8x8x8 --precision single --partition xyzt --transport all
  run solve solve --operator clover --kappa 0.12 --gauge weak --lattice 8x8x8x8 --sloppy half
  run bench bench "$@"
fi
tar --create --gzip --file "$work/made" --directory "$work" kdslash-survey
mv --backup=numbered "$work/made" kdslash-survey.tar.gz
say "$( ((status == 0)) && echo "every step passed" || echo "A STEP FAILED"); the results are in kdslash-survey.tar.gz"
exit "$status"
