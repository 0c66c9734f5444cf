"""Ordinary mistakes, each with the words that its message must hold."""

import hashlib
import io
import json
import struct
import zipfile
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, TensorProto, helper

from odd_files.catalog import Catalog
from odd_files.parts import (
    FLOAT,
    W,
    X,
    info,
    model,
    negate_ids,
    node,
    npy,
    scale,
    scale_external,
    tensors,
)


def field(number: int, payload: bytes) -> bytes:
    """One length-delimited protobuf field."""
    head, size = bytearray([number << 3 | 2]), len(payload)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes(head) + bytes([size]) + payload


def nested_ifs(depth: int) -> bytes:
    """Encoded by hand, since protobuf libraries limit nesting."""

    def leaf(name: str) -> GraphProto:
        return helper.make_graph([node("Identity", name, ["features"], name)], name, [], [info(name)])

    graph = leaf("innermost").SerializeToString()
    for level in reversed(range(depth)):
        out = f"choice_{level}" if level else "result"
        branch = onnx.AttributeProto(name="then_branch", type=onnx.AttributeProto.GRAPH)
        choose = node("If", f"if_{level}", ["flag"], out, else_branch=leaf(f"else_{level}"))
        shell = GraphProto(name=f"level_{level}", output=[info(out)])
        if level == 0:
            shell.input.append(info("features"))
            shell.initializer.extend(tensors(flag=np.array(True)))
        attribute = branch.SerializeToString() + field(6, graph)
        graph = field(1, choose.SerializeToString() + field(5, attribute)) + shell.SerializeToString()
    header = ModelProto(ir_version=8, opset_import=[helper.make_opsetid("", 17)])
    return bytes(header.SerializeToString()) + field(7, graph)


def wrong_files(s: Catalog) -> None:
    """Not an ONNX model at all, or its weights cannot be read."""
    whole = scale().SerializeToString()
    s.refused("zero_bytes", "The download left an empty file.", b"", "empty")
    s.refused(
        "truncated_download",
        "The download stopped halfway.",
        whole[: len(whole) // 2],
        "encoder_v2.onnx",
        path="encoder_v2.onnx",
    )
    digest = hashlib.sha256(whole).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(whole)}\n"
    s.refused("git_pointer", "The repository was cloned without Git LFS.", pointer.encode(), "lfs")
    s.refused(
        "error_page",
        "An HTML error page was saved as the model.",
        b"<!DOCTYPE html>\n<html><head><title>404</title></head><body>Not Found</body></html>\n",
        "html",
    )
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as z:  # data.pkl holds an empty dict
        for member, data in {"data.pkl": b"\x80\x02}.", "data/0": W.tobytes(), "version": b"3\n"}.items():
            z.writestr(zipfile.ZipInfo(f"archive/{member}"), data)
    s.refused(
        "zip_checkpoint", "A PyTorch checkpoint was renamed, not exported.", archive.getvalue(), "torch"
    )
    header = json.dumps({"gain": {"dtype": "F32", "shape": W.shape, "data_offsets": [0, W.nbytes]}}).encode()
    s.refused(
        "weights_only",
        "A safetensors file has weights but no graph.",
        struct.pack("<Q", len(header)) + header + W.tobytes(),
        "safetensors",
    )
    s.refused("tfl3_header", "A TensorFlow Lite file.", b"\x1c\0\0\0TFL3" + bytes(56), "lite")
    s.refused("llm_header", "A GGUF file.", b"GGUF" + struct.pack("<IQQ", 3, 0, 0), "gguf")
    s.refused(
        "folder_as_model",
        "The path is a directory with no model in it.",
        None,
        "directory",
        path="exported",
        files={"exported/config.json": b"{}\n"},
    )

    s.refused(
        "external_missing",
        "The model was copied without its weights file.",
        scale_external("gain_weights.bin"),
        "gain_weights.bin",
    )
    # From here on the file is named after its tensor, so naming either will do.
    s.refused(
        "external_short",
        "The weights file ends before offset + length.",
        scale_external("channel_gain.bin", 16),
        "channel_gain",
        files={"channel_gain.bin": W.tobytes()},
    )
    # The target exists and is long enough: only its place outside the model's folder is wrong.
    outside: dict[str, Any] = {"path": "inner/model.onnx", "files": {"channel_gain.bin": W.tobytes()}}
    s.refused(
        "external_absolute",
        "External data locations must be relative.",
        scale_external(__file__),
        "channel_gain",
        **outside,
    )
    s.refused(
        "external_climbs_out",
        "External data must stay inside the model's folder.",
        scale_external("../channel_gain.bin"),
        "channel_gain",
        **outside,
    )
    for name, why, dims, raw in [
        ("raw_data_short", "raw_data has 20 bytes where dims need 24.", (2, 3), W.tobytes()[:-4]),
        ("raw_data_long", "raw_data holds float64 under a float32 type.", (2, 3), W.astype("<f8").tobytes()),
        ("negative_dims", "A tensor has negative dims, though their product fits.", (-2, -3), W.tobytes()),
    ]:
        gain = TensorProto(name="channel_gain", data_type=FLOAT, dims=dims, raw_data=raw)
        s.refused(name, why, scale(gain), "channel_gain")


