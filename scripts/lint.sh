#!/usr/bin/env bash
# Installs the linters and checks every tracked source file. It runs them all, and fails if any has a complaint.
set -euo pipefail
export KDSLASH_PRESET=host
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
cd "$root"

install_test_dependencies
install_packages git clang-format-19 clang-tidy-22 shellcheck python3-venv
# mypy takes the types of kdslash._core from the stub that installing the module writes.
configure_with_python
make_target kdslash_python
rm -rf build/stubs
cmake --install "$build" --component python --prefix "$root/build/stubs" >&2
# A folder of its own, since clang-tidy cannot read GCC's precompiled headers, and takes one source at a time.
# Nothing is built there.
build=$root/build/tidy
configure_with_python -B "$build" -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DKDSLASH_UNITY=OFF

venv=build/lint
[[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0 numpy==2.2.6

status=0
check() {
  say "$*"
  "$@" || status=1
}

check xargs -0 clang-format-19 --dry-run --Werror < <(git ls-files -z '*.cpp' '*.hpp' '*.c' '*.h')
check xargs -0 shellcheck --external-sources < <(git ls-files -z '*.sh' .ci/run)
check "$venv/bin/ruff" check
check "$venv/bin/ruff" format --check scripts tests python examples benchmarks packaging
check "$venv/bin/mypy"
# Headers are checked through their users. Kernel templates have only generated users, of which the 16-bit ones
# reach the most code.
check xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 --quiet --config-file=.clang-tidy -p "$build" \
  < <(find "$build/src/dslash/passes" -name '*_Half.cpp' -print0 && git ls-files -z '*.cpp')
exit "$status"
