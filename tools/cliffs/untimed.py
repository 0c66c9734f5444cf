"""Our operators that have no case, and why."""

# It has no CPU kernel for these, nor a function body in an opset that it loads. `./dev cliffs` checks that.
LACKED_BY_ONNX_RUNTIME = {
    "DequantizePacked",
    "Expm1",
    "GeGLU",
    "GroupedMatMul",
    "ImageDecoder",
    "Log1p",
    "LogCumSumExp",
    "Pack",
    "Unpack",
    "ai.onnx.preview.FlexAttention",
    "ai.onnx.preview.training.Adagrad",
    "ai.onnx.preview.training.Adam",
    "ai.onnx.preview.training.Gradient",
    "ai.onnx.preview.training.Momentum",
    "com.microsoft.QLinearReduceMean",
}

# Both sides make it an initializer when they load the model.
NEVER_RUN = {"Constant"}

# ONNX Runtime takes a map only as a Python dict, so its time would include the conversion.
TAKE_A_MAP = {"ai.onnx.ml.CastMap", "ai.onnx.ml.DictVectorizer"}

# ONNX Runtime expands it into a Swish, for which it then finds no kernel.
FAIL_TO_LOAD = {"SwiGLU"}

UNTIMED = LACKED_BY_ONNX_RUNTIME | NEVER_RUN | TAKE_A_MAP | FAIL_TO_LOAD