def wrong_graphs(s: Catalog) -> None:
    """The file parses, but the graph is malformed or unsupported."""
    s.refused(
        "undefined_input",
        "A node reads a value that nothing produces.",
        model([node("Add", "add_bias", ["features", "ghost_bias"])]),
        "ghost_bias",
    )
    # Nodes and values on the cycle share a stem, so naming any of them will do.
    s.refused(
        "cycle",
        "Two nodes feed each other.",
        model(
            [
                node("Add", "feedback_add", ["features", "feedback_state"], "feedback_sum"),
                node("Relu", "feedback_relu", ["feedback_sum"], "feedback_state"),
                node("Identity", "emit", ["feedback_state"]),
            ]
        ),
        "feedback_",
    )
    s.refused(
        "duplicate_output",
        "Two nodes write the same value.",
        model(
            [
                node("Relu", "first_writer", ["features"], "twice_written"),
                node("Neg", "second_writer", ["features"], "twice_written"),
                node("Identity", "emit", ["twice_written"]),
            ]
        ),
        "twice_written",
    )
    s.refused("no_operator_set", "The model imports no opset.", scale(opsets={}), "opset")
    s.refused(
        "unknown_op",
        "No such operator exists.",
        model([node("Frobnicate", "mystery", ["features"])]),
        "frobnicate",
    )
    s.refused(
        "custom_domain",
        "The operator needs a vendor's plug-in.",
        model([node("FusedGlow", "plugin", ["features"], domain="com.acme")], opsets={"": 17, "com.acme": 1}),
        "fusedglow",
        "com.acme",
    )
    s.refused(
        "future_opset",
        "An unknown operator from an opset that does not exist yet.",
        model([node("HyperMix", "novelty", ["features"])], opsets={"": 99}),
        "99",
    )
    again = node("Echo", "call_self", ["x"], "y", domain="local")
    recursive = model([node("Echo", "call_once", ["features"], domain="local")], opsets={"": 17, "local": 1})
    recursive.functions.append(
        helper.make_function("local", "Echo", ["x"], ["y"], [again], recursive.opset_import)
    )
    s.refused("recursive_function", "A local function calls itself.", recursive, "echo")
    s.refused("if_500_deep", "If is nested 500 deep, past any sensible limit.", nested_ifs(500), "nest")


def wrong_inputs(s: Catalog) -> None:
    """The model is sound and the input is not."""
    s.refused("input_shape", "[3,2] given for [2,3].", scale(), "features", inputs={"features": X.T.copy()})
    masked = model(
        [node("Mul", "apply_mask", ["features", "attention_mask"])],
        inputs=[info("features"), info("attention_mask")],
    )
    s.refused("input_missing", "One of two inputs is not given.", masked, "attention_mask")
    s.refused(
        "npy_truncated",
        "The .npy file ends inside its data.",
        scale(),
        "batch_07.npy",
        inputs={"features": ("batch_07.npy", npy(X)[:-10])},
    )
    ragged = np.array([[0.1, -1.25, 2.0], [3.5]], dtype=object)
    s.refused(
        "npy_pickled",
        "Ragged lists were saved as a pickled object array.",
        scale(),
        "batch_07.npy",
        inputs={"features": ("batch_07.npy", npy(ragged))},
    )
    s.refused(
        "input_fractions",
        "Casting 2.5 to int64 would lose data.",
        negate_ids(),
        "token_ids",
        inputs={"token_ids": np.array([1.0, 2.5, 3.0], np.float32)},
    )
