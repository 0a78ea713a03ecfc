"""Soak the runtime. Measurements go to stdout, and the exit status is 1 if any check fails.

drive   steps the driving pipeline at comma's frame size, twice, and compares every bit
loads   loads and unloads different artifacts, and checks each one's results
races   runs the runtime and real kernels under ThreadSanitizer, from the build of the `threads` preset

With --artifact, the drive needs only NumPy and the camber package.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from drive import check_drive
from loads import check_loads
from races import check_races
from usage import Failure

import camber

PARTS = ("races", "loads", "drive")
ROOT = Path(__file__).resolve().parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="drive, loads or races (default: all)")
    add("--steps", type=int, default=72_000, help="of the drive (default 72000, an hour at 20 Hz)")
    add("--threads", type=int, default=2, help="of the poisoned drive; the clean one has 1 (default 2)")
    add("--loads", type=int, default=1000, help="(default 1000)")
    add("--distinct", type=int, help="artifacts to compile for the loads (default: one for each)")
    add("--model", default="driving_supercombo", help="or driving_stateful, or a generation of make_generations.py")
    add("--width", type=float, default=1.0, help="of a stand-in (default 1, the real size)")
    add("--artifact", type=Path, help="drive this one, which models.py has compiled, in place of --model")
    add("--device", default="cpu", help="for the drive and the loads: cpu (default), cuda[:N] or opencl[:N]")
    add("--sanitized", type=Path, default=ROOT / "build-threads", metavar="DIR", help="the build for races")
    args = parser.parse_args()
    args.parts = args.parts or PARTS
    args.distinct = args.loads if args.distinct is None else min(args.distinct, args.loads)
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; there are {', '.join(PARTS)}")
    if args.steps < 100 or args.loads < 12 or args.distinct < 2:
        parser.error("a soak needs at least 100 steps, and 12 loads of 2 distinct artifacts")
    if "races" in args.parts and not (args.sanitized / "camber").exists():
        parser.error(f"races needs the build in {args.sanitized}, which `make soak` makes")
    if "races" in args.parts or ("drive" in args.parts and not args.artifact):
        from models import NAMES

        if args.model not in NAMES:
            parser.error(f"there is no model {args.model}; there are {', '.join(NAMES)}")
    return args


def run(part: str, args: argparse.Namespace, folder: Path) -> None:
    target = "host" if args.device == "cpu" else args.device.partition(":")[0]
    if part == "races":
        check_races(args.sanitized, folder, args.model, args.width)
    elif part == "loads":
        check_loads(folder, args.distinct, args.loads, args.device, target)
    else:
        if not (artifact := args.artifact):
            from models import compile_driving

            artifact = compile_driving(args.model, args.width, [target], folder / "driving.camber")
        check_drive(artifact, args.steps, args.device, args.threads)


def main() -> None:
    args, failed = parse_arguments(), []
    for part in args.parts:
        with tempfile.TemporaryDirectory(prefix="camber-soak-") as folder:
            os.environ["CAMBER_CACHE_DIR"] = folder  # a thousand kernels would stay in the user's cache
            try:
                run(part, args, Path(folder))
            except (Failure, camber.Error) as error:
                print(f"\nFAILED: {part}: {error}")
                failed.append(part)
        sys.stdout.flush()
    print(f"\nThe soak FAILED: {', '.join(failed)}" if failed else f"\nThe soak passed: {', '.join(args.parts)}")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
