"""camber.compile and Model.run, with sizes that each step chooses."""

import re

import numpy as np
import pytest
from helpers import assert_matches, save_model
from sized_models import filter_model

import camber


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sizes")
    source = save_model(filter_model(), folder / "filter.onnx")
    camber.compile(source, folder / "pair.camber", shapes={"a": [(0, 8), 3], "b": ["0..8", 3]})
    camber.compile(source, folder / "text.camber", shapes={"a": "0..8x3", "b": "0..8x3"})
    assert (folder / "pair.camber").read_bytes() == (folder / "text.camber").read_bytes()
    return camber.load(folder / "pair.camber")


def case(rows):
    a, b = np.random.default_rng(rows).standard_normal((2, rows, 3), np.float32)
    return {"a": a, "b": b}, {"sum": a + b, "kept": (a + b)[a + b > 0]}


def test_specs_have_both_bounds(model):
    assert (model.inputs["a"].least_shape, model.inputs["a"].shape) == ((0, 3), (8, 3))
    assert str(model.outputs["sum"]) == "float32 [0..8, 3]"
    assert (model.outputs["sum"].bounded_axis, model.outputs["kept"].bounded_axis) == (None, 0)
    assert model.output_shapes({"a": (2, 3), "b": (2, 3)})["sum"] == (2, 3)


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray])
def test_results_have_their_true_shapes_and_their_own_memory(model, convert):
    cases = [case(rows) for rows in (3, 8, 0, 1)]
    results = [model.run({name: convert(array) for name, array in inputs.items()}) for inputs, _ in cases]
    for result, (_, expected) in zip(results, cases, strict=True):
        assert_matches(result, expected, 0)
        assert all(array.flags.owndata for array in result.values())


@pytest.mark.parametrize("shape", [(2, 3), (8, 3), (7,)])
def test_the_callers_buffers_are_filled_from_the_front(model, shape):
    inputs, expected = case(2)
    out = {"sum": np.full(shape, 9, np.float32), "kept": np.full(model.outputs["kept"].shape, 9, np.float32)}
    result = model.run(inputs, out)
    assert_matches(result, expected, 0)
    assert np.shares_memory(result["sum"], out["sum"])
    assert (out["sum"].ravel()[6:] == 9).all()
    assert not out["kept"][len(expected["kept"]) :].any()


@pytest.mark.parametrize(
    ("a", "b", "out", "cause"),
    [
        ((9, 3), (9, 3), None, "'a' must have the shape [0..8,3], not [9,3]"),
        ((6,), (2, 3), None, "not [6]"),
        ((2, 3), (3, 3), None, "[3,3]"),
        ((2, 3), (2, 3), (3, 3), "must be float32 [2, 3] or [8, 3], or flat with at least 6 elements"),
    ],
)
def test_other_shapes_are_named(model, a, b, out, cause):
    inputs = {"a": np.ones(a, np.float32), "b": np.ones(b, np.float32)}
    with pytest.raises(camber.Error, match=re.escape(cause)):
        model.run(inputs, out and {"sum": np.empty(out, np.float32)})
    inputs, expected = case(2)
    assert_matches(model.run(inputs), expected, 0)
