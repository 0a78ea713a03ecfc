#!/usr/bin/env bash
# Cross-builds the runtime's wheel into build-aarch64/dist, after `tools/setup.sh aarch64`.
#
#   wheel_aarch64.sh [PYTHON_VERSION]    by default the distribution's
#
# The build back end runs in an arm64 Python under qemu, so the headers and the module's name are the real ones, while
# CMake and the compiler run natively. That Python stays in build-aarch64/python-VERSION, for the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

system_version=$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
readonly version=${1:-$system_version}
readonly root=$PWD/build-aarch64/python-$version
readonly python=$root/usr/bin/emulated-python

fail() {
  echo "wheel: $1" >&2
  exit 2
}

fetch_python() {
  if [[ $version == "$system_version" ]]; then
    tools/arm64_packages.sh "$root" "python$version-minimal" "libpython$version-"{minimal,stdlib,dev} libexpat1 libffi8 zlib1g
    # Debian's pyconfig.h only includes this one, from a folder that the cross compiler does not search.
    cp "$root/usr/include/aarch64-linux-gnu/python$version/pyconfig.h" "$root/usr/include/python$version"
  elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --no-pyc --platform linux-aarch64 --channel conda-forge --prefix "$root/usr" "python=$version"
  else
    fail "this distribution has Python $system_version; install micromamba to take $version from conda-forge"
  fi
}

fetch_build_requirements() {
  .venv/bin/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' |
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-warn-conflicts --no-compile --upgrade \
      --target "$root/site" --python-version "$version" --platform manylinux_2_28_aarch64 --only-binary :all: --requirement /dev/stdin
}

# Python takes the launcher for itself, so it can start copies of itself without binfmt_misc.
write_launcher() {
  cat >"$python" <<'END'
#!/bin/bash
root=${0%/usr/bin/*}
PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$root/site exec /usr/bin/qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu \
  -E "LD_LIBRARY_PATH=$root/lib/aarch64-linux-gnu:$root/usr/lib/aarch64-linux-gnu" -0 "$0" "$root/usr/bin/python${root##*-}" "$@"
END
  chmod +x "$python"
}

[[ $version =~ ^3\.(1[1-9]|[2-9][0-9])$ ]] || fail "the Python version is 3.11 or later, such as 3.12, and not '$version'"
if [[ ! -x $python ]]; then
  fetch_python
  fetch_build_requirements
  write_launcher
fi

glibc=$(aarch64-linux-gnu-g++ -x c++ -E -P -include features.h - <<<'__GLIBC__ __GLIBC_MINOR__' | tail -1)
"$python" - "cp${version/./}-cp${version/./}-manylinux_${glibc/ /_}_aarch64" <<'END'
import sys
from pathlib import Path

import nanobind
from scikit_build_core.build import build_wheel

settings = {
    "build-dir": "build-aarch64-{cache_tag}",
    "cmake.toolchain-file": str(Path("cmake/aarch64.cmake").resolve()),
    "cmake.define.CAMBER_BUILD_COMPILER": "OFF",
    "cmake.define.CAMBER_WARNINGS_AS_ERRORS": "ON",
    "cmake.define.nanobind_DIR": nanobind.cmake_dir(),
    "build.targets": ["camber", "camber_python"],
    "wheel.tags": [sys.argv[1]],
}
print("build-aarch64/dist/" + build_wheel("build-aarch64/dist", settings))
END
