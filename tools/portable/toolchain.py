"""Write a CMake toolchain file for a target, and print its path.

The compiler is the clang inside zig. The libraries are built once from the distribution's sources, and kept in
$XDG_CACHE_HOME/camber-sysroots.
"""

import argparse
import fcntl
import hashlib
import platform
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from os import environ
from pathlib import Path

import ziglang

from portable import conda

HERE = Path(__file__).resolve().parent
ZIG = Path(environ.get("CAMBER_BUILD_ZIG") or Path(ziglang.__file__).with_name("zig"))
GLIBC, GCC, MACOS = "2.28", "14.3.0", "14.0"
RUNTIMES = {"sysroot": GLIBC, "libstdcxx-devel": GCC, "libgcc-devel": GCC}

SOURCES = ["bzip2", "capnproto", "libcsv", "libpng1.6", "libzstd", "openssl", "zlib"]
HEADERS = [
    "libcli11-dev",
    "libcurl4-openssl-dev",
    "libflatbuffers-dev",
    "libfmt-dev",
    "libprotozero-dev",
    "libxxhash-dev",
    "nlohmann-json3-dev",
    "opencl-c-headers",
]
# Each release has another name for Cap'n Proto's library.
GENERATORS = ["flatbuffers-compiler", "capnproto", "?name(^libcapnp-[0-9.]+$)"]


@dataclass(frozen=True)
class Target:
    system: str
    processor: str
    conda_platform: str | None = None
    """Where its C and C++ libraries come from. zig has those of macOS."""


TARGETS = {
    "x86_64": Target("Linux", "x86_64", "linux-64"),
    "aarch64": Target("Linux", "aarch64", "linux-aarch64"),
    "macos": Target("Darwin", "arm64"),
}


def run(*command: str | Path, folder: Path | None = None, settings: dict[str, str] | None = None) -> None:
    """Our own output is for paths, so the command's goes with its errors."""
    if subprocess.run(command, cwd=folder, env=environ | (settings or {}), stdout=sys.stderr, check=False).returncode:
        sys.exit(f"this failed, for the reason above: {shlex.join(map(str, command))}")


