"""The models and locales that the host's scenarios need."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SIGNATURE = '<ir_version: 10, opset_import: ["" : 21]> g (float[1, 3, h, w] x) => (float[] y)'
FORGED_NAME = "name\nforged \x1b[2K"


def noise(*shape: int) -> Floats:
    values = np.random.default_rng(shape).standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
    return np.asarray(values, np.float32)


def model(nodes: str, **weights: Floats) -> onnx.ModelProto:
    result = onnx.parser.parse_model(f"{SIGNATURE} {{ {nodes} }}")
    result.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in weights.items())
    return result


def write_models(folder: Path) -> None:
    network = model(
        """a = Conv<pads = [1, 1, 1, 1]>(x, first)
           b = Relu(a)
           c = Conv<pads = [1, 1, 1, 1]>(b, dense)
           d = Conv<group = 4>(c, grouped)
           e = AveragePool<kernel_shape = [2, 2]>(d)
           y = Softmax<axis = 1>(e)""",
        first=noise(32, 3, 3, 3),
        dense=noise(32, 32, 3, 3),
        grouped=noise(32, 8, 3, 3),
    )
    forged_node = model("y = NoSuchOperator(x)")
    forged_node.graph.node[0].name = FORGED_NAME
    forged_tensor = model("y = Relu(x)")
    forged_tensor.graph.node[0].input[0] = FORGED_NAME
    models = {
        "network": network,
        "product": model("t = Transpose<perm = [0, 1, 3, 2]>(x) y = MatMul(x, t)"),
        "pooling": model("a = AveragePool<kernel_shape = [2, 2]>(x) y = Softmax(a)"),
        "round": model("y = Round(x)"),
        "denormal": model("y = Mul(x, tiny)", tiny=np.array(1e-39, np.float32)),
        "divide": model("e = Exp(x) y = Div(x, e)"),
        "long_step": model(
            """s = ReduceSum<keepdims = 0>(x)
               a = Add(s, column)
               b = Add(a, row)
               c = MatMul(b, b)
               y = ReduceMax(c)""",
            column=noise(8192, 1),
            row=noise(1, 8192),
        ),
        "capitals": model(
            """shape = Constant<value_ints = [-1, 1, 3]>()
               steps = Reshape(x, shape)
               y = GRU<hidden_size = 2, activations = ["SIGMOID", "TANH"]>(steps, input, recurrent)""",
            input=noise(1, 6, 3),
            recurrent=noise(1, 6, 2),
        ),
        "forged_node": forged_node,
        "forged_tensor": forged_tensor,
    }
    for name, each in models.items():
        onnx.save(each, folder / f"{name}.onnx")
    onnx.save(network, folder / "external.onnx", save_as_external_data=True, location="external.data")
    (folder / "fractions.onnxtxt").write_text(f"{SIGNATURE} {{ y = LeakyRelu<alpha = 0.25>(x) }}")


def write_locales(folder: Path) -> None:
    for name in "de_DE", "tr_TR":
        subprocess.run(["localedef", "-i", name, "-f", "UTF-8", folder / f"{name}.UTF-8"], check=True)
