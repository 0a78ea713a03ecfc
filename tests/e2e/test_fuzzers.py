"""Each libFuzzer target, from well-formed seeds: a short seeded run, or CAMBER_FUZZ_SECONDS as `make fuzz` sets it."""

import io
import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, compile_model, make_model, run_artifact
from onnx.helper import make_node

FUZZERS = Path(os.environ.get("CAMBER_FUZZERS", ROOT / "build-sanitizers" / "tests" / "fuzz")).resolve()
SECONDS = os.environ.get("CAMBER_FUZZ_SECONDS")
RELEASED = ROOT / "tests/fixtures/release-0.1"


def onnx_seeds(_folder):
    from operator_cases import CASES
    from test_operators import model_of
    from test_subgraphs import MODELS

    models = [*(model_of([name])[0] for name in CASES), *(model for model, _ in MODELS.values())]
    return [model.SerializeToString() for model in models if model.ByteSize() < 4096]


def slices_seeds(_folder):
    slices = {"plan": slice(0, 70), "lead": slice(-30, None), "é": slice(300, 70000)}
    return [pickle.dumps(dict(list(slices.items())[:n]), protocol) for protocol in range(2, 6) for n in (1, 3)]


def artifact_seeds(folder):
    nodes = [make_node("Add", ["x", "s"], ["t"]), make_node("Mul", ["t", "k"], ["y"])]
    x = np.ones(3, np.float32)
    model = make_model(nodes, {"x": x, "s": x, "k": x}, ["y", "t"], metadata={"key": "value"})
    return [compile_model(model, folder, "--state", "s=t", "--bind", "k=[1,2,3]").read_bytes()]


def elf_seeds(_folder):
    """Released kernels for both processors, and a library with relocations, imports and constructors."""
    released = (RELEASED / "general.camber").read_bytes().split(b"\x7fELF")[1:]
    linked = ROOT / "build/tests/unit/runtime/liblinked_kernels.so"
    return [*(b"\x7fELF" + code for code in released), linked.read_bytes()]


def npy_seeds(_folder):
    def saved(array, version):
        stream = io.BytesIO()
        np.lib.format.write_array(stream, array, version)
        return stream.getvalue()

    grid = np.arange(24).reshape(2, 3, 4)
    arrays = [*(grid.astype(kind) for kind in ("<f4", ">f8", "?", ">i2", "f2")), grid.T, np.array(1), np.zeros((0, 2))]
    return [saved(array, version) for array in arrays for version in ((1, 0), (2, 0), (3, 0))]


def zip_seeds(folder):
    """As NumPy writes them, as camber does, and as release 0.1 did, with every ZIP64 record."""
    x = np.arange(24, dtype=np.float32)
    np.savez_compressed(folder / "deflated.npz", x=x, y=x)
    run_artifact(compile_model(make_model([make_node("Neg", ["x"], ["y"])], {"x": x}, ["y"]), folder), {"x": x})
    return [path.read_bytes() for path in [*sorted(folder.glob("*.npz")), RELEASED / "recordings/replay.npz"]]


def y4m_seeds(_folder):
    frames = {b"420jpeg": 17, b"422": 21, b"444": 27, b"411": 15, b"mono": 9, b"420p10": 34, b"444p16": 54}
    header = b"YUV4MPEG2 W3 H3 F20:1 Ip A1:1 C%s XCOLORRANGE=FULL\n"
    return [header % name + (b"FRAME\n" + bytes(size)) * 2 for name, size in frames.items()]


def frame_data_seeds(_folder):
    from test_routes import BAD_DATA, SAVED

    return [*SAVED.values(), *map(str.encode, BAD_DATA.values())]


def log_seeds(_folder):
    import make_logs as logs

    frame = logs.index(logs.ROAD, logs.START, 7, 0, 0) + logs.index(logs.WIDE, logs.START, 7, 0, 0)
    car = logs.speed(1, 20) + logs.calibration(2, (0, 0.1, 0), 1.3) + logs.car(3, 0.1, 0.5) + logs.driver(4, True)
    plain = [frame + car, logs.model(5, 7, lead_prob=np.ones(3)), logs.summary(6, 7), frame + bytes(64)]
    return [logs.packed(log, name) for log in plain for name in ("rlog", "rlog.zst", "rlog.bz2")]


@pytest.mark.parametrize(
    "seeds",
    [artifact_seeds, elf_seeds, npy_seeds, zip_seeds, y4m_seeds, frame_data_seeds, log_seeds, slices_seeds, onnx_seeds],
)
def test_fuzzer(seeds, tmp_path):
    program = FUZZERS / seeds.__name__.replace("seeds", "fuzzer")
    if not program.exists():
        pytest.skip(f"{program} is not built")
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(seeds(tmp_path)):
        (corpus / str(number)).write_bytes(seed)
    effort = [f"-max_total_time={SECONDS}"] if SECONDS else ["-seed=1", "-runs=3000"]
    command = [program, *effort, "-timeout=60", "-rss_limit_mb=4096", corpus]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, f"the input is in {tmp_path}\n{done.stderr[-6000:]}"
    print("\n".join(done.stderr.splitlines()[-2:]))