def cache_folder() -> Path:
    """It changes with the recipe and with the distribution."""
    files = [*sorted((HERE / "libraries").iterdir()), Path("/etc/os-release")]
    recipe = [GLIBC, GCC, MACOS, *SOURCES, *HEADERS, *(file.read_text() for file in files)]
    digest = hashlib.sha256("\n".join(recipe).encode()).hexdigest()[:16]
    return Path(environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "camber-sysroots" / digest


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def compilers(target: Target, system: Path, programs: Path) -> dict[str, list[str | Path]]:
    if target.system == "Darwin":
        # Unless told not to, `zig cc` adds debugging information, and a sanitizer to what it does not optimise.
        flags = ["-target", f"aarch64-macos.{MACOS}", "-g0", "-fno-sanitize=undefined"]
        return {"clang": [ZIG, "cc", *flags], "clang++": [ZIG, "c++", *flags]}
    # Not `zig c++`, whose libc++ tells types apart by address: one extension module could not catch the other's errors.
    triple = f"{target.processor}-conda-linux-gnu"
    gcc = system / "lib" / "gcc" / triple / GCC
    flags = [
        f"--target={target.processor}-linux-gnu",
        f"--sysroot={system / triple / 'sysroot'}",
        f"--gcc-install-dir={gcc}",
        f"-resource-dir={ZIG.with_name('lib')}",
        "--start-no-unused-arguments",
        *(f"-stdlib++-isystem{gcc / 'include' / 'c++' / part}" for part in ("", triple)),
        f"--ld-path={programs / 'ld.lld'}",
        "-static-libstdc++",
        "-Wl,--exclude-libs,ALL,--as-needed,--strip-all",
        "--end-no-unused-arguments",
    ]
    return {"clang": [ZIG, "clang", *flags], "clang++": [ZIG, "clang", "--driver-mode=g++", *flags]}


def write_programs(target: Target, system: Path, packages: Path, programs: Path) -> None:
    """CMake and OpenSSL want each tool as one word."""
    libraries = packages / "usr" / "lib" / f"{platform.machine()}-linux-gnu"
    generator: list[str | Path] = ["env", f"LD_LIBRARY_PATH={libraries}:{packages / 'usr' / 'lib'}"]
    commands: dict[str, list[str | Path]] = {
        **compilers(target, system, programs),
        "gpu-clang": [ZIG, "clang"],
        **{name: [ZIG, name] for name in ("ar", "ranlib", "ld.lld")},
        **{name: [*generator, packages / "usr" / "bin" / name] for name in ("flatc", "capnp")},
    }
    programs.mkdir(parents=True, exist_ok=True)
    for name, command in commands.items():
        search_path = f'PATH={shlex.quote(str(packages / "usr" / "bin"))}:"$PATH"'  # for capnp's plug-in
        write_if_changed(programs / name, f'#!/bin/sh\n{search_path}\nexec {shlex.join(map(str, command))} "$@"\n')
        (programs / name).chmod(0o755)


def write_toolchain_file(target: Target, prefix: Path, programs: Path) -> Path:
    settings = {
        "CMAKE_SYSTEM_NAME": target.system,
        "CMAKE_SYSTEM_PROCESSOR": target.processor,
        "CMAKE_C_COMPILER": programs / "clang",
        "CMAKE_CXX_COMPILER": programs / "clang++",
        "CMAKE_AR": programs / "ar",
        "CMAKE_RANLIB": programs / "ranlib",
        "CMAKE_STRIP": "true",
        "CMAKE_INSTALL_NAME_TOOL": "true",
        "CMAKE_LINK_DEPENDS_USE_LINKER": "OFF",
        "CMAKE_FIND_ROOT_PATH": prefix,
        "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE": "ONLY",
        "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY": "ONLY",
        "CMAKE_FIND_ROOT_PATH_MODE_PROGRAM": "NEVER",
        "PKG_CONFIG_EXECUTABLE": "false",  # it would describe this machine
        "CAMBER_PTX_CLANG": programs / "gpu-clang",
        "CAMBER_LIBRARY_LICENSES": prefix / "licenses",
        "CAPNP": programs / "capnp",
        "FLATC": programs / "flatc",
    }
    if target.system == "Darwin":
        settings["Iconv_INCLUDE_DIR"] = prefix / "include"  # any will do: zig finds the header, where CMake cannot
    lines = [f'set({name} "{value}" CACHE STRING "" FORCE)\n' for name, value in settings.items()]
    write_if_changed(file := programs / "toolchain.cmake", "".join(lines))
    return file


def build_libraries(toolchain_file: Path, cache: Path, prefix: Path) -> None:
    if (done := prefix / ".built").exists():
        return
    print(f"building camber's libraries into {prefix}, once", file=sys.stderr)
    shutil.rmtree(work := prefix.with_name("work"), ignore_errors=True)
    settings = [f"-DSOURCES={cache / 'sources'}", f"-DPACKAGES={cache / 'packages'}", "--log-level=WARNING"]
    places: list[str | Path] = ["-S", HERE / "libraries", "-B", work, f"--install-prefix={prefix}"]
    run("cmake", "-GNinja", f"--toolchain={toolchain_file}", *places, *settings, "-DCMAKE_INSTALL_MESSAGE=NEVER")
    run("cmake", "--build", work, "--target", "install")
    shutil.rmtree(work)
    done.touch()


def prepare(name: str, programs: Path) -> Path:
    """Returns the toolchain file, which lies in `programs` with the tools that it names."""
    target, cache = TARGETS[name], cache_folder()
    prefix, system = cache / name / "prefix", cache / name / "system"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        unpack = HERE.parent / "debian_packages.sh"
        run("bash", unpack, "source", cache / "sources", *SOURCES)
        run("bash", unpack, "native", cache / "packages", *HEADERS, *GENERATORS)
        if target.conda_platform:
            conda.install(system, [f"{each}_{target.conda_platform}={version}" for each, version in RUNTIMES.items()])
        write_programs(target, system, cache / "packages", programs)
        toolchain_file = write_toolchain_file(target, prefix, programs)
        build_libraries(toolchain_file, cache, prefix)
    return toolchain_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the file and its tools go")
    parser.add_argument("--target", choices=TARGETS, default=platform.machine())
    arguments = parser.parse_args()
    if arguments.target not in TARGETS:
        parser.error(f"camber has no toolchain for {arguments.target}; it has one for {', '.join(TARGETS)}")
    print(prepare(arguments.target, arguments.folder.resolve()))


if __name__ == "__main__":
    main()
