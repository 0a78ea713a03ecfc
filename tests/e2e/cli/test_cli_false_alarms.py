"""verify passes models that are hard for float32 or particular about their inputs, and still finds a fault in each."""

import numpy as np
import pytest
from helpers import camber, compile_model, make_model, oracle, run_oracle, save_model
from onnx import TensorProto
from onnx.helper import make_node as node

F32 = np.float32


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(F32)


def requantised(source, result):
    return [
        node("QuantizeLinear", [source, "step", "zero"], [f"{result}_levels"]),
        node("DequantizeLinear", [f"{result}_levels", "step", "zero"], [result]),
    ]


def quantised(fault, layers=1):
    """Some values lie so near the middle of two levels that float32 and float64 round them apart."""
    weights = {"step": F32(0.01), "zero": np.uint8(128)}
    nodes = []
    for layer in range(layers):
        weights[f"w{layer}"] = normal(64, 64, seed=layer) / 8
        nodes += [node("MatMul", [f"x{layer}", f"w{layer}"], [f"s{layer}"]), *requantised(f"s{layer}", f"x{layer + 1}")]
    weights[f"w{layers - 1}"][:, 5] *= 1 + 0.05 * fault
    return make_model(nodes, {"x0": (F32, [4096, 64])}, [f"x{layers}"], weights)


def deeply_quantised(fault):
    return quantised(fault, layers=4)


def cancelling(fault):
    """The first column is a difference of large sums. The fault is small, and in another."""
    w = normal(128, 4)
    w[:, 0] = np.concatenate([1e4 * np.abs(w[:64, 0]), -1e4 * np.abs(w[:64, 0])])
    w[3, 1] += 0.02 * fault
    nodes = [node("Concat", ["x", "x"], ["twice"], axis=1), node("MatMul", ["twice", "w"], ["y"])]
    return make_model(nodes, {"x": (F32, [256, 64])}, ["y"], {"w": w})


def cancelling_in_a_state(fault):
    nodes = [
        node("Add", ["x", "big"], ["lifted"]),
        node("Sub", ["lifted", "big"], ["next"]),
        node("Mul", ["s", "gain"], ["y"]),
    ]
    ports = {"x": (F32, [64]), "s": (F32, [64])}
    return make_model(nodes, ports, ["y", "next"], {"big": F32(1e5), "gain": F32(1 + fault)})


def mask_cast_to_bool(fault):
    nodes = [
        node("Cast", ["mask"], ["hidden"], to=TensorProto.BOOL),
        node("Mul", ["x", "gain"], ["scores"]),
        node("Where", ["hidden", "never", "scores"], ["masked"]),
        node("Softmax", ["masked"], ["y"]),
    ]
    weights = {"never": F32(-np.inf), "gain": F32(1 + 0.1 * fault)}
    return make_model(nodes, {"mask": (F32, [8]), "x": (F32, [8])}, ["y"], weights)


def encoder(fault):
    """As BERT: two tables, and a mask that overflows float32 unless it is 0 or 1. The fault is in the late rows."""
    words = normal(50, 8)
    words[25:] += 0.1 * fault
    nodes = [
        node("Gather", ["words", "ids"], ["word"]),
        node("Gather", ["kinds", "kind_ids"], ["kind"]),
        node("Add", ["word", "kind"], ["tokens"]),
        node("Cast", ["mask"], ["shown"], to=TensorProto.FLOAT),
        node("Sub", ["one", "shown"], ["hidden"]),
        node("Mul", ["hidden", "least"], ["penalty"]),
        node("Transpose", ["tokens"], ["keys"]),
        node("MatMul", ["tokens", "keys"], ["scores"]),
        node("Add", ["scores", "penalty"], ["masked"]),
        node("Softmax", ["masked"], ["shares"]),
        node("MatMul", ["shares", "tokens"], ["y"]),
    ]
    weights = {"words": words, "kinds": normal(2, 8, seed=1), "one": F32(1), "least": np.finfo(F32).min}
    return make_model(nodes, dict.fromkeys(["ids", "kind_ids", "mask"], (np.int64, [16])), ["y"], weights)


