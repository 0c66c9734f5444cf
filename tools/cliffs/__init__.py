"""Finds operators that are far slower than in ONNX Runtime."""
