"""`python -m camber.golden`: seeded inputs and ONNX Runtime's outputs, for `camber verify --golden`."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or importing ONNX Runtime starts reporting to Microsoft