def saturated(fault):
    """Only in double precision do the inputs change the output."""
    nodes = [node("Add", ["x", "bias"], ["z"]), node("Sigmoid", ["z"], ["y"])]
    return make_model(nodes, {"x": (F32, [4])}, ["y"], {"bias": F32(25 - 22 * fault)})


@pytest.mark.parametrize(
    ("model", "needs_leeway"),
    [
        (quantised, True),
        (deeply_quantised, True),
        (cancelling, True),
        (cancelling_in_a_state, True),
        (mask_cast_to_bool, False),
        (encoder, False),
        (saturated, False),
    ],
)
def test_the_right_model_passes_and_a_planted_fault_does_not(tmp_path, model, needs_leeway):
    flags = ("--state", "s=next") if model is cancelling_in_a_state else ()
    artifact = compile_model(model(0), tmp_path, *flags)
    said = camber("verify", artifact, "--onnx", tmp_path / "model.onnx").stdout
    assert ("float32's rounding explains the other" in said) == needs_leeway
    assert "NaN" not in said
    faulty = save_model(model(1), tmp_path / "faulty.onnx")
    assert "FAIL  output" in camber("verify", artifact, "--onnx", faulty, status=1).stdout


def test_a_tolerance_of_the_users_own_gets_no_leeway(tmp_path):
    artifact = compile_model(cancelling(0), tmp_path)
    camber("verify", artifact, "--onnx", tmp_path / "model.onnx", "--atol", 1e-3, status=1)


@pytest.mark.parametrize("model", [quantised, deeply_quantised])
def test_goldens_carry_the_same_leeway_and_still_catch_the_fault(tmp_path, model):
    path, cache = save_model(model(0), tmp_path / "m.onnx"), ("--cache", tmp_path / "cache")
    camber("tank", "push", "m", path, "--to", tmp_path / "tank", *cache)
    artifact = camber("tank", "pull", "m", "--from", tmp_path / "tank", *cache).stdout.strip()
    inputs, golden = (next((tmp_path / "cache").rglob(name)) for name in ("inputs.npz", "golden.npz"))
    files = ("--inputs", inputs, "--golden", golden)
    assert "float32's rounding explains the other" in camber("verify", artifact, *files).stdout
    camber("verify", artifact, *files, "--atol", 1e-3, status=1)
    camber("verify", compile_model(model(1), tmp_path), *files, status=1)


def test_a_publishers_golden_of_a_quantised_model_passes_only_if_it_is_right(tmp_path):
    path, inputs = save_model(deeply_quantised(0), tmp_path / "m.onnx"), {"x0": normal(4096, 64) / 2}
    np.savez(tmp_path / "in.npz", **inputs)
    for fault in (1, 0):
        np.savez(tmp_path / "out.npz", **run_oracle(oracle(deeply_quantised(fault)), inputs))
        golden = ("--golden", tmp_path / "in.npz", tmp_path / "out.npz")
        camber("tank", "push", "m", path, "--to", tmp_path / "tank", *golden, status=fault)
    camber("tank", "pull", "m", "--from", tmp_path / "tank", "--cache", tmp_path / "cache")


def test_an_encoder_is_pushed_with_goldens_that_it_could_really_be_given(tmp_path):
    model = save_model(encoder(0), tmp_path / "encoder.onnx")
    cache = ("--cache", tmp_path / "cache")
    camber("tank", "push", "encoder", model, "--to", tmp_path / "tank", *cache)
    camber("tank", "pull", "encoder", "--from", tmp_path / "tank", *cache)
    stored = next((tmp_path / "cache").rglob("inputs.npz"))
    with np.load(stored) as inputs:
        assert set(inputs["mask"]) == set(inputs["kind_ids"]) == {0, 1}
        assert 25 <= inputs["ids"].max() < 50
