"""The runtime's unit tests, and real steps of instrumented kernels, under ThreadSanitizer."""

import os
import platform
import subprocess
from pathlib import Path
from unittest import mock

from processes import HUNG_AFTER_SECONDS
from usage import Failure

# ThreadSanitizer does not see an access of more than 16 bytes.
NARROW_TARGET = "x86-64-v2" if platform.machine() == "x86_64" else "host"
THREAD_COUNTS = (2, 3, 8)  # a team spins only if it has a core for each thread
STEPS = 5


def run_clean(program: Path, *arguments: object) -> str:
    if b"__tsan_init" not in program.read_bytes():
        raise Failure(f"{program} was built without ThreadSanitizer")
    command = [str(word) for word in (program, *arguments)]
    environment = os.environ | {"TSAN_OPTIONS": "halt_on_error=1"}
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=HUNG_AFTER_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise Failure(str(error)) from None
    if done.returncode != 0 or "ThreadSanitizer" in done.stderr:
        raise Failure(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def check_races(build: Path, folder: Path, model: str, width: float) -> None:
    from models import compile_driving

    verdicts = run_clean(build / "tests" / "unit" / "runtime" / "runtime_test")
    print(f"\nClean under ThreadSanitizer\n  {verdicts.count('[       OK ]')} unit tests of the runtime")
    with mock.patch.dict(os.environ, CAMBER_CLANG=str(Path(__file__).resolve().with_name("clang_for_races.sh"))):
        artifact = compile_driving(model, width, [NARROW_TARGET], folder / "instrumented.camber")
    if b"__tsan_write" not in artifact.read_bytes():
        raise Failure("the kernels were not instrumented")
    for threads in THREAD_COUNTS:
        run_clean(build / "camber", "bench", artifact, "--device=cpu", f"--threads={threads}", f"--runs={STEPS - 1}")
        print(f"  {STEPS} steps of {model} on {threads} threads, with instrumented kernels", flush=True)
