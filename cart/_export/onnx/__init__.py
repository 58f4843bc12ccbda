"""The tree as an ONNX model."""
