"""Writes a Llama decoder in the form in which such models are published, with ONNX Runtime's operators."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from onnx import TensorProto, helper, numpy_helper

from . import inputs, oracle
from .catalog import Model
from .neural import verify

DOMAIN = "com.microsoft"


class _Writer:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def constant(self, values: Any) -> str:
        array = values.detach().numpy() if isinstance(values, torch.Tensor) else np.asarray(values)
        self.weights.append(numpy_helper.from_array(array, f"weight_{len(self.weights)}"))
        return self.weights[-1].name

    def node(self, operator: str, *operands: str, others: tuple[str, ...] = (), **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, operands, [name, *others], name, **attributes))
        return name

    def linear(self, x: str, layer: Any) -> str:
        return self.node("MatMul", x, self.constant(layer.weight.T))

    def add_and_normalise(self, x: str, residual: str, layer: Any) -> tuple[str, str]:
        total = f"{x}_total"
        operands = (residual, x, self.constant(layer.weight))
        settings = {"epsilon": self.config.rms_norm_eps, "domain": DOMAIN}
        return self.node(
            "SkipSimplifiedLayerNormalization", *operands, others=("", "", total), **settings
        ), total

    def position_inputs(self, frequencies: Any) -> list[str]:
        """The last four inputs of each attention."""
        one = self.constant([1])
        last = self.node("Sub", self.node("ReduceSum", "attention_mask", one, keepdims=0), one)
        total = self.node("Gather", self.node("Shape", "attention_mask"), self.constant(1))
        angles = torch.outer(torch.arange(self.config.max_position_embeddings), frequencies)
        counts = [self.node("Cast", count, to=TensorProto.INT32) for count in (last, total)]
        return [*counts, self.constant(angles.cos()), self.constant(angles.sin())]

    def attention(self, x: str, layer: Any, index: int, positions: list[str]) -> str:
        attended = self.node(
            "GroupQueryAttention",
            *(self.linear(x, part) for part in (layer.q_proj, layer.k_proj, layer.v_proj)),
            *(f"past.{index}.key", f"past.{index}.value", *positions),
            others=(f"present.{index}.key", f"present.{index}.value"),
            domain=DOMAIN,
            num_heads=self.config.num_attention_heads,
            kv_num_heads=self.config.num_key_value_heads,
            do_rotary=1,
        )
        return self.linear(attended, layer.o_proj)

    def feed_forward(self, x: str, layer: Any) -> str:
        gate = self.linear(x, layer.gate_proj)
        gate = self.node("Mul", gate, self.node("Sigmoid", gate))
        return self.linear(self.node("Mul", gate, self.linear(x, layer.up_proj)), layer.down_proj)

    def decoder(self, network: Any) -> None:
        layers = list(network.model.layers)
        norms = [layer.input_layernorm for layer in layers] + [network.model.norm]
        positions = self.position_inputs(network.model.rotary_emb.inv_freq)
        residual = self.node("Gather", self.constant(network.model.embed_tokens.weight), "input_ids")
        scale = self.constant(norms[0].weight)
        x = self.node("SimplifiedLayerNormalization", residual, scale, epsilon=self.config.rms_norm_eps)
        for index, layer in enumerate(layers):
            x = self.attention(x, layer.self_attn, index, positions)
            x, residual = self.add_and_normalise(x, residual, layer.post_attention_layernorm)
            x, residual = self.add_and_normalise(self.feed_forward(x, layer.mlp), residual, norms[index + 1])
        self.linear(x, network.lm_head)
        self.nodes[-1].output[0] = "logits"

    def model(self) -> onnx.ModelProto:
        declare, config = helper.make_tensor_value_info, self.config

        def cache(prefix: str, length: str) -> list[onnx.ValueInfoProto]:
            shape = ["batch", config.num_key_value_heads, length, config.head_dim]
            return [
                declare(name, TensorProto.FLOAT, shape)
                for name in inputs.cache_names(prefix, config.num_hidden_layers)
            ]

        text = [
            declare(name, TensorProto.INT64, ["batch", axis])
            for name, axis in (("input_ids", "seq"), ("attention_mask", "total"))
        ]
        logits = declare("logits", TensorProto.FLOAT, ["batch", "seq", config.vocab_size])
        graph = helper.make_graph(
            self.nodes,
            "decoder",
            [*text, *cache("past", "past")],
            [logits, *cache("present", "total")],
            self.weights,
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def decoder(model: Model, file: Path) -> None:
    network = transformers.LlamaForCausalLM.from_pretrained(model.source, dtype=torch.float32)
    writer = _Writer(network.config)
    writer.decoder(network)
    onnx.save(writer.model(), file)

    feeds = model.feeds({"batch": 1, "seq": 9, "past": 0})
    verify(oracle.run(file, feeds)[:1], (network(torch.from_numpy(feeds["input_ids"])).logits,))
