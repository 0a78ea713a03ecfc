#!/usr/bin/env bash
# Installs what camber's build and tests need with apt or Homebrew. Each step returns at once if it is already done.
#
#   setup.sh program       the system's packages that the program needs
#   setup.sh packages      those, and the ones for Python and the tests
#   setup.sh python        .venv, with the nginx that the tests start
#   setup.sh peers         OpenVINO and OpenCV, into .venv
#   setup.sh portable      the tools that build wheels, into build-wheel/packages
#   setup.sh aarch64       the cross compiler, and arm64 libraries in build-aarch64/sysroot
#   setup.sh llvm-tools    llvm-mca, llvm-objdump and llvm-symbolizer
#   setup.sh llvm-suffix   prints what follows "clang++" in the name of the compiler to use, such as "-19"
#   setup.sh clang-tidy    installs the linter, and prints its name
set -euo pipefail
cd "$(dirname "$0")/.."

readonly llvm_versions=(19 18 {30..20}) # by preference
readonly program_packages=(
  capnproto ccache cmake flatbuffers-compiler g++ libbz2-dev libcapnp-dev libcli11-dev libcsv-dev libcurl4-openssl-dev
  libflatbuffers-dev libfmt-dev libminizip-dev libpng-dev libprotozero-dev libssl-dev libxxhash-dev libzstd-dev
  ninja-build nlohmann-json3-dev opencl-c-headers zlib1g-dev
)
readonly other_packages=(
  curl ffmpeg libbenchmark-dev libgmock-dev libgtest-dev oclgrind openssl pkg-config pocl-opencl-icd python3-dev
  python3-venv qemu-user
)
readonly program_formulae=(
  capnp ccache cli11 cmake flatbuffers fmt libcsv libpng lld llvm minizip ninja nlohmann-json opencl-headers openssl@3
  protozero xxhash zstd
)
readonly other_formulae=(ffmpeg google-benchmark googletest nginx pkgconf python)

# For the test of the diff's page, which is skipped without it. Ubuntu has it only as a snap.
browser_packages() { ! grep -qx ID=debian /etc/os-release || echo chromium; }

llvm_packages() { echo {clang,lld}-"$1"; }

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

brew_install() {
  brew list --formula --versions "$@" >/dev/null 2>&1 || HOMEBREW_NO_ANALYTICS=1 brew install --formula "$@"
}

# Sets up the program's packages, or with "all" the others too.
set_up_packages() {
  if [[ $(uname -s) == Darwin ]]; then
    if ! command -v brew >/dev/null; then
      echo "setup: on macOS, camber's packages come from Homebrew; install it first (https://brew.sh)" >&2
      exit 1
    fi
    brew_install "${program_formulae[@]}" ${1:+"${other_formulae[@]}"}
  elif command -v apt-get >/dev/null; then
    set_up_apt_packages "${1-}"
  else
    echo "setup: there is no apt-get here, so install the packages in docs/internals/development.md yourself" >&2
  fi
}

# For an LLVM version, and "all" or nothing.
wanted_packages() {
  echo "${program_packages[@]}" $(llvm_packages "$1")
  [[ -z $2 ]] || echo "${other_packages[@]}" $(browser_packages) "clang-format-$1" "libclang-rt-$1-dev"
}

set_up_apt_packages() {
  local llvm
  if llvm=$(first_llvm installed) && installed $(wanted_packages "$llvm" "$1"); then return; fi
  apt_get update || echo "setup: going on with the package lists that are already here" >&2
  if [[ -z $llvm ]] && ! llvm=$(first_llvm available); then
    echo "setup: this system offers no clang 18 or newer; Debian 12 and Ubuntu 24.04 do, as does apt.llvm.org" >&2
    exit 1
  fi
  apt_get install --yes --no-install-recommends $(wanted_packages "$llvm" "$1")
}

# For what only some targets need.
install_extra() {
  installed "$@" && return
  apt_get install --yes --no-install-recommends "$@" || { apt_get update && apt_get install --yes --no-install-recommends "$@"; }
}

set_up_aarch64() {
  install_extra g++-aarch64-linux-gnu
  tools/debian_packages.sh arm64 build-aarch64/sysroot libgmock-dev libgtest-dev libminizip-dev zlib1g-dev
  tools/debian_packages.sh arm64 build-aarch64/glibc libc6
}

# From version 22, clang-tidy passes over the system's headers, which halves its time. It brings its own clang, which
# camber then takes for kernels, so that one gets its lld too.
set_up_clang_tidy() {
  local version=22
  installed clang-tidy-$version || available clang-tidy-$version || version=$(first_llvm installed)
  install_extra {clang-tidy,lld}-"$version" >&2
  echo "clang-tidy-$version"
}

# Installs a requirements file, unless the copy left by the last install is the same.
pip_install() {
  local record=.venv/installed-${1//\//-}
  cmp -s "$1" "$record" && return
  echo "installing $1 into .venv" >&2
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps --requirement "$1"
  cp "$1" "$record"
}

create_venv() { [[ -x .venv/bin/python && -x .venv/bin/pip ]] || python3 -m venv --clear .venv; }

set_up_python() {
  create_venv
  pip_install tools/requirements.txt
  set_up_nginx
}

set_up_portable() {
  local requirements=tools/portable/requirements.txt folder=build-wheel/packages
  if ! command -v apt-get >/dev/null; then
    echo "setup: wheels are built on Debian or Ubuntu, since apt fetches the sources of their libraries" >&2
    exit 1
  fi
  install_extra ccache cmake dpkg-dev ninja-build python3-venv
  cmp -s $requirements $folder/requirements.txt && return
  echo "installing $requirements into $folder" >&2
  create_venv
  rm -rf $folder
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --target $folder --requirement $requirements
  cp $requirements $folder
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
  program) set_up_packages ;;
  packages) set_up_packages all ;;
  python) set_up_python ;;
  peers) pip_install bench/requirements.txt ;;
  portable) set_up_portable ;;
  aarch64) set_up_aarch64 ;;
  llvm-tools) install_extra "llvm-$(first_llvm installed)" ;;
  clang-tidy) set_up_clang_tidy ;;
  llvm-suffix) if version=$(first_llvm installed); then echo "-$version"; fi ;;
  *)
    echo "usage: setup.sh program|packages|python|peers|portable|aarch64|llvm-tools|clang-tidy|llvm-suffix" >&2
    exit 2
    ;;
esac
