"""Nodes that cannot be computed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from odd_files.catalog import Catalog
from odd_files.parts import (
    FEED,
    FLOAT,
    INT64,
    Arrays,
    W,
    i64,
    info,
    infos,
    model,
    node,
    tensors,
)


def wrong_nodes(s: Catalog) -> None:
    """One node cannot be computed, and the message must name it."""

    def case(
        name: str,
        why: str,
        op: str,
        label: str,
        fed: Arrays = FEED,
        fixed: Arrays | None = None,
        *,
        also: Sequence[str] = (),
        kind: int = FLOAT,
        rank: int = 2,
        **attrs: Any,
    ) -> None:
        # The node reads the graph inputs `fed`, then the initializers `fixed`.
        fixed = fixed or {}
        m = model(
            [node(op, label, [*fed, *fixed], **attrs)],
            tensors(**fixed),
            infos(fed),
            [info("result", [None] * rank, kind)],
        )
        s.refused(name, why, m, label, *also, inputs=fed)

    case(
        "attribute_type",
        "axis is a string, not an integer.",
        "Softmax",
        "class_probs",
        also=["axis"],
        axis="1",
    )
    case(
        "attribute_missing", "Concat requires axis.", "Concat", "join_heads", fixed={"tail": W}, also=["axis"]
    )
    case(
        "type_mismatch",
        "Add of float and int64.",
        "Add",
        "add_offsets",
        fixed={"steps": i64(1, 2, 3)},
        also=["int64"],
    )
    case(
        "no_broadcast",
        "[2,3] and [4] do not broadcast.",
        "Add",
        "add_residual",
        fixed={"skip": np.ones(4, np.float32)},
    )
    case(
        "reshape_two_unknowns", "Only one -1 is allowed.", "Reshape", "fold_heads", fixed={"to": i64(-1, -1)}
    )
    case("reshape_count", "6 elements cannot become [4,2].", "Reshape", "fold_heads", fixed={"to": i64(4, 2)})
    case(
        "reshape_allowzero",
        "0 with -1 is invalid under allowzero.",
        "Reshape",
        "fold_heads",
        fixed={"to": i64(0, -1)},
        allowzero=1,
    )
    case("squeeze_non_unit", "Axis 0 has size 2.", "Squeeze", "drop_batch", fixed={"axes": i64(0)}, rank=1)
    case("softmax_past_rank", "Axis 5 of a rank-2 tensor.", "Softmax", "class_probs", also=["axis"], axis=5)
    case(
        "gather_index",
        "Row 4321 of 2, known only at run time.",
        "Gather",
        "token_lookup",
        {**FEED, "ids": i64(0, 4321)},
        also=["4321"],
    )
    case(
        "scatternd_index",
        "Row 4321 of 2, known only at run time.",
        "ScatterND",
        "cache_update",
        {**FEED, "rows": i64(4321)[None]},
        {"updates": W[:1]},
        also=["4321"],
    )
    image = {"image": np.ones((1, 4, 5, 5), np.float32)}
    case(
        "conv_zero_step",
        "Strides must be positive.",
        "Conv",
        "stem_conv",
        image,
        {"kernel": np.ones((2, 4, 3, 3), np.float32)},
        also=["stride"],
        rank=4,
        strides=[0, 0],
    )
    case(
        "conv_uneven_split",
        "3 groups do not divide 4 channels.",
        "Conv",
        "stem_conv",
        image,
        {"kernel": np.ones((3, 1, 3, 3), np.float32)},
        also=["group"],
        rank=4,
        group=3,
    )
    case(
        "int_divide_by_zero",
        "Integer division by zero has no result.",
        "Div",
        "mean_per_item",
        {"totals": i64(6, 7), "counts": i64(3, 0)},
        kind=INT64,
        rank=1,
    )

    # Sizes no machine can hold; the overflowing ones wrap to 0 or -1 in 64 bits.
    one = {"seed": np.ones((1, 1), np.float32)}
    case("constant_huge", "2^40 elements.", "ConstantOfShape", "make_mask", {"size": i64(2**20, 2**20)})
    case("constant_negative", "A negative size.", "ConstantOfShape", "make_mask", {"size": i64(2, -3)})
    case("expand_huge", "2^40 elements.", "Expand", "spread_mask", one, {"size": i64(2**20, 2**20)})
    case("expand_overflow", "2^64 elements.", "Expand", "spread_mask", one, {"size": i64(2**32, 2**32)})
    case("tile_huge", "6 * 2^40 elements.", "Tile", "repeat_rows", fixed={"times": i64(2**20, 2**20)})
    case(
        "tile_overflow",
        "One dimension is 4 * 2^62.",
        "Tile",
        "repeat_rows",
        {"row": np.ones(4, np.float32)},
        {"times": i64(2**62)},
        rank=1,
    )
    for name, why, start, limit in [
        ("range_huge", "2^40 elements.", 0, 2**40),
        ("range_overflow", "limit - start overflows int64.", -(2**63), 2**63 - 1),
    ]:
        bounds = {k: np.array(v, np.int64) for k, v in {"start": start, "limit": limit, "delta": 1}.items()}
        case(name, why, "Range", "position_ids", bounds, kind=INT64, rank=1)
