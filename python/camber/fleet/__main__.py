"""Replay every route under a folder or in an object store, on Ray, and write a Parquet table with a row for each frame.

Run it again to resume, or to take in new routes.
"""

import argparse
import importlib.util
import math
import re
import signal
import sys
import traceback
from pathlib import Path

from camber._errors import DeadlineError, DeviceError, Error, UnavailableError
from camber.fleet._messages import say
from camber.fleet._settings import Columns, Settings

BAD_INPUT, ENVIRONMENT_FAILED, INTERNAL_ERROR = 2, 3, 4


def number(word: str) -> float:
    if not math.isfinite(value := float(word)):
        raise ValueError(word)
    return value


def length(word: str) -> float:
    if (value := number(word)) <= 0:
        raise argparse.ArgumentTypeError(f"it must be positive, not {word}")
    return value


def speed(word: str) -> float:
    if (value := number(word)) < 0:
        raise argparse.ArgumentTypeError(f"it must be 0 or more, not {word}")
    return value


def count(word: str) -> int:
    if (value := int(word)) < 1:
        raise argparse.ArgumentTypeError(f"it must be at least 1, not {word}")
    return value


def angles(word: str) -> tuple[float, ...]:
    if word.count(",") != 2:
        raise argparse.ArgumentTypeError(f"it must be three numbers with commas between, not {word!r}")
    return tuple(map(number, word.split(",")))


def device(word: str) -> str:
    if word.startswith("cuda:"):
        raise argparse.ArgumentTypeError("Ray gives each worker its GPU, so say cuda, and set CUDA_VISIBLE_DEVICES")
    if not re.fullmatch(r"auto|cpu|cuda|opencl(:\d+)?", word):
        raise argparse.ArgumentTypeError(f"it must be auto, cpu, cuda or opencl[:N], not {word!r}")
    return word


def keys(word: str) -> list[str]:
    return word.split(",")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m camber.fleet", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("artifact", type=Path, metavar="ARTIFACT", help="a model compiled with --openpilot")
    add("routes", metavar="ROUTES", help="a folder, or a URL such as s3://BUCKET/FOLDER or gs://BUCKET/FOLDER")
    add("-o", "--output", required=True, metavar="TABLE", help="a folder of its own, or a URL")
    add("--address", metavar="RAY", help="a cluster's HOST:PORT, or auto (default: start a private one, on loopback)")
    add("--workers", type=count, metavar="N", help="(default: as many as the cluster has room for)")
    add("--columns", type=keys, action="extend", metavar="KEY,...", help="keep only these; * and ? are wildcards")
    add("--without", type=keys, action="extend", metavar="KEY,...", help="leave these out, such as raw,hidden_state")
    add("--retry", action="store_true", help="play broken segments again, though their files have not changed")
    add = parser.add_argument_group("as for camber replay").add_argument
    add("--focal", type=length, metavar="F", help="the road or cabin camera's focal length in pixels")
    add("--wide-focal", type=length, metavar="F", help="the wide camera's")
    add("--calib", type=angles, metavar="ROLL,PITCH,YAW", help="in radians (default: the log's, or 0,0,0)")
    add("--speed", type=speed, metavar="M/S", help="the car's (default: the log's, or the model's own estimate)")
    add("--right-hand-drive", action="store_true", help="the driver sits on the right")
    add("--device", type=device, default="auto", help="auto (the default), cpu, cuda or opencl[:N]")
    add("--threads", type=count, default=1, metavar="N", help="for each worker's steps on a CPU (default 1)")
    add("--target", help="run this variant of the artifact instead of the best")
    return parser


def with_calib_attached(words: list[str]) -> list[str]:
    """argparse would take -0.1,0,0 for a flag."""
    rest = iter(words)
    return [f"{word}={next(rest, '')}" if word == "--calib" else word for word in rest]


def replay(args: argparse.Namespace) -> bool:
    if missing := [name for name in ("ray", "pyarrow") if importlib.util.find_spec(name) is None]:
        raise UnavailableError(
            f"camber.fleet needs {' and '.join(missing)}; install camber with its extra, camber[fleet]"
        )
    if args.address == "":
        raise Error("--address is empty; leave it out to start a private Ray")
    from camber.fleet._run import run

    settings = Settings(
        focal=args.focal,
        wide_focal=args.wide_focal,
        calib=args.calib,
        speed=args.speed,
        right_hand_drive=args.right_hand_drive,
        columns=Columns(tuple(args.columns or ["*"]), tuple(args.without or [])),
        device=args.device,
        target=args.target,
        threads=args.threads,
    )
    return run(args.artifact, args.routes, args.output, settings, args.address, args.workers, args.retry)


def main() -> int:
    args = make_parser().parse_args(with_calib_attached(sys.argv[1:]))
    try:
        return 0 if replay(args) else BAD_INPUT
    except (UnavailableError, DeviceError, DeadlineError, OSError, ImportError) as error:
        say("error", str(error))
        return ENVIRONMENT_FAILED
    except Error as error:
        say("error", str(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        say("note", "interrupted; the same command resumes")
        return 128 + signal.SIGINT
    except Exception as error:
        traceback.print_exc()
        say("internal error", repr(error))
        return INTERNAL_ERROR


if __name__ == "__main__":
    sys.exit(main())
