"""Reading an ONNX model whose files may be in chunks, which the onnx package does not know."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from onnx.external_data_helper import ExternalDataInfo, load_external_data_for_model, uses_external_data

from camber._chunks import is_chunked, read_range


def tensors_in(message: Any) -> Iterator[onnx.TensorProto]:
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from tensors_in(child)


def load_onnx(path: Path) -> onnx.ModelProto:
    model = onnx.load_model_from_string(read_range(path), format="protobuf")
    for tensor in filter(uses_external_data, tensors_in(model)):
        data = ExternalDataInfo(tensor)
        location = Path(data.location)
        # What leaves the model's folder is left for onnx to refuse.
        if not location.is_absolute() and ".." not in location.parts and is_chunked(path.parent / location):
            tensor.raw_data = read_range(path.parent / location, data.offset or 0, data.length)
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    load_external_data_for_model(model, str(path.absolute().parent))
    return model
