# shellcheck shell=bash
# What quickstart, check, lint and .ci/run share. Sourcing it moves to the top of the source tree.
set -euo pipefail
build=$(realpath -m "${BJD_BUILD:-$(dirname "${BASH_SOURCE[0]}")/../build}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
top=$PWD
# shellcheck source=tests/environment.sh
. tests/environment.sh

# Installs those of the Debian packages that are missing. On other systems configure says what is.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  if ((EUID)); then
    command -v sudo >/dev/null || { echo "That needs root or sudo." >&2; return 1; }
    as_root=(sudo)
  fi
  # One unreachable source among several is no reason to stop; the installation will tell.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Configures $build with the given options; with none, an earlier configuration stays.
configure_build() {
  local petsc=(libpetsc-real-dev libpetsc-complex-dev libslepc-real-dev libslepc-complex-dev)
  [[ -z ${PETSC_DIR:-} && $* != *PETSC_DIR=* ]] || petsc=()
  install_packages build-essential autoconf automake libtool pkg-config libopenmpi-dev openmpi-bin \
    liblapacke-dev libopenblas-dev libmetis-dev libarchive-dev libjansson-dev librandom123-dev \
    libsuitesparse-dev libmumps-dev zlib1g-dev "${petsc[@]}"
  [[ -x configure ]] || autoreconf -i
  if (($#)) || [[ ! -e $build/Makefile ]]; then
    mkdir -p "$build"
    (cd "$build" && "$top/configure" --quiet "$@")
  fi
}

run_make() {
  make -C "$build" --no-print-directory -j"$(nproc)" "$@"
}

# Into $build/python.
build_python_package() {
  BJD_BUILD=$build /usr/bin/python3 -m pip install --quiet --root-user-action=ignore --no-deps \
    --upgrade --target "$build/python" .
}

# The value of a variable of the Makefile.
make_variable() {
  run_make -s "print-$1" | tail -n 1
}
