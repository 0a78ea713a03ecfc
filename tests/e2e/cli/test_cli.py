"""compile, inspect, run, bench and devices, as a user meets them."""

import base64
import io
import json
import os
import pickle
import platform
import pty
import resource
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gpu import NO_OPENCL
from helpers import PROGRAM, camber, compile_model, make_model, run_artifact, save_model
from onnx.helper import make_node

from camber._files import temporary_folder

X = np.arange(6, dtype=np.float32).reshape(2, 3)
N = np.array([1, 2, 255], np.uint8)
GOOD = {"x": X, "n": N}


def sum_model():
    slices = base64.b64encode(pickle.dumps({"head": slice(0, 1), "tail": slice(-2, None)})).decode()
    nodes = [make_node("Cast", ["n"], ["f"], to=1), make_node("Add", ["x", "f"], ["y"])]
    return make_model(nodes, GOOD, {"y": X}, metadata={"output_slices": slices, "odd": 'a"\n\x1b'})


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    return compile_model(sum_model(), tmp_path_factory.mktemp("sum"), "--target", "x86-64-v2", "--target", "aarch64")


@pytest.fixture
def artifact(compiled, tmp_path):
    """A copy with no ONNX file beside it."""
    return shutil.copy(compiled, tmp_path / "sum.camber")


