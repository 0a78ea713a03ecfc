"""conda-forge, for what PyPI and the distribution lack: an old glibc, and other versions of Python."""

import argparse
import asyncio
from collections.abc import Sequence
from pathlib import Path

import rattler

SYSTEM = [("__unix", "0"), ("__linux", "4.18"), ("__glibc", "2.28")]


def install(prefix: Path, specs: Sequence[str], platform: str | None = None) -> None:
    """For this machine unless a platform is named. Does nothing if the prefix already has them."""
    record, request = prefix / ".installed", " ".join(specs)
    if record.exists() and record.read_text() == request:
        return
    subdir = rattler.Subdir(platform) if platform else rattler.Subdir.current()
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in SYSTEM
    ]

    async def solve_and_install() -> None:
        packages = await rattler.solve(["conda-forge"], specs, platforms=[subdir, "noarch"], virtual_packages=system)
        await rattler.install(packages, prefix, platform=subdir, show_progress=False)

    asyncio.run(solve_and_install())
    record.write_text(request)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="+")
    parser.add_argument("--platform", help="such as linux-aarch64; by default this machine's")
    arguments = parser.parse_args()
    install(arguments.prefix.resolve(), arguments.specs, arguments.platform)


if __name__ == "__main__":
    main()
