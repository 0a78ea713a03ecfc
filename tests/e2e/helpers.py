"""What the tests of the program share: running it, building small models, and ONNX Runtime as the oracle."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import alone starts reporting to Microsoft
import onnxruntime

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CAMBER_PROGRAM", ROOT / "build" / "camber")).resolve()
TARGET = os.environ.get("CAMBER_TEST_TARGET")  # for compile_model, in place of the host
OPENCL_FORM = os.environ.get("CAMBER_TEST_OPENCL_FORM", "buffers")
ON_TARGET = ("--device", "opencl", "--opencl-form", OPENCL_FORM) if TARGET == "opencl" else ()  # `auto` skips PoCL
PACKAGE_ON_PATH = {"PYTHONPATH": str(ROOT / "build" / "python")}


def run_tool(*arguments, status=0, env=None, **options):
    """Run any program, check its exit status, and return the finished process. `env` adds to the environment."""
    command = [str(word) for word in arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), check=False, **options)
    assert done.returncode == status, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def camber(*arguments, **options):
    return run_tool(PROGRAM, *arguments, **options)


def run_module(name, *arguments, **options):
    """Run `python -m name` with the build's package on the path."""
    return run_tool(sys.executable, "-m", name, *arguments, env=PACKAGE_ON_PATH, **options)


def install(build, folder):
    """Then move it, which must do no harm."""
    run_tool("cmake", "--install", build, "--prefix", folder / "staged", "--strip")
    return (folder / "staged").rename(folder / "moved")


def compile_model(model, folder, *flags):
    """Compile a ModelProto or an ONNX file into `folder`, and return the artifact's path."""
    if isinstance(model, onnx.ModelProto):
        model = save_model(model, folder / "model.onnx")
    artifact = folder / f"{model.stem}.camber"
    if TARGET and "--target" not in flags:
        flags += ("--target", TARGET)
    camber("compile", model, "-o", artifact, *flags)
    return artifact


def run_artifact(artifact, inputs, *flags):
    """Run one step on a dict of arrays, and return the outputs as another."""
    given, taken = artifact.with_suffix(".in.npz"), artifact.with_suffix(".out.npz")
    np.savez(given, **inputs)
    if "--device" not in flags:
        flags += ON_TARGET
    camber("run", artifact, "--inputs", given, "--outputs", taken, *flags)
    with np.load(taken) as outputs:
        return dict(outputs)


def declare(name, dtype, shape):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def make_model(nodes, inputs, outputs, weights=None, opset=20, metadata=None):
    """Build a ModelProto.

    `inputs` maps each name to an example array or to (dtype, shape). `outputs` does the same, or only lists names.
    `weights` maps names to arrays.
    """

    def declared(ports):
        if not isinstance(ports, dict):
            return [helper.make_empty_tensor_value_info(name) for name in ports]
        return [declare(name, *(x if isinstance(x, tuple) else (x.dtype, x.shape))) for name, x in ports.items()]

    initializers = [numpy_helper.from_array(np.asarray(array), name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", declared(inputs), declared(outputs), initializers)
    domains = sorted({node.domain for node in nodes} - {""})
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(domain, 1) for domain in domains)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    helper.set_model_props(model, metadata or {})
    return model


def save_model(model, path):
    path.write_bytes(model.SerializeToString())
    return path


def oracle(model, quantised=False):
    """An ONNX Runtime session for a ModelProto or a file, with graph optimisations off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if quantised:  # only this optimisation keeps its int8 products from saturating on x86 without VNNI
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.add_session_config_entry("session.x64quantprecision", "1")
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run_oracle(session, inputs):
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))


def random_inputs(session, seed=0):
    """Seeded arrays for an oracle's float32 and uint8 inputs, with free sizes taken as 1."""
    rng = np.random.default_rng(seed)

    def draw(port):
        shape = [size if isinstance(size, int) else 1 for size in port.shape]
        if port.type == "tensor(uint8)":
            return rng.integers(0, 256, shape, np.uint8)
        return rng.standard_normal(shape, np.float32)

    return {port.name: draw(port) for port in session.get_inputs()}


def assert_matches(actual, expected, tolerance=1e-4):
    """The same names, types and shapes; floats within tolerance * (1 + |expected|), and everything else equal."""
    assert actual.keys() == expected.keys()
    for name, wanted in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (wanted.dtype, wanted.shape), name
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(actual[name], wanted, rtol=tolerance, atol=tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(actual[name], wanted, err_msg=name)


def race(step):
    """Call `step` from two threads until one of them fails. Returns the results and the errors' messages."""
    results, errors = [], []

    def repeat():
        while not errors and len(results) < 10_000:
            try:
                results.append(step())
            except Exception as error:
                errors.append(str(error))

    threads, interval = [threading.Thread(target=repeat) for _ in range(2)], sys.getswitchinterval()
    sys.setswitchinterval(600)  # so that only a step can hand the GIL over
    try:
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
    finally:
        sys.setswitchinterval(interval)
    return results, errors
