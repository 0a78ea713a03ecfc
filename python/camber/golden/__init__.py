"""`python -m camber.golden`: seeded inputs and ONNX Runtime's outputs, for `camber verify --golden`."""
