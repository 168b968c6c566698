# shellcheck shell=bash
# The set-up that run.sh, test.sh and .ci/run share. It prints to standard error alone and keeps the caller's folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { echo "kdslash: $*" >&2; }

# Prints the folder with the CMake package of the user's own Kokkos, looking where CMake would. Debian's is not one.
own_kokkos() {
  local prefixes programs prefix folder
  IFS=: read -ra prefixes <<<"${Kokkos_ROOT:-}:${Kokkos_DIR:-}:${CMAKE_PREFIX_PATH:-}"
  IFS=: read -ra programs <<<"$PATH"
  for prefix in "${prefixes[@]}" "${programs[@]%/bin}"; do
    [[ -n $prefix && $prefix != /usr ]] || continue
    for folder in "$prefix"{,/lib*/cmake/Kokkos,/lib/*/cmake/Kokkos}; do
      [[ -f $folder/KokkosConfig.cmake ]] && realpath "$folder" && return
    done
  done
  return 0
}

# Prints a variable that the package of that Kokkos sets, if there is one.
kokkos_setting() {
  [[ -z $kokkos ]] || sed -En "s/^ *(set|SET)\($1 \"?([^\")]*)\"?\).*/\2/p" "$kokkos"/KokkosConfig*.cmake
}

kokkos=$(own_kokkos)
case $(kokkos_setting Kokkos_DEVICES) in
  *CUDA*) preset=cuda ;;
  *HIP*) preset=hip ;;
  *SYCL*) preset=sycl ;;
  *) preset=host ;;
esac
preset=${KDSLASH_PRESET:-$preset}
build="$root/build/$preset"

# Prints a variable of the build's CMake cache, if there is one.
cached() { [[ ! -f $build/CMakeCache.txt ]] || sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# Installs what the program needs, and any further packages that are named.
install_dependencies() {
  [[ ${KDSLASH_INSTALL_PACKAGES:-1} != 0 ]] && command -v apt-get >/dev/null || return 0
  local packages=(g++ cmake make libopenmpi-dev openmpi-bin libcli11-dev nlohmann-json3-dev zlib1g-dev liblapack-dev "$@")
  [[ -n $kokkos || $preset != host ]] ||
    packages+=(libtrilinos-kokkos-dev libtrilinos-kokkos-kernels-dev libblas-dev)
  # Without root, modules may still supply everything: CMake decides.
  install_packages "${packages[@]}" ||
    say "could not install them; trying without. KDSLASH_INSTALL_PACKAGES=0 skips this step."
}

install_test_dependencies() {
  install_dependencies libgtest-dev libgmock-dev python3-numpy python3-matplotlib python3-pytest iproute2 pkgconf
}

# Whether the build is ready to be made, with the Kokkos that the user now has.
is_configured() {
  [[ -f $build/Makefile || -f $build/build.ninja ]] || return 1
  [[ -z $kokkos || $(realpath -m "$(cached Kokkos_DIR)") == "$kokkos" ]]
}

# Arguments go to CMake. A cache that has failed, or is of another Kokkos, would keep its old findings.
run_cmake() {
  is_configured || rm -f "$build/CMakeCache.txt"
  (
    # Only Kokkos's own compiler can build for these GPUs.
    [[ $preset != hip && $preset != sycl ]] || export CXX=${CXX:-$(kokkos_setting Kokkos_CXX_COMPILER)}
    cd "$root" && cmake --preset "$preset" ${kokkos:+"-DKokkos_DIR=$kokkos"} "$@"
  ) >&2
}

configure() {
  run_cmake "$@" && return
  say "could not configure the preset '$preset'. It needs a C++20 compiler, CMake 3.22, Make, MPI, Kokkos," \
    "Kokkos Kernels, LAPACK, CLI11, nlohmann-json and zlib, in the system or on CMAKE_PREFIX_PATH; the tests also need" \
    "GoogleTest, and Python 3.10 with NumPy, Matplotlib and pytest. See docs/install.md."
  return 2
}

# Also configures the tests and the Python module, in a virtual environment that adds nanobind to the system's packages.
configure_with_python() {
  local venv=$root/build/venv
  install_packages python3-dev python3-venv python3-scipy python3-mpi4py
  [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv --system-site-packages "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check nanobind==3.1.0
  configure -DKDSLASH_TESTS=ON -DKDSLASH_PYTHON=ON "-DPython_EXECUTABLE=$venv/bin/python" "$@"
}

make_target() { cmake --build "$build" --target "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2; }

# Comes before a build, so that nobody waits minutes for the wrong one.
warn_of_unused_gpu() {
  [[ $preset == host || $preset == openmp ]] || return 0
  compgen -G '/dev/nvidia[0-9]*' >/dev/null || [[ -e /dev/kfd ]] || nvidia-smi -L &>/dev/null ||
    xpu-smi discovery &>/dev/null || return 0
  say "this node has a GPU, which will go unused: the preset '$preset' builds for the CPU. To use it, stop now, put a" \
    "Kokkos and a Kokkos Kernels that were built for it on CMAKE_PREFIX_PATH, and run this again. See docs/install.md."
}

# Brings the program up to date, from a bare machine if need be. Nothing is installed where CMake finds everything.
build_program() {
  warn_of_unused_gpu
  if ! is_configured && ! run_cmake -DKDSLASH_TESTS=OFF 2>/dev/null; then
    install_dependencies
    configure -DKDSLASH_TESTS=OFF || return
  fi
  make_target kdslash_cli
}
