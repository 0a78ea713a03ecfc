"""The keywords of `compile` and `load` that choose a model's outputs."""

import numpy as np
import onnx.parser

import camber

MODEL = """<ir_version: 8, opset_import: ["": 17]>
twice (float[2] x) => (float[2] y) { inner = Neg(x) y = Relu(inner) }"""


def test_an_extracted_tensor_has_its_own_entry_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMBER_CACHE_DIR", str(tmp_path))
    content = onnx.parser.parse_model(MODEL).SerializeToString()
    x = np.array([1, -2], np.float32)
    assert camber.load(content).run({"x": x})["y"].tolist() == [0, 2]
    assert camber.load(content, extract="inner").run({"x": x})["inner"].tolist() == [-1, 2]
