"""Odd but valid files, each with its result as NumPy computes it."""

import hashlib
import itertools
import json
from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper

from odd_files.catalog import Catalog
from odd_files.parts import (
    FEED,
    FLOAT,
    INT64,
    SCALED,
    W,
    X,
    external,
    i64,
    info,
    infos,
    model,
    negate_ids,
    node,
    npy,
    scale,
    scale_external,
    tensors,
)


def odd_graphs(s: Catalog) -> None:
    """Graphs that exporters and editing scripts leave behind."""
    gain = tensors(channel_gain=W)

    def two_steps(first: str, second: str) -> list[NodeProto]:
        return [node("Mul", first, ["features", "channel_gain"], "hidden"), node("Neg", second, ["hidden"])]

    negated = {"result": -(X * W)}
    s.runs(
        "unsorted_nodes",
        "A consumer is listed before its producer.",
        model(two_steps("apply_gain", "negate")[::-1], gain),
        negated,
    )
    s.runs("unnamed_nodes", "Node names are optional.", model(two_steps("", ""), gain), negated)
    source, sink = "serving/entrée 1:0", "/head/输出 logits:0"
    s.runs(
        "odd_names",
        "Names with slashes, colons, spaces and non-ASCII letters.",
        model([node("Neg", "/block.0/négation ✓", [source], sink)], (), [info(source)], [info(sink)]),
        {sink: -X},
        inputs={source: X},
    )
    s.runs(
        "output_is_input", "No nodes: the input is the output.", model([], outputs=[info("features")]), FEED
    )
    s.runs(
        "output_is_initializer",
        "A weight is also an output.",
        scale(outputs=[info("result"), info("channel_gain")]),
        {**SCALED, "channel_gain": W},
    )
    s.runs("output_twice", "One value is listed as two outputs.", scale(outputs=[info("result")] * 2))
    spare = scale(inputs=[info("features"), info("spare_input")])
    spare.graph.initializer.extend(tensors(spare_weight=X))
    s.runs(
        "unused_values",
        "An input and an initializer that nothing reads.",
        spare,
        inputs={**FEED, "spare_input": W},
    )
    s.runs(
        "initializer_as_input",
        "IR 3 lists weights as inputs; they need not be given.",
        scale(inputs=[info("features"), info("channel_gain")], opsets={"": 8}, ir=3),
    )
    bias, positions = tensors(sparse_bias=np.array([10, 20], np.float32), at=i64(1, 5))
    sparse = helper.make_sparse_tensor(bias, positions, [2, 3])
    s.runs(
        "sparse_initializer",
        "A sparse weight feeds a dense operator.",
        model([node("Add", "add_bias", ["features", "sparse_bias"])], sparse_initializer=[sparse]),
        {"result": X + np.array([[0, 10, 0], [0, 0, 20]], np.float32)},
    )
    typed = [
        TensorProto(name="channel_gain", data_type=FLOAT, dims=W.shape, float_data=W.ravel().tolist()),
        TensorProto(name="small", data_type=TensorProto.INT8, dims=[3], int32_data=[-128, -1, 127]),
        TensorProto(name="half", data_type=TensorProto.FLOAT16, dims=[2], int32_data=[0x3C00, 0xC100]),
    ]
    listed = {
        **SCALED,
        "small_f": np.array([-128, -1, 127], np.float32),
        "half_f": np.array([1, -2.5], np.float32),
    }
    casts = [node("Cast", f"widen_{name}", [name], f"{name}_f", to=FLOAT) for name in ("small", "half")]
    s.runs(
        "typed_data_fields",
        "float_data, and int8 and float16 in int32_data, instead of raw_data.",
        model([*scale().graph.node, *casts], typed, outputs=infos(listed)),
        listed,
    )
    s.runs(
        "domain_ai_onnx",
        'The default domain is spelled "ai.onnx".',
        model([node("Neg", "negate", ["features"], domain="ai.onnx")], opsets={"ai.onnx": 17}),
        {"result": -X},
    )
    # A repeated "?" or "None" is a placeholder, not a promise that the two sizes are equal.
    loose_shapes: list[tuple[str, str, list[int | str] | None]] = [
        ("dim_minus_one", "dim_value -1 means dynamic.", [-1, 3]),
        ("dim_question_mark", 'dim_param "?" on two unequal axes.', ["?", "?"]),
        ("dim_none", 'dim_param "None" on two unequal axes.', ["None", "None"]),
        ("input_without_shape", "Only the element type is declared.", None),
    ]
    for name, why, shape in loose_shapes:
        s.runs(name, why, scale(inputs=[info("features", shape)], outputs=[info("result", shape)]))
    s.runs(
        "stale_value_info",
        "The batch was made dynamic, but value_info still says 1.",
        model(
            [
                node("Neg", "negate", ["features"], "hidden"),
                node("Abs", "magnitude", ["hidden"]),
                node("Shape", "measure", ["hidden"], "size"),
            ],
            (),
            [info("features", ["batch", 3])],
            [info("result", ["batch", 3]), info("size", [2], INT64)],
            value_info=[info("hidden", [1, 3])],
        ),
        {"result": np.abs(X), "size": i64(2, 3)},
    )
    s.runs(
        "empty_optional_input",
        "An empty name skips Clip's min.",
        model([node("Clip", "cap", ["features", "", "ceiling"])], tensors(ceiling=np.array(2, np.float32))),
        {"result": np.minimum(X, 2)},
    )
    values = ["count", *(f"v{i}" for i in range(1, 20_000)), "result"]
    chain = [node("Add", f"n{i}", [a, "one"], b) for i, (a, b) in enumerate(itertools.pairwise(values))]
    s.runs(
        "chain_20000",
        "20,000 nodes in a row: no deep recursion, no quadratic passes.",
        model(chain, tensors(one=i64(1)), infos({"count": i64(5)}), infos({"result": i64(0)})),
        {"result": i64(20_005)},
        inputs={"count": i64(5)},
    )
    for dtype in (np.int32, np.int64):
        low = np.iinfo(dtype).min
        fed = {"dividend": np.array([low, 6], dtype), "divisor": np.array([-1, -1], dtype)}
        wrapped = {"result": np.array([low, -6], dtype)}
        s.runs(
            f"{dtype.__name__}_min_div_minus_one",
            "Must not trap; wraps as numpy does.",
            model([node("Div", "flip_sign", list(fed))], (), infos(fed), infos(wrapped)),
            wrapped,
            inputs=fed,
        )


