"""camber.onnxruntime, beside the real ONNX Runtime."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as real
import pytest
from helpers import PACKAGE_ON_PATH, make_model, run_tool, save_model
from onnx.helper import make_node

import camber
import camber.onnxruntime as ort
from camber.onnxruntime.capi import onnxruntime_pybind11_state as errors

F32 = np.float32
FEED = {"x": np.arange(12, dtype=F32).reshape(2, 3, 2), "k": np.array(3)}


def small_model():
    model = make_model(
        [make_node("Add", ["x", "w"], ["y"]), make_node("Neg", ["k"], ["z"])],
        {"x": (F32, ["n", None, 2]), "k": (np.int64, [])},
        {"y": (F32, ["n", None, 2]), "z": (np.int64, [])},
        {"w": F32([1, 2])},
        metadata={"character": "a\nb"},
    )
    model.producer_name, model.domain, model.doc_string, model.graph.doc_string = "maker", "org", "model", "graph"
    return model


def both(model):
    return [each.InferenceSession(model.SerializeToString()) for each in (ort, real)]


def assert_same(ours, theirs):
    assert type(ours) is list
    for actual, expected in zip(ours, theirs, strict=True):
        assert (type(actual), actual.flags.writeable) == (np.ndarray, True)
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.fixture(scope="module")
def sessions():
    return both(small_model())


@pytest.fixture
def entries(tmp_path, monkeypatch):
    """entries() is the number of artifacts in a cache that starts empty."""
    monkeypatch.setenv("CAMBER_CACHE_DIR", str(tmp_path / "cache"))
    return lambda: len(list((tmp_path / "cache" / "models").glob("*.camber")))


@pytest.mark.parametrize("names", [None, [], ["z"], ("z", "y", "z")])
@pytest.mark.parametrize("x", [FEED["x"], FEED["x"][::-1, :2], [[[1, 2.5]]], np.zeros((0, 1, 2), F32)])
def test_results(sessions, names, x):
    assert_same(*(each.run(names, FEED | {"x": x}) for each in sessions))


@pytest.mark.parametrize("version", [None, 7])
def test_descriptions(version):
    model = small_model()
    if version:
        model.model_version = version

    def described(session):
        ports = [(port.name, port.type, port.shape) for port in session.get_inputs() + session.get_outputs()]
        meta = session.get_modelmeta()
        facts = {name: getattr(meta, name) for name in dir(meta) if not name.startswith("_")}
        return ports, facts, session.get_providers(), session.get_provider_options()

    ours, theirs = map(described, both(model))
    assert ours == theirs


def test_a_fixed_model_completes_its_outputs_and_keeps_float16():
    x = np.float16([[1, -2, 3]])
    ours, theirs = both(make_model([make_node("Neg", ["x"], ["y"])], {"x": x}, {"y": (np.float16, None)}))
    assert [str(port) for port in ours.get_outputs()] == [str(port) for port in theirs.get_outputs()]
    assert_same(ours.run(None, {"x": x}), theirs.run(None, {"x": x}))


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_defaults(kind):
    ours, theirs = getattr(ort, kind)(), getattr(real, kind)()
    for name in dir(theirs):
        if not name.startswith("_") and not callable(value := getattr(theirs, name)):
            assert getattr(ours, name) == getattr(value, "value", value), name
    with pytest.raises(AttributeError):
        ours.misspelt = 1


@pytest.mark.parametrize("kind", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_enums(kind):
    theirs = {name: int(each) for name, each in getattr(real, kind).__members__.items()}
    assert dict(getattr(ort, kind).__members__) == theirs


def raised_by(call, *arguments):
    with pytest.raises(Exception, match=r".") as caught:
        call(*arguments)
    return caught.type.__name__


@pytest.mark.parametrize(
    ("names", "feed"),
    [
        (None, {"x": FEED["x"]}),
        (None, FEED | {"extra": FEED["k"]}),
        (None, FEED | {"x": FEED["x"].astype(np.float64)}),
        (None, FEED | {"x": FEED["x"].astype(np.float16)}),
        (None, FEED | {"x": FEED["x"][0]}),
        (None, FEED | {"x": np.ones((1, 1, 3), F32)}),
        (None, FEED | {"k": 3}),
        (["absent"], FEED),
        ("y", FEED),
    ],
)
def test_errors_of_a_run(sessions, names, feed):
    ours, theirs = (raised_by(each.run, names, feed) for each in sessions)
    assert ours == theirs


@pytest.mark.parametrize("model", ["absent.onnx", b"junk", Path(__file__), 3])
def test_errors_of_a_load(model):
    assert raised_by(ort.InferenceSession, model) == raised_by(real.InferenceSession, model)


def test_an_unknown_operator_is_named_with_its_file(tmp_path):
    model = make_model([make_node("Mystery", ["x"], ["y"], domain="org")], {"x": (F32, [1])}, ["y"])
    path = save_model(model, tmp_path / "odd.onnx")
    with pytest.raises(errors.Fail, match=f"(?s){path}.*Mystery"):
        ort.InferenceSession(path)


def test_what_would_change_results_is_refused(sessions):
    options = ort.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    with pytest.raises(errors.NotImplemented, match="denormal"):
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
    with pytest.raises(errors.NotImplemented, match="custom operators"):
        options.register_custom_ops_library("ops.so")
    with pytest.raises(errors.Fail, match="terminate"):
        sessions[0].run(None, FEED, ort.RunOptions(terminate=True))


def test_a_named_size_can_be_fixed():
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("n", 2)
    session = ort.InferenceSession(small_model().SerializeToString(), options)
    assert session.get_inputs()[0].shape == [2, None, 2]
    assert session.run(["y"], FEED)[0].shape == (2, 3, 2)
    with pytest.raises(errors.InvalidArgument, match="invalid dimensions"):
        session.run(None, FEED | {"x": FEED["x"][:1]})


def test_an_absent_provider_warns_and_is_passed_over():
    providers = ["TensorrtExecutionProvider", ("CPUExecutionProvider", {"arena_extend_strategy": "kSameAsRequested"})]
    with pytest.warns(UserWarning, match="TensorrtExecutionProvider"):
        session = ort.InferenceSession(small_model().SerializeToString(), providers=providers)
    assert session.get_providers() == ["CPUExecutionProvider"]


def test_bounds_widen_after_the_file_has_gone(tmp_path, entries):
    path = save_model(small_model(), tmp_path / "m.onnx")
    ours, theirs = ort.InferenceSession(path), real.InferenceSession(path)
    path.unlink()
    for shape, compiled in [((1, 5), 1), ((16, 64), 1), ((17, 3), 2), ((2, 5000), 3), ((200, 900), 3), ((1, 1), 3)]:
        feed = FEED | {"x": np.random.default_rng(0).random((*shape, 2), F32)}
        assert_same(ours.run(None, feed), theirs.run(None, feed))
        assert entries() == compiled


def test_changed_external_data_is_not_mixed_in(tmp_path):
    def save(weights):
        model = make_model([make_node("Add", ["x", "w"], ["y"])], {"x": (F32, ["n", 2])}, ["y"], {"w": F32(weights)})
        (tmp_path / "w").unlink(missing_ok=True)
        onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w", size_threshold=0)
        return ort.InferenceSession(tmp_path / "m.onnx")

    one, many = {"x": np.zeros((1, 2), F32)}, {"x": np.zeros((99, 2), F32)}
    first = save([1, 2])
    assert first.run(None, one)[0].tolist() == [[1, 2]]
    assert save([3, 4]).run(None, one)[0].tolist() == [[3, 4]]
    assert first.run(None, one)[0].tolist() == [[1, 2]]
    with pytest.raises(errors.Fail, match="has changed"):
        first.run(None, many)


def test_sizes_of_one_name_may_differ_and_a_misfit_fails():
    ours, theirs = both(make_model([make_node("Add", ["a", "b"], ["y"])], dict.fromkeys("ab", (F32, ["n"])), ["y"]))
    for sizes in [(3, 3), (1, 3), (4, 4)]:
        feed = {name: np.arange(1, size + 1, dtype=F32) for name, size in zip("ab", sizes, strict=True)}
        assert_same(ours.run(None, feed), theirs.run(None, feed))
    with pytest.raises(errors.Fail, match="Add"):
        ours.run(None, {"a": np.ones(2, F32), "b": np.ones(3, F32)})


def test_an_input_that_the_compiler_must_know():
    inputs = {"x": (F32, [2, 3]), "axes": (np.int64, [1])}
    ours, theirs = both(make_model([make_node("ReduceSum", ["x", "axes"], ["y"])], inputs, ["y"]))
    feed = {"x": np.arange(6, dtype=F32).reshape(2, 3), "axes": np.array([0])}
    for axis in (0, 1, 0):
        feed["axes"][0] = axis
        assert_same(ours.run(None, feed), theirs.run(None, feed))


def test_a_size_that_cannot_stay_free():
    inputs = {"x": (F32, [1, 1, 8]), "kernel": (F32, [1, 1, "k"])}
    ours, theirs = both(make_model([make_node("Conv", ["x", "kernel"], ["y"])], inputs, ["y"]))
    for size in (3, 5):
        feed = {"x": np.arange(8, dtype=F32).reshape(1, 1, 8), "kernel": np.ones((1, 1, size), F32)}
        assert_same(ours.run(None, feed), theirs.run(None, feed))


def resident_bytes():
    return int(Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0]) * 1024


def test_threads_run_at_once_and_share_the_weights(entries):
    weights = np.random.default_rng(0).integers(-3, 4, (2048, 4096)).astype(F32) + F32(2**-12)
    model = make_model([make_node("MatMul", ["x", "w"], ["y"])], {"x": (F32, ["n", 2048])}, ["y"], {"w": weights})
    session = ort.InferenceSession(model.SerializeToString())

    def work(row):
        x = np.eye(1 + row % 4, 2048, row, F32)
        return np.array_equal(session.run(None, {"x": x})[0], weights[row : row + len(x)])

    assert work(0)
    before = resident_bytes()
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(90)))
    assert resident_bytes() - before < weights.nbytes
    assert entries() == 1


def test_install_serves_other_packages_and_a_forked_child(tmp_path):
    script = """
