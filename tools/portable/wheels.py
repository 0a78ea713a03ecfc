"""Build the manylinux wheels into dist/.

Each processor has one build folder, so the C++ libraries compile once, and only the extension modules for each Python.
The wheel for 3.12 uses the stable ABI, and serves every later version too.
"""

import argparse
import shutil
import tomllib
from pathlib import Path

from portable import conda, toolchain

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build-wheel"
PROCESSORS = ["x86_64", "aarch64"]
OLDEST_MINOR, STABLE_MINOR = 10, 12
BUILD_WHEEL = "from scikit_build_core.build import build_wheel; build_wheel('dist')"


def minor_of_wheel_for(version: str) -> int:
    major, _, minor = version.partition(".")
    if major != "3" or not minor.isdecimal() or int(minor) < OLDEST_MINOR:
        raise argparse.ArgumentTypeError(f"the version is 3.{OLDEST_MINOR} or later, such as 3.12, and not {version!r}")
    return min(int(minor), STABLE_MINOR)


def building_python(minor: int) -> Path:
    """This machine's, whose headers also serve the other processor: both are 64-bit Linux."""
    prefix = WORK / f"python-3.{minor}"
    conda.install(prefix, [f"python=3.{minor}", "pip"])
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    python = prefix / "bin" / "python"
    toolchain.run(python, "-I", "-m", "pip", "install", "--quiet", "--root-user-action=ignore", *requirements)
    return python


def build(processor: str, minor: int, toolchain_file: Path) -> Path:
    abi = "abi3" if minor == STABLE_MINOR else f"cp3{minor}"
    tag = f"cp3{minor}-{abi}-manylinux_{toolchain.GLIBC.replace('.', '_')}_{processor}"
    settings = {
        "SKBUILD_BUILD_DIR": str(WORK / processor),
        "SKBUILD_CMAKE_TOOLCHAIN_FILE": str(toolchain_file),
        "SKBUILD_WHEEL_TAGS": tag,
    }
    if abi != "abi3":
        settings["SETUPTOOLS_EXT_SUFFIX"] = f".cpython-3{minor}-{processor}-linux-gnu.so"
    # What CMake remembers is of the Python before. Ninja keeps the objects whose commands stay the same.
    (WORK / processor / "CMakeCache.txt").unlink(missing_ok=True)
    shutil.rmtree(WORK / processor / "CMakeFiles", ignore_errors=True)
    toolchain.run(building_python(minor), "-I", "-c", BUILD_WHEEL, folder=ROOT, settings=settings)
    return max((ROOT / "dist").glob(f"camber-*-{tag}.whl"), key=lambda wheel: wheel.stat().st_mtime)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--processor", action="append", choices=PROCESSORS, help="by default, each")
    parser.add_argument("--python", action="append", type=minor_of_wheel_for, metavar="3.N", help="by default, each")
    arguments = parser.parse_args()
    for processor in arguments.processor or PROCESSORS:
        toolchain_file = toolchain.prepare(processor, WORK / processor / "toolchain")
        for minor in sorted(set(arguments.python or range(OLDEST_MINOR, STABLE_MINOR + 1))):
            print(build(processor, minor, toolchain_file).relative_to(ROOT), flush=True)


if __name__ == "__main__":
    main()
