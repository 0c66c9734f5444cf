"""Operators that move, select or make elements."""

import numpy as np

from ..case import FLOATS, USUAL, op, ops
from ..operands import Operand, flags, indices, literal, normal, positions

X, IMAGE = normal(512, 1024), normal(1, 64, 96, 96)
# No two updates meet, so their order does not matter.
SHUFFLED = Operand(lambda rng: rng.permuted(np.tile(np.arange(1024), (512, 1)), axis=1)[:, :256], "int64")

# fmt: off
CASES = [
    *ops("Identity Flatten Shape Size", IMAGE),
    *op("Reshape", IMAGE, [64, -1]),
    *ops("Squeeze Unsqueeze", IMAGE, [0]),
    *op("Transpose", X, form="matrix", types=USUAL + " uint8"),
    *op("Transpose<perm=[0,2,1,3]>", normal(2, 384, 12, 64), form="heads", types=FLOATS),
    *op("Transpose<perm=[0,3,1,2]>", normal(1, 480, 640, 3), form="pixels", types="float32 uint8"),
    *op("Concat<axis=1>", IMAGE, IMAGE, form="channels", types=USUAL),
    *op("Concat<axis=1>", *[normal(30000, 1)] * 4, form="columns"),
    *op("Split<axis=1, num_outputs=2>", X, outputs=2, types=USUAL),
    *op("Split<axis=1, num_outputs=4>", normal(30000, 4), outputs=4, form="columns"),
    *op("Slice", normal(1024, 1024), [256], [768], [1], types=USUAL),
    *op("Slice", IMAGE, [0, 0], [96, 96], [2, 3], [2, 2], form="strided"),
    *op("Slice", X, [-1], [-2000], [1], [-1], form="reversed"),
    *op("Pad", IMAGE, [0, 0, 1, 1] * 2, form="constant", types=USUAL),
    *op("Pad", normal(1, 480, 640, 3), [0, 2, 2, 0] * 2, form="pixels", types="float32 uint8"),
    *op('Pad<mode="reflect">', IMAGE, [0, 0, 3, 3] * 2, form="reflect"),
    *op('Pad<mode="edge">', IMAGE, [0, 0, 3, 3] * 2, form="edge"),
    *op("CenterCropPad<axes=[2,3]>", IMAGE, [80, 112]),
    *op("Expand", normal(1, 1024), [512, 1024], form="rows", types=USUAL),
    *op("Expand", normal(8192, 1), [8192, 64], form="columns", types="float32 int64 bool"),
    *op("Tile", normal(128, 256), [4, 4], types="float32 int64"),
    *op("DepthToSpace<blocksize=2>", IMAGE, form="dcr"),
    *op('DepthToSpace<blocksize=2, mode="CRD">', IMAGE, form="crd"),
    *op("SpaceToDepth<blocksize=2>", IMAGE),
    *op("Col2Im", normal(1, 32 * 9, 46 * 46), [48, 48], [3, 3]),
    *op("Trilu", X, types="float32 int64 bool"),
    *op("ReverseSequence", normal(128, 16, 256), indices(128, 16)),

    *op("Gather", normal(4000, 384).fixed, indices(4000, 4, 384), form="rows", types=FLOATS),
    *op("Gather<axis=1>", X, indices(1024, 256), form="columns", types="float32 int64"),
    *op("GatherElements<axis=1>", X, SHUFFLED, types=USUAL),
    *op("GatherND", normal(64, 64, 64), indices(64, 8000, 2), form="rows"),
    *op("GatherND", X, indices(512, 50000, 2), form="elements", types="float32 int64"),
    *op("Scatter<axis=1>", X, SHUFFLED, normal(512, 256), opset=10),
    *op("ScatterElements<axis=1>", X, SHUFFLED, normal(512, 256), types=USUAL),
    *op('ScatterElements<axis=1, reduction="max">', X, SHUFFLED, normal(512, 256), form="max"),
    *op("ScatterND", X, positions(128, 1), normal(128, 1024), form="rows", types=USUAL),
    *op('ScatterND<reduction="add">', normal(4096), indices(4096, 30000, 1), normal(30000), form="add"),
    *op("TensorScatter", normal(1, 8, 1024, 64), normal(1, 8, 16, 64), literal([700]).fed,
        types=FLOATS, opset=24),
    *op("Compress<axis=0>", normal(8192, 64), flags(8192), form="rows"),
    *op("Compress", normal(100000), flags(100000), form="elements", types="float32 int64"),
    *op("NonZero", Operand(lambda rng: rng.random((256, 512)) < 0.1), types="bool float32 int64"),
    *op("Unique", Operand(lambda rng: rng.integers(0, 1000, 20000)), outputs=4, types="float32 int64"),

    *op("OneHot", indices(128, 4096), 128, [0.0, 1.0], types="float32 int64"),
    *op("EyeLike", X),
    *op("ConstantOfShape", literal([1024, 1024]).fed),
    *op("Range", 0, literal(200000).fed, 1, types="int64"),
    *op("Range", 0.0, literal(200000.0).fed, 1.0),
]
# fmt: on
