"""Tiny language models with random weights, as the subgraphs of a search.

They have no attention. Each sums its caches instead, so the logits depend on all that the search passes in.
"""

from collections.abc import Sequence

import onnx
from onnx import numpy_helper, parser

from differential.case import Rng
from differential.draw import chance, floats, pick

WIDTH = 4
POSITIONS = 20

AXES = """
    axis_1 = Constant<value_ints = [1]>()
    axis_2 = Constant<value_ints = [2]>()
    axes_0_2 = Constant<value_ints = [0, 2]>()
    axes_0_3 = Constant<value_ints = [0, 3]>()
    axes_1_3 = Constant<value_ints = [1, 3]>()
"""


def graph(
    rng: Rng, inputs: Sequence[str], outputs: Sequence[str], nodes: str, weights: dict[str, list[int]]
) -> onnx.GraphProto:
    """`weights` gives the shapes of the initializers."""
    result = parser.parse_graph(f"model ({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {AXES} {nodes} }}")
    for name, sizes in weights.items():
        result.initializer.append(numpy_helper.from_array(floats(rng, sizes), name))
    return result


def mask_nodes(mask: str) -> str:
    return f"ones = Cast<to = 1>({mask})  visible = Unsqueeze(ones, axes_1_3)\n"


def decoder_only(rng: Rng, vocabulary: int, layers: int) -> onnx.GraphProto:
    inputs = ["int32[B, S] input_ids", "int32[B, S] position_ids", "int32[B, T] attention_mask"]
    outputs = [f"float[B, S, {vocabulary}] logits"]
    weights = {"words": [vocabulary, WIDTH], "places": [POSITIONS, WIDTH], "head": [WIDTH, vocabulary]}
    nodes = mask_nodes("attention_mask")
    nodes += "word = Gather(words, input_ids)  place = Gather(places, position_ids)  h0 = Add(word, place)"
    for i in range(layers):
        inputs.append(f"float[2, B, 1, P, {WIDTH}] past_{i}")
        outputs.append(f"float[2, B, 1, T, {WIDTH}] present_{i}")
        weights[f"w{i}"] = [2, 1, 1, WIDTH, WIDTH]
        nodes += f"""
            wide{i} = Unsqueeze(h{i}, axes_0_2)
            new{i} = MatMul(wide{i}, w{i})
            present_{i} = Concat<axis = 3>(past_{i}, new{i})
            seen{i} = Mul(present_{i}, visible)
            memory{i} = ReduceSum<keepdims = 0>(seen{i}, axes_0_3)
            sum{i} = Add(h{i}, memory{i})
            h{i + 1} = Tanh(sum{i})
        """
    return graph(rng, inputs, outputs, f"{nodes} logits = MatMul(h{layers}, head)", weights)


def encoder_decoder(rng: Rng, vocabulary: int, layers: int, audio: bool) -> dict[str, onnx.GraphProto]:
    """In one of the forms that T5, BART and Whisper have been exported in."""
    own = [f"{part}_self_{i}" for i in range(layers) for part in ("key", "value")]
    cross = [name.replace("self", "cross") for name in own]
    weights = {"words": [vocabulary, WIDTH], "head": [WIDTH, vocabulary]} | {
        name: [WIDTH, WIDTH] for name in own
    }
    logits, states = f"float[B, S, {vocabulary}] logits", f"float[B, E, {WIDTH}] encoder_hidden_states"
    source = f"float[B, E, {WIDTH}] encoder_input_ids" if audio else "int32[B, E] encoder_input_ids"
    mask = [] if audio else ["int32[B, E] encoder_attention_mask"]

    def declare(prefix: str, names: Sequence[str]) -> list[str]:
        return [f"float[B, 1, {prefix}_{name}_length, {WIDTH}] {prefix}_{name}" for name in names]

    def decode(ids: str, has_past: bool) -> str:
        nodes = f"word = Gather(words, {ids})  wide = Unsqueeze(word, axis_1)\n"
        nodes += mask_nodes("encoder_attention_mask") if mask else "visible = Constant<value_float = 1.0>()"
        for name, other in zip(own, cross, strict=True):
            nodes += f"""
                new_{name} = MatMul(wide, {name})
                present_{name} = Concat<axis = 2>({f"past_{name}, " if has_past else ""}new_{name})
                memory_{name} = ReduceSum<keepdims = 0>(present_{name}, axis_2)
                seen_{other} = Mul({"past" if has_past else "present"}_{other}, visible)
                memory_{other} = ReduceSum<keepdims = 0>(seen_{other}, axis_2)
            """
        memories = ", ".join(f"memory_{name}" for name in own + cross)
        return f"{nodes} sum = Sum(word, {memories})  h = Sin(sum)  logits = MatMul(h, head)"

    nodes = "encoder_hidden_states = " + (
        "Sin(encoder_input_ids)" if audio else "Gather(words, encoder_input_ids)"
    )
    nodes += " encoded = Unsqueeze(encoder_hidden_states, axis_1)"
    nodes += "".join(
        f" present_{other} = MatMul(encoded, {name})" for name, other in zip(own, cross, strict=True)
    )
    context = [source] if not audio and chance(rng, 0.2) else []
    if audio or chance(rng):
        inputs = [source, *mask, "int32[B, S] decoder_input_ids"]
        outputs = [logits, states, *declare("present", own + cross)]
        encoder = graph(rng, inputs, outputs, f"{nodes} {decode('decoder_input_ids', False)}", weights)
        context += [*mask, states] if chance(rng) else mask
    else:
        encoder = graph(rng, [source, *mask], declare("present", cross), nodes, weights)
        context += mask
    inputs = [f"int32[B, {pick(rng, '1', '1', 'S')}] input_ids", *context, *declare("past", own + cross)]
    decoder = graph(rng, inputs, [logits, *declare("present", own)], decode("input_ids", True), weights)
    return {"encoder": encoder, "decoder": decoder}
