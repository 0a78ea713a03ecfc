"""The program, camber.golden and the tank, with sizes that each step chooses."""

import json

import numpy as np
import pytest
from helpers import assert_matches, camber, compile_model, oracle, run_artifact, run_module, run_oracle, save_model
from sized_models import BOUNDS, picture, skip_model


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return save_model(skip_model(), tmp_path_factory.mktemp("sizes") / "skip.onnx")


@pytest.fixture(scope="module")
def artifact(source):
    return compile_model(source, source.parent, "--shape", f"x={BOUNDS}", "--retargetable")


def assert_runs(artifact, source, batch, width):
    inputs = picture(batch, width)
    assert_matches(run_artifact(artifact, inputs), run_oracle(oracle(source), inputs))


@pytest.mark.parametrize(("batch", "width"), [(1, 4), (3, 22), (4, 64)])
def test_run_gives_true_shapes(artifact, source, batch, width):
    assert_runs(artifact, source, batch, width)


@pytest.mark.parametrize(
    ("batch", "width", "cause"),
    [(5, 8, "[1..4,3,8,4..64], not [5,3,8,8]"), (1, 2, "not [1,3,8,2]"), (2, 9, "'x' of the shape [2,3,8,9]: ")],
)
def test_run_names_a_size_that_it_cannot_take(artifact, tmp_path, batch, width, cause):
    np.savez(tmp_path / "in.npz", **picture(batch, width))
    done = camber("run", artifact, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz", status=2)
    assert cause in done.stderr
    assert not (tmp_path / "out.npz").exists()


def test_inspect_shows_the_bounds(artifact):
    described = json.loads(camber("inspect", artifact, "--json").stdout)
    assert described["inputs"][0]["shape"] == ["1..4", 3, 8, "4..64"]
    assert described["outputs"][0]["shape"][:3] == ["1..4", 5, 8]
    assert "[1..4,3,8,4..64]" in camber("inspect", artifact).stdout


def test_bench_says_its_size(artifact):
    def bench(*flags, **options):
        return camber("bench", artifact, "--runs", 2, *flags, **options)

    assert "x=2x3x8x16" in bench("--profile").stdout
    assert json.loads(bench("--json", "--shape", "x=3x3x8x10").stdout)["shapes"] == {"x": [3, 3, 8, 10]}
    assert "cannot take 'x' of the shape [3,3,8,11]" in bench("--shape", "x=3x3x8x11", status=2).stderr


def test_verify_checks_both_ends(artifact, source):
    checked = camber("verify", artifact, "--onnx", source).stdout
    assert all(f"x={shape}" in checked for shape in ("1x3x8x4", "2x3x8x16", "4x3x8x64"))
    assert "takes x=3x3x8x6\n" in camber("verify", artifact, "--onnx", source, "--shape", "x=3x3x8x6").stdout


def test_verify_names_the_size_of_a_mismatch(artifact, tmp_path):
    other = skip_model()
    other.graph.node[-1].op_type = "Sub"
    found = camber("verify", artifact, "--onnx", save_model(other, tmp_path / "other.onnx"), status=1).stdout
    assert " at x=" in found
    assert "the first to differ is" in found


@pytest.mark.parametrize(
    ("place", "shape"), [("least", (1, 3, 8, 4)), ("middle", (2, 3, 8, 16)), ("most", (4, 3, 8, 64))]
)
def test_goldens(artifact, source, tmp_path, place, shape):
    files = ("--inputs", tmp_path / "in.npz", "--golden", tmp_path / "out.npz")
    run_module("camber.golden", source, "--shape", f"x={BOUNDS}", "--at", place, *files)
    assert np.load(tmp_path / "in.npz")["x"].shape == shape
    camber("verify", artifact, *files)


def test_retarget_keeps_the_bounds(artifact, source, tmp_path):
    camber("retarget", artifact, "--target", "host", "-o", tmp_path / "again.camber")
    assert_runs(tmp_path / "again.camber", source, 3, 6)


@pytest.mark.slow
def test_tuning_says_its_size(source, tmp_path):
    done = camber("compile", source, "-o", tmp_path / "tuned.camber", "--shape", f"x={BOUNDS}", "--tune")
    assert "tuning at x=2x3x8x16" in done.stderr
    assert_runs(tmp_path / "tuned.camber", source, 3, 6)


def test_a_tank_keeps_the_bounds(artifact, source, tmp_path):
    push = ("tank", "push", "skip", source, "--to", tmp_path / "tree", "--shape")
    assert "differ in --shape" in camber(*push, "x=2..4x3x8x4..64", "--artifact", artifact, status=2).stderr
    camber(*push, f"x={BOUNDS}")
    pulled = camber("tank", "pull", "skip", "--from", tmp_path / "tree", "--cache", tmp_path / "cache").stdout.strip()
    (tmp_path / "pulled.camber").symlink_to(pulled)
    assert_runs(tmp_path / "pulled.camber", source, 3, 6)
