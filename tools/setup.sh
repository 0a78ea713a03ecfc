#!/usr/bin/env bash
# Installs what camber's build and tests need on Debian or Ubuntu. Each step returns at once if it is already done.
#
#   setup.sh packages      the system's packages
#   setup.sh python        .venv, with the nginx that the tests start
#   setup.sh peers         OpenVINO and OpenCV, into .venv
#   setup.sh aarch64       the cross compiler, and arm64 libraries in build-aarch64/sysroot
#   setup.sh llvm-tools    llvm-mca, llvm-objdump and llvm-symbolizer
#   setup.sh llvm-suffix   prints what follows "clang++" in the name of the compiler to use, such as "-19"
#   setup.sh clang-tidy    installs the linter, and prints its name
set -euo pipefail
cd "$(dirname "$0")/.."

readonly llvm_versions=(19 18 {30..20}) # by preference
readonly packages=(
  ccache cmake curl ffmpeg flatbuffers-compiler g++ libbenchmark-dev libcli11-dev libflatbuffers-dev libfmt-dev
  libgmock-dev libgtest-dev libprotozero-dev libssl-dev libxxhash-dev ninja-build nlohmann-json3-dev
  libcurl4-openssl-dev oclgrind openssl pkg-config pocl-opencl-icd python3-dev python3-venv qemu-user zlib1g-dev
  capnproto libbz2-dev libcapnp-dev libzstd-dev
  libcsv-dev libminizip-dev libpng-dev opencl-c-headers
)

# For the test of the diff's page, which is skipped without it. Ubuntu has it only as a snap.
browser_packages() { ! grep -qx ID=debian /etc/os-release || echo chromium; }

llvm_packages() { echo {clang,clang-format,lld}-"$1" "libclang-rt-$1-dev"; }

installed() {
  local states
  states=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null) && ! grep -qvx installed <<<"$states"
}

available() {
  local package
  for package; do
    [[ $(LC_ALL=C apt-cache policy "^$package\$") == *"Candidate: "[0-9]* ]] || return 1
  done
}

# Prints the first LLVM version whose packages all pass the given test.
first_llvm() {
  local version
  for version in "${llvm_versions[@]}"; do
    if "$1" $(llvm_packages "$version"); then
      echo "$version"
      return
    fi
  done
  return 1
}

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"
}

set_up_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "setup: there is no apt-get here, so install the packages in docs/internals/development.md yourself" >&2
    return
  fi
  local llvm
  if llvm=$(first_llvm installed) && installed "${packages[@]}" $(browser_packages); then return; fi
  apt_get update || echo "setup: going on with the package lists that are already here" >&2
  if [[ -z $llvm ]] && ! llvm=$(first_llvm available); then
    echo "setup: this system offers no clang 18 or newer; Debian 12 and Ubuntu 24.04 do, as does apt.llvm.org" >&2
    exit 1
  fi
  apt_get install --yes --no-install-recommends "${packages[@]}" $(browser_packages) $(llvm_packages "$llvm")
}

# For what only some targets need.
install_extra() {
  installed "$@" && return
  apt_get install --yes --no-install-recommends "$@" || { apt_get update && apt_get install --yes --no-install-recommends "$@"; }
}

set_up_aarch64() {
  install_extra g++-aarch64-linux-gnu
  tools/arm64_packages.sh build-aarch64/sysroot libgmock-dev libgtest-dev libminizip-dev zlib1g-dev
}

# From version 22, clang-tidy passes over the system's headers, which halves its time.
set_up_clang_tidy() {
  local name=clang-tidy-22
  installed $name || available $name || name=clang-tidy-$(first_llvm installed)
  install_extra "$name" >&2
  echo "$name"
}

# Installs a requirements file, unless the copy left by the last install is the same.
pip_install() {
  local record=.venv/installed-${1//\//-}
  cmp -s "$1" "$record" && return
  echo "installing $1 into .venv" >&2
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --requirement "$1"
  cp "$1" "$record"
}

set_up_python() {
  [[ -x .venv/bin/python && -x .venv/bin/pip ]] || python3 -m venv --clear .venv
  pip_install tools/requirements.txt
  set_up_nginx
}

# Unpacked, not installed: installing it would start a web server on port 80.
set_up_nginx() (
  [[ ! -x .venv/bin/nginx ]] && command -v apt-get >/dev/null || return 0
  local destination=$PWD/.venv/bin
  work=$(mktemp --directory)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  apt-get -qq download nginx 2>/dev/null || { apt_get update && apt-get -q download nginx; }
  dpkg-deb --extract nginx_*.deb .
  install usr/sbin/nginx "$destination"
)

case ${1-} in
  packages) set_up_packages ;;
  python) set_up_python ;;
  peers) pip_install bench/requirements.txt ;;
  aarch64) set_up_aarch64 ;;
  llvm-tools) install_extra "llvm-$(first_llvm installed)" ;;
  clang-tidy) set_up_clang_tidy ;;
  llvm-suffix) if version=$(first_llvm installed); then echo "-$version"; fi ;;
  *)
    echo "usage: setup.sh packages|python|peers|aarch64|llvm-tools|clang-tidy|llvm-suffix" >&2
    exit 2
    ;;
esac