def odd_layouts(s: Catalog) -> None:
    """Sound models, stored in unusual ways."""
    affine = model(
        [
            node("Mul", "apply_gain", ["features", "channel_gain"], "hidden"),
            node("Sub", "remove_mean", ["hidden", "channel_mean"]),
        ],
        [external("channel_gain", "all.bin", 3), external("channel_mean", "all.bin", 29)],
    )
    s.runs(
        "external_unaligned",
        "Two tensors share a file, at offsets 3 and 29.",
        affine,
        {"result": X * W - X},
        files={"all.bin": b"\xff" * 3 + W.tobytes() + b"\xff" * 2 + X.tobytes()},
    )
    s.runs(
        "external_subfolder",
        "The weights are in a subfolder.",
        scale_external("weights/gain.bin"),
        files={"weights/gain.bin": W.tobytes()},
    )
    graph, weights = scale_external("model.onnx_data").SerializeToString(), W.tobytes()
    graph_blob, weights_blob = (f"blobs/{hashlib.sha256(data).hexdigest()}" for data in (graph, weights))
    s.runs(
        "hub_cache_symlinks",
        "Hugging Face cache: model and weights are symlinks into ../../blobs.",
        Path("../..", graph_blob),
        path="snapshots/rev/model.onnx",
        files={
            graph_blob: graph,
            weights_blob: weights,
            "snapshots/rev/model.onnx_data": Path("../..", weights_blob),
        },
    )
    s.runs(
        "path_with_accents",
        "Spaces and accents in the model's and weights' paths.",
        scale_external("poids é.bin"),
        path="Mes modèles/réseau (copie 2).onnx",
        files={"Mes modèles/poids é.bin": W.tobytes()},
    )
    s.runs("upper_case_extension", "The extension is .ONNX.", scale(), path="MODEL.ONNX")
    for form in ("onnxtxt", "textproto", "json"):
        text = onnx.serialization.registry.get(form).serialize_proto(scale())
        s.runs(f"text_{form}", f"What onnx.save writes for a .{form} name.", text, path=f"model.{form}")


def saved_inputs(s: Catalog) -> None:
    """The same input as different tools save it."""
    # The shortest decimals that read back as the same float32.
    decimals = X.astype(str)
    lists = decimals.astype(np.float64).tolist()
    windows_json = "\ufeff" + json.dumps(lists, indent=2).replace("\n", "\r\n") + "\r\n"
    csv = "".join(",".join(row) + "\n" for row in decimals)
    european = csv.replace(",", ";").replace(".", ",")
    for name, why, suffix, data in [
        ("npy_plain", "The baseline for this group.", "npy", npy(X)),
        ("npy_fortran", "Column-major, as after a transpose.", "npy", npy(np.asfortranarray(X))),
        ("npy_big_endian", "Big-endian floats.", "npy", npy(X.astype(">f4"))),
        ("npy_version_2", "Format 2.0 has a four-byte header length.", "npy", npy(X, (2, 0))),
        ("npy_version_3", "Format 3.0 has a header in UTF-8.", "npy", npy(X, (3, 0))),
        ("npy_float64", "numpy's default type for a float32 input.", "npy", npy(np.array(lists))),
        (
            "tensor_proto",
            "A TensorProto, as in ONNX test data.",
            "pb",
            tensors(features=X)[0].SerializeToString(),
        ),
        ("json", "Nested lists.", "json", json.dumps(lists).encode()),
        ("json_bom_crlf", "Nested lists from a Windows editor.", "json", windows_json.encode()),
        ("csv_plain", "One row on each line.", "csv", csv.encode()),
        ("csv_header", "A header row comes first.", "csv", f"width,height,depth\n{csv}".encode()),
        ("csv_semicolons", "Semicolons with decimal commas.", "csv", european.encode()),
        ("csv_blank_lines", "Blank lines at the end.", "csv", f"{csv}\n\n".encode()),
    ]:
        s.runs(name, why, scale(), inputs={"features": (f"input.{suffix}", data)})
    s.runs(
        "npy_int32",
        "int32 for an int64 input.",
        negate_ids(),
        {"result": i64(-101, 7, -(2**31) + 1)},
        inputs={"token_ids": np.array([101, -7, 2**31 - 1], np.int32)},
    )
    s.runs(
        "npy_0d",
        "A scalar has shape ().",
        scale(inputs=[info("features", [])]),
        {"result": W * 2.5},
        inputs={"features": np.array(2.5, np.float32)},
    )
