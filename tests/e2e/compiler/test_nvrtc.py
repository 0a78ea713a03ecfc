"""Every kernel family through NVIDIA's own compiler, from its package if the system has none. It needs no GPU."""

import re
import sysconfig

import numpy as np
import pytest
from helpers import camber, make_model, save_model
from onnx.helper import make_node

WITH_PACKAGES = {"CAMBER_PACKAGE_PATH": sysconfig.get_path("platlib")}
EXACT_FAMILIES = {"map", "window", "matvec", "reduce_rows", "matmul", "shared_matmul", "attention", "int8_matmul"}
EXACT_FAMILIES |= {"scan", "sort", "scatter", "suppress"}
FAMILIES = {"exact": EXACT_FAMILIES, "fast": {"mma_matmul", "mma_attention"}}
PIPELINED = {"exact": {"tf32_matmul"}, "fast": {"pipelined_matmul", "pipelined_attention"}}


def model_of_every_family():
    shapes = {"image": (1, 32, 96, 96), "rows": (40, 64), "boxes": (1, 30, 4), "scores": (1, 2, 30)}
    shapes |= {"pixels": (16384, 32), "tokens": (8, 200, 32), "window": (64, 40, 32), "short": (16, 256)}
    sizes = {"dense": (64, 32, 3, 3), "depthwise": (32, 1, 3, 3), "matrix": (64, 48), "head": (2560, 100)}
    sizes |= {"shallow": (32, 64), "small": (256, 256)}
    weights = {name: np.random.default_rng(0).standard_normal(size, np.float32) for name, size in sizes.items()}
    weights |= {"one": np.int64([1]), "axis": np.int64(1), "places": np.zeros((40, 64), np.int64)}
    weights |= {"step": np.float32(0.1), "bytes": np.arange(64 * 16).astype(np.int8).reshape(64, 16)}
    nodes = [
        make_node("MatMul", ["pixels", "shallow"], ["widened"]),
        make_node("CumSum", ["short", "axis"], ["late"]),
        make_node("CumSum", ["late", "axis"], ["later"]),  # so that the next has the chip to itself
        make_node("MatMul", ["later", "small"], ["narrowed"]),
        make_node("QuantizeLinear", ["rows", "step"], ["levels"]),
        make_node("MatMulInteger", ["levels", "bytes"], ["counts"]),
        make_node("Conv", ["image", "dense"], ["convolved"]),
        make_node("Conv", ["image", "depthwise"], ["blurred"], group=32),
        make_node("MatMul", ["rows", "matrix"], ["product"]),
        make_node("Flatten", ["rows"], ["flat"], axis=0),
        make_node("MatMul", ["flat", "head"], ["logits"]),
        make_node("Softmax", ["rows"], ["chances"]),
        make_node("Erf", ["boxes"], ["mapped"]),
        make_node("CumSum", ["rows", "axis"], ["sums"]),
        make_node("TopK", ["rows", "one"], ["best", "where"]),
        make_node("ScatterElements", ["rows", "places", "rows"], ["scattered"], reduction="add"),
        make_node("NonMaxSuppression", ["boxes", "scores", "one"], ["kept"]),
    ]
    outputs = [name for node in nodes for name in node.output if name != "flat"]
    for x in ("tokens", "window"):
        nodes += [
            make_node("Transpose", [x], [f"{x} keys"], perm=[0, 2, 1]),
            make_node("MatMul", [x, f"{x} keys"], [f"{x} scores"]),
            make_node("Softmax", [f"{x} scores"], [f"{x} weights"]),
            make_node("MatMul", [f"{x} weights", x], [f"{x} attended"]),
        ]
        outputs.append(f"{x} attended")
    return make_model(nodes, {name: (np.float32, shape) for name, shape in shapes.items()}, outputs, weights)


@pytest.mark.parametrize("precision", ["exact", "fast"])
@pytest.mark.parametrize(
    "chip", ["sm_90", *(pytest.param(chip, marks=pytest.mark.slow) for chip in ("sm_75", "sm_87"))]
)
def test_every_family_compiles(chip, precision, tmp_path):
    model = save_model(model_of_every_family(), tmp_path / "m.onnx")
    flags = [f"--target=cuda:{chip}={precision}", "--dump", tmp_path]
    camber("compile", model, "-o", tmp_path / "m.camber", *flags, env=WITH_PACKAGES)
    source = "".join(file.read_text() for file in tmp_path.rglob("*.cu"))
    families = set(re.findall(r"FUNCTION void (\w+)_[0-9a-f]{16}", source))
    assert families >= FAMILIES[precision] | (set() if chip == "sm_75" else PIPELINED[precision])
