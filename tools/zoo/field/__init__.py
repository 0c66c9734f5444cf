"""Makes the ONNX files that people ship, with the tools that they use.

Each maker writes one model and returns a real input for it, by name. `zoo.catalog` lists them.
"""
