"""What the benchmarks share: the program, and the stand-in models."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("CAMBER_PROGRAM", ROOT / "build" / "camber"))
DRIVING, MONITORING = "driving_supercombo", "dmonitoring_model"
PEERS = ("ONNX Runtime", "OpenVINO")


def report_of(*arguments: object) -> Any:
    """What a command of the program prints with --json."""
    done = subprocess.run([PROGRAM, *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def standin(folder: Path, name: str, width: float = 1, spell_gelu: bool = False) -> Path:
    """The float16 file of a stand-in, which has its float32 form beside it. It is written once."""
    model = folder / f"width {width:g}{', spelled' if spell_gelu else ''}" / f"{name}.onnx"
    if not model.exists():
        flags = [f"--width={width}", *(["--spell-gelu"] if spell_gelu else [])]
        subprocess.run([sys.executable, ROOT / "tools" / "make_standins.py", model.parent, name, *flags], check=True)
    return model
