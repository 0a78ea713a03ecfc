"""Several targets in one file, `retarget`, `--tune`, the precision `fast`, and the profile."""

import json
import os
import re
import shutil

import numpy as np
import onnx
import pytest
from cameras import road_picture
from helpers import assert_matches, camber, compile_model, make_model, oracle, random_inputs, run_artifact, run_oracle
from onnx import helper

# The stand-in for a program on Arm emulates the plainest processor that has the variant.
FAST_VARIANT = ("--target", "aarch64+fp16") if "aarch64" in os.environ.get("CAMBER_PROGRAM", "") else ()

RNG = np.random.default_rng(0)
X = RNG.standard_normal((1, 40, 12, 12), np.float32)


def two_layers():
    nodes = [helper.make_node("Conv", ["x", "w"], ["h"]), helper.make_node("Conv", ["h", "d"], ["y"], group=64)]
    weights = {
        "w": RNG.standard_normal((64, 40, 1, 1), np.float32),
        "d": RNG.standard_normal((64, 1, 3, 3), np.float32),
    }
    return make_model(nodes, {"x": X}, ["y"], weights)


def described(artifact):
    return json.loads(camber("inspect", artifact, "--json").stdout)


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    "which", [("driving_policy",), pytest.param(("driving_supercombo", 1), marks=pytest.mark.slow)], ids=str
)
def test_four_targets_share_one_copy_of_the_weights(which, standin, tmp_path):
    model = standin(*which)
    artifact = compile_model(model, tmp_path, "--target", "x86-64", "--target", "aarch64")
    assert described(artifact)["targets"] == ["x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"]
    assert artifact.stat().st_size < 1.1 * model.stat().st_size


def test_retarget_needs_nothing_but_the_artifact(tmp_path):
    model, source = two_layers(), tmp_path / "source"
    expected = run_oracle(oracle(model), {"x": X})
    (source / "data").mkdir(parents=True)
    onnx.save(model, source / "m.onnx", save_as_external_data=True, location="data/weights.bin")
    direct = compile_model(source / "m.onnx", tmp_path, "--retargetable").read_bytes()
    foreign = compile_model(source / "m.onnx", tmp_path, "--retargetable", "--target", "aarch64")
    shutil.rmtree(source)

    camber("retarget", foreign, "--target", "host", "-o", tmp_path / "here.camber")
    assert (tmp_path / "here.camber").read_bytes() == direct
    assert_matches(run_artifact(tmp_path / "here.camber", {"x": X}), expected)


def test_the_help_names_every_kind_of_target(tmp_path):
    onnx.save(two_layers(), tmp_path / "m.onnx")
    refusal = camber("compile", tmp_path / "m.onnx", "-o", tmp_path / "m.camber", "--target", "abacus", status=2).stderr
    targets = refusal.split("the targets are ")[1].strip().split(", ")
    said = camber("compile", "--help").stdout
    assert "amd:gfxXXXX" in targets
    assert [name for name in targets if re.sub("-v[2-4]|:sm_XX", "", name) not in said] == []


def test_retarget_says_what_a_plain_artifact_lacks(tmp_path):
    artifact = compile_model(two_layers(), tmp_path)
    done = camber("retarget", artifact, "--target", "aarch64", "-o", tmp_path / "out.camber", status=2)
    assert "--retargetable" in done.stderr


def test_tuning_is_remembered_and_keeps_the_results(tmp_path):
    model, env = two_layers(), {"CAMBER_CACHE_DIR": str(tmp_path / "cache")}
    default = run_artifact(compile_model(model, tmp_path), {"x": X})
    first = camber("compile", tmp_path / "model.onnx", "-o", tmp_path / "a.camber", "--tune", env=env)
    records = {path: path.stat().st_mtime_ns for path in (tmp_path / "cache" / "tuning").iterdir()}
    assert len(records) == 1
    assert re.search(r"tuning \S+ gained \d+\.\d%: .* ms in place of [\d.]+ ms", first.stderr)
    camber("compile", tmp_path / "model.onnx", "-o", tmp_path / "b.camber", "--tune", env=env)
    assert records == {path: path.stat().st_mtime_ns for path in records}
    assert (tmp_path / "a.camber").read_bytes() == (tmp_path / "b.camber").read_bytes()
    assert_matches(run_artifact(tmp_path / "a.camber", {"x": X}), default, tolerance=0)


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_a_small_image_with_many_channels_has_tasks_for_many_threads(precision, tmp_path):
    nodes = [helper.make_node("Conv", ["x", "w"], ["y"], pads=[1] * 4)]
    weights = {"w": RNG.standard_normal((256, 256, 3, 3), np.float32)}
    model = make_model(nodes, {"x": np.zeros((1, 256, 14, 14), np.float32)}, ["y"], weights)
    compile_model(model, tmp_path, "--target", "x86-64-v4", "--precision", precision, "--dump", tmp_path / "dump")
    grid = re.search(r"tile \S+ grid ([\dx]+)", (tmp_path / "dump" / "x86-64-v4" / "schedule.txt").read_text())[1]
    assert np.prod([int(count) for count in grid.split("x")]) >= (8 if precision == "exact" else 4)


