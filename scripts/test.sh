#!/usr/bin/env bash
# Installs what is missing, builds, and runs all tests. Arguments go to CTest, as in `scripts/test.sh -R halo`.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

install_test_dependencies
{ is_configured && [[ $(cached KDSLASH_TESTS) == ON ]]; } || configure -DKDSLASH_TESTS=ON
make_target all
exec ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel "${CTEST_PARALLEL_LEVEL:-$(nproc)}" "$@"