import os, sys, numpy, camber.onnxruntime
camber.onnxruntime.install()
import onnxruntime
from onnxruntime.capi import _pybind_state
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
assert onnxruntime is camber.onnxruntime and issubclass(Fail, camber.Error) and "onnx" not in sys.modules
session = _pybind_state.InferenceSession(sys.argv[1])
total = lambda n: session.run(["y"], {"x": numpy.zeros((n, 1, 2), "f"), "k": numpy.array(1)})[0].sum()
print(total(1), flush=True)
if os.fork() == 0:
    print(total(2), total(20))
else:
    sys.exit(os.wait()[1])
"""
    path = save_model(small_model(), tmp_path / "m.onnx")
    done = run_tool(sys.executable, "-c", script, path, env=PACKAGE_ON_PATH, timeout=120)
    assert done.stdout.split() == ["3.0", "6.0", "60.0"]


def test_install_refuses_to_replace_the_real_one():
    with pytest.raises(camber.Error, match="imported already"):
        ort.install()


def test_cudas_provider_is_cambers_cuda(tmp_path, gpu):
    script = """
import sys, numpy, camber, camber.onnxruntime as ort
assert ort.get_device() == "GPU"
providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
session = ort.InferenceSession(sys.argv[1], providers=providers)
assert session.get_providers() == ort.get_available_providers() == ["CUDAExecutionProvider", "CPUExecutionProvider"]
feeds = [{"x": numpy.zeros((n, 1, 2), "f"), "k": numpy.array(1)} for n in (2, 3)]
print(*(session.run(["y"], feed)[0].sum() for feed in feeds))
model = camber.load(sys.argv[1], device="cuda")
print(model.run(feeds[1])["y"].sum(), model.device)
"""
    path = save_model(small_model(), tmp_path / "m.onnx")
    done = run_tool(sys.executable, "-c", script, path, env=gpu | {"CAMBER_CACHE_DIR": str(tmp_path)})
    assert done.stdout.split() == ["6.0", "9.0", "9.0", "cuda:0"]
    targets = [camber._native.describe_artifact(bytes(each))["targets"] for each in tmp_path.glob("models/*.camber")]
    assert {target.partition(":")[0] for each in targets for target in each} == {"cuda"}