def test_fast_on_aarch64_is_a_variant_beside_one_that_runs_anywhere(tmp_path):
    onnx.save(two_layers(), tmp_path / "m.onnx")
    flags = ("--precision", "fast", "--target", "aarch64", "--target", "x86-64-v3", "--target", "x86-64-v2=exact")
    camber("compile", tmp_path / "m.onnx", "-o", tmp_path / "m.camber", *flags)
    precisions = {variant["target"]: variant["precision"] for variant in described(tmp_path / "m.camber")["variants"]}
    assert precisions == {"aarch64": "exact", "aarch64+fp16": "fast", "x86-64-v2": "exact", "x86-64-v3": "fast"}


def test_fast_matmuls_also_get_a_variant_for_amx(tmp_path):
    weights = {"w": RNG.standard_normal((200, 90), np.float32)}
    model = make_model(
        [helper.make_node("MatMul", ["x", "w"], ["y"])], {"x": np.zeros((70, 200), np.float32)}, ["y"], weights
    )
    artifact = compile_model(model, tmp_path, "--target", "x86-64-v4=fast", "--dump", tmp_path / "dump")
    assert set(described(artifact)["targets"]) == {"x86-64-v4", "x86-64-v4+amx"}
    assert "amx_int16_matmul" in (tmp_path / "dump" / "x86-64-v4+amx" / "schedule.txt").read_text()


def assert_fast_is_close(model, reference, folder, limit, fit=lambda x: x):
    session = oracle(reference)
    inputs = {name: fit(x) for name, x in random_inputs(session).items()}
    actual = run_artifact(compile_model(model, folder, "--precision", "fast"), inputs, *FAST_VARIANT)
    for name, expected in run_oracle(session, inputs).items():
        assert relative_error(actual[name].astype(float), expected.astype(float)) <= limit, name


@pytest.mark.parametrize("name", ["dmonitoring_model", pytest.param("driving_supercombo", marks=pytest.mark.slow)])
def test_fast_keeps_its_promise_on_the_standins(name, standin, tmp_path):
    model = standin(name, width=1)
    assert_fast_is_close(model, model.with_suffix(".fp32.onnx"), tmp_path, 2e-3)


SLOW_TRAINED = ["openseeface_landmarks0", "twinlitenet", "ultraface_rfb_320", "yolox_nano", "yunet_2023mar"]


@pytest.mark.parametrize(
    "name", ["dmonitoring_model_0.8.9", *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_TRAINED)]
)
def test_fast_keeps_its_promise_on_trained_models(name, data, tmp_path):
    model = data / "models" / f"{name}.onnx"
    takes_bytes = name.startswith(("yolox", "yunet"))
    assert_fast_is_close(model, model, tmp_path, 1e-2, lambda x: road_picture(data, x.shape) if takes_bytes else x)


def test_the_trace_holds_the_profile(tmp_path):
    artifact = compile_model(two_layers(), tmp_path)
    report = json.loads(camber("bench", artifact, "--runs", 3, "--trace", tmp_path / "trace.json", "--json").stdout)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [(event["name"], event["dur"]) for event in events] == [
        (r["label"], r["median_us"]) for r in report["profile"]
    ]
    assert events[1]["ts"] == events[0]["dur"]
    product = report["profile"][0]
    assert product["share_of_limit"] >= 0.999 * product["gflop_per_s"] / report["limits"]["gflop_per_s"] > 0
