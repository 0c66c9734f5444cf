"""ONNX Runtime's attention in which groups of query heads share a head of the KV cache."""

from dataclasses import dataclass, replace

import numpy as np

from differential.case import RUNTIME, Array, Case, Fault, Rng, generator
from differential.draw import chance, floats, integer, integers, pick
from differential.extension import DOMAIN, extension, maybe
from differential.generators.fused_attention import in_random_precision, score_bias


def eighths(rng: Rng, sizes: list[int]) -> Array:
    """Their products are exact in float16, so a quantised cache gets the same levels in any precision."""
    return (integers(rng, sizes, -8, 8) / 8).astype(np.float32)


@dataclass(frozen=True)
class Heads:
    of_queries: int
    of_keys: int
    size: int

    @staticmethod
    def draw(rng: Rng) -> "Heads":
        key_heads = integer(rng, 1, 3)
        return Heads(key_heads * integer(rng, 1, 3), key_heads, pick(rng, 16, 32))

    def operands(self, rng: Rng, batch: int, length: int, fresh: int) -> list[Array | None]:
        if fresh == length and chance(rng):
            return [
                eighths(rng, [batch, length, (self.of_queries + 2 * self.of_keys) * self.size]),
                None,
                None,
            ]
        keys = [eighths(rng, [batch, fresh, self.of_keys * self.size]) for _ in range(2)]
        return [eighths(rng, [batch, length, self.of_queries * self.size]), *keys]

    def attributes(self, rng: Rng, rotates: bool) -> dict[str, object]:
        return {
            "num_heads": self.of_queries,
            "kv_num_heads": self.of_keys,
            "do_rotary": int(rotates),
            "rotary_interleaved": integer(rng, 0, 1),
            "scale": pick(rng, None, 0.3),
        }

    def tables(self, rng: Rng, rotates: bool) -> list[Array | None]:
        pairs = pick(rng, 8, self.size // 2)
        return [eighths(rng, [80, pairs]) if rotates else None for _ in range(2)]


@dataclass(frozen=True)
class Step:
    """`tokens` has each sequence's length after the step, and `capacity` is the length of the past."""

    length: int
    tokens: Array
    total: int
    capacity: int | None
    query_lengths: Array | None = None

    @staticmethod
    def draw(rng: Rng, form: str) -> "Step":
        if form == "prompt":
            length = integer(rng, 1, pick(rng, 6, 60))
            tokens = np.array([length, pick(rng, length, integer(rng, 1, length))])
            return Step(length, tokens, length, pick(rng, None, 0, length + 2))
        length = pick(rng, 1, integer(rng, 2, 6))
        tokens = length + integers(rng, [3 if length == 1 or form == "chunk" else 1], 0, 9)
        total, sliding_capacity = int(tokens.max()), integer(rng, 3, 6)
        if form == "chunk":
            counts = integers(rng, [3], pick(rng, 0, length), length, np.int32)
            return Step(length, tokens - length + np.maximum(counts, 1), total + 1, total + 2, counts)
        capacities = {
            "growing": total - length,
            "borrowed": pick(rng, total, total + 2),
            "sliding": sliding_capacity,
        }
        return Step(length, tokens, total, capacities.get(form, total + 2))


def cache(rng: Rng, sizes: list[int], bits: int | None) -> Array:
    if bits == 4:
        return integers(rng, [*sizes[:3], sizes[3] // 2], 0, 255, np.uint8)
    return integers(rng, sizes, -128, 127, np.int8) if bits else floats(rng, sizes)


IDLE_ROWS = Fault(
    RUNTIME,
    "The results of a chunk's padding are unspecified. Its are whatever the memory held, and ours are zeros.",
    lambda case: case.has_input(16) and bool((case.input(16) < case.input(0).shape[1]).any()),
)
WINDOW_IN_PADDING = Fault(
    RUNTIME,
    "A window ends at its query. For a prompt's padding, only one of its two kernels agrees.",
    lambda case: (
        case.attribute("local_window_size", -1) > 0 and case.input(5).min() + 1 < case.input(0).shape[1]
    ),
)
SPARE_ROWS = Fault(
    RUNTIME,
    "The rows of a sliding cache after those in use are unspecified. Its are stale, and ours are zeros.",
    lambda case: (
        case.attribute("sliding_window_cache")
        and min(case.attribute("local_window_size"), case.input(5).min() + 1) < case.input(3).shape[2]
    ),
)


@generator(f"{DOMAIN}.GroupQueryAttention", IDLE_ROWS, WINDOW_IN_PADDING, SPARE_ROWS)
def group_query_attention(rng: Rng) -> Case:
    form = pick(rng, "prompt", "prompt", "growing", "growing", "static", "borrowed", "sliding", "chunk")
    heads, step, rotates = Heads.draw(rng), Step.draw(rng, form), chance(rng)
    batch, length = len(step.tokens), step.length
    slides = form == "sliding" or (form == "chunk" and chance(rng, 0.3))
    capacity = 4 if slides and form == "chunk" else step.capacity
    causal = slides or form == "chunk" or chance(rng, 0.7)
    bits = None if capacity is None else pick(rng, None, None, None, 4, 8)
    normalizes = not bits and chance(rng, 0.1)

    inputs = heads.operands(rng, batch, length, 0 if form == "borrowed" else length)
    inputs += [
        None if capacity is None else cache(rng, [batch, heads.of_keys, capacity, heads.size], bits)
        for _ in range(2)
    ]
    inputs += [(step.tokens - 1).astype(np.int32), np.full(pick(rng, [], [1]), step.total, np.int32)]
    inputs += [
        *heads.tables(rng, rotates),
        maybe(rng, integers(rng, [batch, length], 0, 9)) if rotates else None,
    ]
    inputs += [
        score_bias(rng, batch, heads.of_queries, length, step.total),
        maybe(rng, floats(rng, [heads.of_queries])),
    ]
    inputs += [floats(rng, [heads.size]) if normalizes else None for _ in range(2)]
    inputs = in_random_precision(rng, inputs)
    channels = heads.of_keys * heads.size
    mode, scale_shape = pick(
        rng, ("PER_TENSOR", [1]), ("PER_CHANNEL", pick(rng, [channels], [1, heads.of_keys, 1, heads.size]))
    )
    # Some values saturate.
    scales = [
        np.float32(2) ** integers(rng, scale_shape, 0, 2, np.float32) / 2**bits if bits else None
        for _ in range(2)
    ]
    inputs[12:12] = scales
    window = pick(rng, capacity, integer(rng, 1, 3)) if slides else pick(rng, None, -1, integer(rng, 1, 3), 3)
    score_output = None if slides else pick(rng, None, None, 1, 2)
    case = extension(
        [*inputs, step.query_lengths],
        4 if score_output else 3,
        **heads.attributes(rng, rotates),
        causal=pick(rng, None, 1) if causal else 0,
        local_window_size=window if causal else None,
        sliding_window_cache=int(slides),
        smooth_softmax=pick(rng, None, 1),
        softcap=pick(rng, None, 0.8),
        qk_output=score_output,
        kv_cache_bit_width=bits,
        k_quant_type=mode if bits else None,
        v_quant_type=mode if bits else None,
        qk_norm_epsilon=pick(rng, None, 0.1),
        q_norm_epsilon=pick(rng, None, 0.2),
        k_norm_epsilon=pick(rng, None, 0.3),
    )
    # The fast backend takes a node only if the plan knows the length of the present.
    return replace(case, constants=pick(rng, (), (6,), (6,)))


def block_layouts(rng: Rng, layouts: int, blocks: int) -> list[Array | None]:
    """The row and column indices of causal masks in which each block sees itself."""
    masks = np.tril(rng.random((layouts, blocks, blocks)) < 0.5) | np.eye(blocks, dtype=bool)
    starts = np.pad(masks.sum(2).cumsum(1), [(0, 0), (1, 0)])
    columns = np.full((layouts, starts.max()), -1)
    for row, mask in zip(columns, masks, strict=True):
        row[: mask.sum()] = mask.nonzero()[1]
    return [starts.astype(np.int32), columns.astype(np.int32)]


RAGGED_BATCH = Fault(
    RUNTIME,
    "Each sequence has its own length, in key_total_sequence_lengths.",
    lambda case: bool((case.input(8) < case.input(7)).any()),
)
LATER_CHUNK = Fault(
    RUNTIME,
    "Several tokens that follow a past rotate by their positions in their sequence.",
    lambda case: case.attribute("do_rotary") and 1 < case.input(0).shape[1] < case.input(7),
)


@generator(f"{DOMAIN}.SparseAttention", RAGGED_BATCH, LATER_CHUNK)
def sparse_attention(rng: Rng) -> Case:
    heads, rotates, block_size = Heads.draw(rng), chance(rng), pick(rng, 16, 32)
    length = pick(rng, 1, integer(rng, 2, 60))
    past = pick(rng, 0, integer(rng, 1, 64 - length))
    total = past + length
    batch, shortest = pick(rng, 1, 1, 2), pick(rng, total, integer(rng, length if past else 1, total))
    tokens = np.array([total, shortest][:batch], np.int32)
    inputs = heads.operands(rng, batch, length, length)
    inputs += [floats(rng, [batch, heads.of_keys, 64, heads.size]) for _ in range(2)]
    inputs += block_layouts(rng, pick(rng, 1, heads.of_keys, heads.of_queries), 64 // block_size)
    inputs += [np.array(total, np.int32), tokens, *heads.tables(rng, rotates)]
    attributes = heads.attributes(rng, rotates) | {"sparse_block_size": block_size}
    return Case(in_random_precision(rng, inputs), attributes, 1, 3, DOMAIN)
