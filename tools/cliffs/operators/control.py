"""Subgraphs, sequences and optionals. A sequence is made and consumed inside its case."""

import numpy as np
import onnx

from differential.language_models import WIDTH, decoder_only, encoder_decoder

from ..case import Case, Given, model, ms
from ..operands import indices, literal, normal

X = normal(256, 1024)
ROWS = "rows = SplitToSequence(x)"
JOINED = "y = ConcatFromSequence<axis=0>(s)"
TRUE = literal(True, "bool")

VOCABULARY = 8000
ENDS = "eos_token_id=1, pad_token_id=1"
PROMPT, ONE = indices(VOCABULARY, 2, 4).of("int32"), literal([1], "int32")
# The least length is just under the greatest, so that both sides take every step.
LENGTHS = (literal([16], "int32"), literal([15], "int32"))
BEAMS = (literal([4], "int32"), ONE, [1.0], [1.0])


def on_x(name: str, nodes: str, **operands: Given) -> Case:
    return model(name, nodes, "y", "float32", 21, x=X, **operands)


def decoder(rng: np.random.Generator) -> dict[str, onnx.GraphProto]:
    return {"decoder": decoder_only(rng, VOCABULARY, layers=2)}


def whisper(rng: np.random.Generator) -> dict[str, onnx.GraphProto]:
    return encoder_decoder(rng, VOCABULARY, layers=2, audio=True)


# fmt: off
CASES = [
    on_x("If", """y = If(c) <then_branch = a () => (float[256,1024] t) { t = Relu(x) },
                             else_branch = b () => (float[256,1024] e) { e = Neg(x) }>""", c=TRUE.fed),
    on_x("Loop/carried", """y = Loop(trips, go, h0) <body = b (int64 i, bool c, float[1024] h)
             => (bool more, float[1024] next) { more = Identity(c)  e = Gather(x, i)  next = Add(h, e) }>""",
         trips=256, go=TRUE, h0=normal(1024)),
    on_x("Loop/growing_sequence", """none = SequenceEmpty()
             s = Loop(trips, go, none) <body = b (int64 i, bool c, seq(float[1024]) old)
             => (bool more, seq(float[1024]) new) {
             more = Identity(c)  e = Gather(x, i)  new = SequenceInsert(old, e) }> """ + JOINED,
         trips=256, go=TRUE),
    on_x("Scan", """last, y = Scan(h0, x) <num_scan_inputs=1, body = b (float[1024] h, float[1024] e)
             => (float[1024] next, float[1024] item) { next = Add(h, e)  item = Relu(next) }>""",
         h0=normal(1024)),
    on_x("SequenceMap", ROWS + """ s = SequenceMap(rows)
             <body = b (float[1,1024] row) => (float[1,1024] item) { item = Relu(row) }> """ + JOINED),

    on_x("SplitToSequence", f"{ROWS}  y = SequenceAt(rows, i)", i=literal(0).fed),
    on_x("ConcatFromSequence", f"{ROWS}  y = ConcatFromSequence<axis=0, new_axis=1>(rows)"),
    on_x("SequenceAt", "s = SequenceConstruct(x, x)  y = SequenceAt(s, i)", i=literal(1).fed),
    on_x("SequenceConstruct", f"s = SequenceConstruct(x, x, x)  {JOINED}"),
    on_x("SequenceEmpty", f"none = SequenceEmpty()  s = SequenceInsert(none, x)  {JOINED}"),
    on_x("SequenceInsert", f"{ROWS}  s = SequenceInsert(rows, x)  {JOINED}"),
    on_x("SequenceErase", f"{ROWS}  s = SequenceErase(rows)  {JOINED}"),
    on_x("SequenceLength", f"{ROWS}  y = SequenceLength(rows)"),
    on_x("Optional", "o = Optional(x)  y = OptionalGetElement(o)"),
    on_x("OptionalGetElement", "y = OptionalGetElement(x)"),
    on_x("OptionalHasElement", "o = Optional(x)  y = OptionalHasElement(o)"),

    # The language models are tiny but for their vocabulary, so the search itself takes the time.
    *ms(f"GreedySearch<{ENDS}>", PROMPT, *LENGTHS, [1.0], attributes=decoder),
    *ms(f"Sampling<{ENDS}, top_p=0.9>", indices(VOCABULARY, 1, 12).of("int32"), *LENGTHS, [1.0],
        *[None] * 4, ONE, attributes=decoder),
    *ms(f"BeamSearch<{ENDS}>", PROMPT, *LENGTHS, *BEAMS, attributes=decoder),
    *ms(f"WhisperBeamSearch<{ENDS}, model_type=2, decoder_start_token_id=2>", normal(1, 50, WIDTH),
        *LENGTHS, *BEAMS, attributes=whisper),
]
# fmt: on