def npz_bytes(*arrays, save=np.savez, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


def run_on(artifact, content, **options):
    """Run on these bytes as the inputs, over an earlier output."""
    given, taken = artifact.parent / "in.npz", artifact.parent / "out.npz"
    given.write_bytes(content)
    taken.write_bytes(b"earlier")
    return camber("run", artifact, "--inputs", given, "--outputs", taken, **options), taken


def assert_refused(artifact, content, message, status=2, **options):
    done, taken = run_on(artifact, content, status=status, **options)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert taken.read_bytes() == b"earlier"
    assert len(list(artifact.parent.iterdir())) == 3


def flipped(content, offset):
    changed = bytearray(content)
    changed[offset] ^= 1
    return bytes(changed)


ACCEPTED = {
    "plain": npz_bytes(**GOOD),
    "compressed": npz_bytes(save=np.savez_compressed, **GOOD),
    "positional": npz_bytes(X, N),
    "fortran big-endian": npz_bytes(x=np.asfortranarray(X.astype(">f4")), n=N.astype(">i8")),
    "float16": npz_bytes(x=X.astype(np.float16), n=N),
    "float64": npz_bytes(x=X.astype(np.float64), n=N),
    "integers": npz_bytes(x=X.astype(np.int64), n=N),
}


@pytest.mark.parametrize("form", ACCEPTED)
def test_run_reads_every_form_of_npz(artifact, form):
    done, taken = run_on(artifact, ACCEPTED[form])
    assert (done.stdout, done.stderr) == ("", "")
    assert zipfile.ZipFile(taken).testzip() is None
    np.testing.assert_array_equal(np.load(taken)["y"], X + N, strict=True)


REFUSED = {
    "missing the input 'n'": npz_bytes(x=X),
    "unknown input 'z'": npz_bytes(z=X, **GOOD),
    "shape [2,3]": npz_bytes(x=X.T, n=N),
    "holds 256": npz_bytes(x=X, n=np.array([1, 2, 256])),
    "holds -1": npz_bytes(x=X, n=np.array([1, 2, -1])),
    "holds 16777217": npz_bytes(x=np.full((2, 3), 2**24 + 1), n=N),
    "holds 9223372036854775807": npz_bytes(x=np.full((2, 3), 2**63 - 1), n=N),
    "holds 18446744073709551615": npz_bytes(x=X, n=np.uint64([1, 2, 2**64 - 1])),
    "float32 cannot": npz_bytes(x=np.full((2, 3), 1e300), n=N),
    "must be uint8": npz_bytes(x=X, n=N.astype(np.float32)),
    "'<c8'": npz_bytes(x=X.astype(np.complex64), n=N),
    "'|O'": npz_bytes(x=X.astype(object), n=N),
    "truncated": ACCEPTED["plain"][:-30],
    "CRC": flipped(ACCEPTED["plain"], ACCEPTED["plain"].index(X.tobytes()) + 5),
    "single .npy": npz_bytes(X, save=np.save),
    "empty": b"",
}


@pytest.mark.parametrize("message", REFUSED)
def test_run_refuses_a_bad_npz(artifact, message):
    assert_refused(artifact, REFUSED[message], message)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda good: b"", "empty"),
        (lambda good: good[:-1], "truncated"),
        (lambda good: good + b"\0", "follow its end"),
        (lambda good: flipped(good, 200), "checksum"),
        (lambda good: good.replace(b"\x7fELF", b"\x7fELG"), "checksum"),
        (lambda good: good[:8] + b"\2" + good[9:], "format version 2"),
        (lambda good: sum_model().SerializeToString(), "run camber compile"),
        (lambda good: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_damaged_artifact_is_refused(artifact, damage, message):
    artifact.write_bytes(damage(artifact.read_bytes()))
    assert_refused(artifact, ACCEPTED["plain"], message)
    assert message in camber("inspect", artifact, status=2).stderr


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    x = np.ones(100_000, np.float32)
    artifact = compile_model(make_model([make_node("Neg", ["x"], ["y"])], {"x": x}, ["y"]), tmp_path)
    (tmp_path / "model.onnx").unlink()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert_refused(artifact, npz_bytes(x), "File too large", status=3, preexec_fn=limit)


def test_an_interrupted_compile_leaves_nothing(compiled, tmp_path):
    # A clang that answers --version, and then has its parent ended in the middle of a build.
    clang = tmp_path / "clang"
    clang.write_text('#!/bin/sh\n[ "$1" = --version ] && exec echo clang version 19.0.0\nkill $PPID\nexec sleep 1\n')
    clang.chmod(0o755)
    env = {"CAMBER_CLANG": str(clang), "TMPDIR": str(tmp_path)}
    flags = ["-o", tmp_path / "out", "--jobs", 1]
    camber("compile", compiled.with_suffix(".onnx"), *flags, env=env, status=-signal.SIGTERM)
    assert list(tmp_path.iterdir()) == [clang]


def test_the_next_run_clears_up_after_a_killed_one_and_spares_a_live_one(compiled, tmp_path):
    clang, scratch = tmp_path / "clang", tmp_path / "scratch"
    clang.write_text('#!/bin/sh\n[ "$1" = --version ] && exec echo clang version 19.0.1\nkill -KILL $PPID\n')
    clang.chmod(0o755)
    (scratch / "camber-mine01").mkdir(parents=True)
    command, env = ("compile", compiled.with_suffix(".onnx"), "-o", tmp_path / "out"), {"TMPDIR": str(scratch)}
    with temporary_folder(str(scratch)):
        others = set(scratch.iterdir())
        camber(*command, env=env | {"CAMBER_CLANG": str(clang)}, status=-signal.SIGKILL)
        assert set(scratch.iterdir()) > others
        camber(*command, env=env)
        assert set(scratch.iterdir()) == others
    assert [path.name for path in scratch.iterdir()] == ["camber-mine01"]


def test_an_input_is_never_overwritten(artifact, tmp_path):
    model = save_model(sum_model(), tmp_path / "m.onnx")
    assert "overwrite" in camber("compile", model, "-o", model, status=2).stderr
    assert "overwrite" in camber("run", artifact, "--inputs", model, "--outputs", artifact, status=2).stderr
    assert model.read_bytes() == sum_model().SerializeToString()


def test_outputs_can_go_down_a_pipe(artifact, tmp_path):
    np.savez(tmp_path / "in.npz", **GOOD)
    piped = subprocess.check_output(
        [PROGRAM, "run", artifact, "--inputs", tmp_path / "in.npz", "--outputs", "/dev/fd/1"]
    )
    np.testing.assert_array_equal(np.load(io.BytesIO(piped))["y"], X + N)


def test_a_reader_that_has_gone_is_no_error(artifact, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    for name, value in {"a": 0, "b": 1}.items():
        np.savez(tmp_path / name, **{f"output {i}": [value] for i in range(500)})
    commands = {("devices",): 0, ("--help",): 0, ("inspect", artifact): 0, ("diff", "a.npz", "b.npz"): 1}
    for words, status in commands.items():
        done = subprocess.run([PROGRAM, *words], stdout=writing, stderr=subprocess.PIPE, cwd=tmp_path, check=False)
        assert (done.returncode, done.stderr) == (status, b"")


def test_a_full_stdout_is_an_error():
    with Path("/dev/full").open("w") as full:
        assert subprocess.run([PROGRAM, "devices"], stdout=full, stderr=subprocess.DEVNULL, check=False).returncode == 3


def test_scalars_bools_and_odd_names_survive(tmp_path):
    inputs = {"a/é": np.array(True), "b": np.array([2**63 - 1])}
    nodes = [make_node("Not", ["a/é"], ["not/é"]), make_node("Neg", ["b"], ["c"])]
    outputs = run_artifact(compile_model(make_model(nodes, inputs, ["not/é", "c"]), tmp_path), inputs)
    np.testing.assert_array_equal(outputs["not/é"], np.array(False), strict=True)
    np.testing.assert_array_equal(outputs["c"], -inputs["b"], strict=True)


def test_inspect_tells_the_same_of_a_model_and_its_artifact(compiled):
    model, built = (
        json.loads(camber("inspect", compiled.with_suffix(x), "--json").stdout) for x in (".onnx", ".camber")
    )
    for told in model, built:
        assert [(x["name"], x["shape"], x["dtype"]) for x in told["inputs"] + told["outputs"]] == [
            ("x", [2, 3], "float32"),
            ("n", [3], "uint8"),
            ("y", [2, 3], "float32"),
        ]
        assert told["output_slices"] == {"head": [0, 1], "tail": [1, 3]}
        assert told["metadata"]["odd"] == 'a"\n\x1b'
    assert (built["format_version"], built["kernels"]) == (1, 1)
    assert sorted(built["targets"]) == ["aarch64", "x86-64-v2"]
    assert "\x1b" not in camber("inspect", compiled).stdout


def test_inspect_takes_any_operator_and_any_name(tmp_path):
    model = make_model([make_node("Unheard", ["NAME"], ["y"])], {"NAME": (np.float32, ["batch", 3])}, ["y"])
    path = tmp_path / "m.onnx"
    path.write_bytes(model.SerializeToString().replace(b"NAME", b'\xff"\0x'))
    told = json.loads(camber("inspect", path, "--json").stdout)
    assert told["inputs"] == [{"name": '\ufffd"\0x', "shape": ["batch", 3], "dtype": "float32"}]
    assert '\\xff"\\x00x' in camber("inspect", path).stdout


def test_compile_binds_values_and_shapes(tmp_path):
    inputs = {"x": (np.float32, ["h", "w"]), "a": X, "b": X}
    model = make_model([make_node("Sum", ["x", "a", "b"], ["y"])], inputs, ["y"])
    np.save(tmp_path / "b.npy", X)
    flags = ["--shape", "x=2x3", "--bind", "a=[[1,2,3],[4,5.5,-6]]", "--bind", f"b={tmp_path / 'b.npy'}"]
    artifact = compile_model(model, tmp_path, *flags)
    np.testing.assert_array_equal(run_artifact(artifact, {"x": X})["y"], 2 * X + [[1, 2, 3], [4, 5.5, -6]])
    camber("verify", artifact, "--onnx", tmp_path / "model.onnx")


def test_compile_draws_a_bar_only_on_a_terminal(compiled, tmp_path):
    command = ["compile", "--target", "aarch64", compiled.with_suffix(".onnx"), "-o", tmp_path / "a.camber"]
    plain = camber(*command)
    assert plain.stdout == ""
    assert "compiling" in plain.stderr
    assert "\x1b" not in plain.stderr
    screen, terminal = pty.openpty()
    subprocess.run([PROGRAM, *command], stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"[###" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("frobnicate", "unknown command"),
        ("run a", "--inputs is required"),
        ("compile m -o o --shape x=1x", "1x3x224x224"),
        ("compile m -o o --shape x=1..x3", "1..8x3x224x224"),
        ("compile m -o o --shape x=1..2..3", "1..8x3x224x224"),
        ("compile m -o o --shape x=8..1x3", "the lower bound first"),
        ("compile m -o o --shape x=1..8 --openpilot", "--openpilot needs fixed sizes"),
        ("compile m -o o --shape x=1..8 --state x=y", "--state needs fixed sizes"),
        ("compile m -o o --shape x=1 --shape x=2", "twice"),
        ("compile m -o o --bind x=[[1],2]", "rectangular"),
        ("compile m -o o --state x", "INPUT=OUTPUT"),
        ("compile m -o o --precision half", "exact or fast"),
        ("compile m -o absent/o", "does not exist"),
        ("compile m -o .", "directory"),
        ("bench sum.camber --runs 0", "runs"),
        ("bench sum.camber --hz nan", "a number"),
        ("bench sum.camber --threads -1", "threads"),
        ("bench sum.camber --device tpu", "unknown device"),
        ("verify sum.camber --inputs i", "--golden"),
        ("verify sum.camber --onnx m --atol -1", "tolerance"),
    ],
)
def test_bad_usage(artifact, words, message):
    done = camber(*words.split(), status=2, cwd=artifact.parent)
    assert message in done.stderr
    assert done.stdout == ""


def test_bench_reports_and_profiles(artifact):
    told = json.loads(camber("bench", artifact, "--runs", 5, "--threads", 2, "--profile", "--json").stdout)
    assert (told["device"], told["threads"], told["missed"], len(told["profile"])) == ("cpu", 2, 0, 1)
    assert 0 < told["median_ms"] <= told["p99_ms"] <= told["max_ms"]
    assert min(told["load_ms"], told["first_ms"], told["peak_rss_mib"], told["profile"][0]["median_us"]) > 0
    assert "missed    5 of 5" in camber("bench", artifact, "--runs", 5, "--hz", "1e9").stdout


def test_devices_and_version():
    assert [device["name"] for device in json.loads(camber("devices", "--json", env=NO_OPENCL).stdout)] == ["cpu"]
    assert camber("--version").stdout.startswith("camber 0.")


def test_an_absent_device_or_variant_is_the_environments_fault(artifact, compiled):
    assert "'cuda:0' is not available" in camber("bench", artifact, "--device", "cuda:0", status=3).stderr
    foreign = "aarch64" if platform.machine() == "x86_64" else "x86-64-v2"
    camber("compile", compiled.with_suffix(".onnx"), "-o", artifact, "--target", foreign)
    assert_refused(artifact, ACCEPTED["plain"], f"it holds {foreign}, and the device cpu runs", status=3)


@pytest.mark.skipif(not shutil.which("qemu-x86_64") or platform.machine() != "x86_64", reason="needs qemu-x86_64")
@pytest.mark.parametrize(("cpu", "target"), [("core2duo", None), ("Nehalem", "x86-64-v2"), ("Haswell", "x86-64-v3")])
def test_an_older_processor_runs_or_refuses(compiled, tmp_path, cpu, target):
    if b"__asan_init" in PROGRAM.read_bytes():
        pytest.skip("AddressSanitizer does not run under qemu")
    artifact = compile_model(compiled.with_suffix(".onnx"), tmp_path, "--target", "x86-64")
    command = ["qemu-x86_64", "-cpu", cpu, PROGRAM, "bench", artifact, "--json"]
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode == (0 if target else 3)
    assert json.loads(done.stdout or "{}").get("target") == target
