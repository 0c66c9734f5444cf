"""Products, convolutions, pooling, normalisation, sampling, recurrences and losses."""

import numpy as np

from ..case import ALL_FLOATS, FLOATS, op, ops
from ..operands import Operand, boxes, indices, normal, positions, uniform, weights

IMAGE, SMALL, TOKENS = normal(1, 64, 96, 96), normal(1, 64, 48, 48), normal(1, 512, 768)
CHANNELS, FEATURES = uniform(0.5, 2, 64).fixed, uniform(0.5, 2, 768).fixed
FRAMES, DOUBLE = normal(100, 1, 128), [1.0, 1.0, 2.0, 2.0]
REGIONS = Operand(lambda rng: np.pad(boxes(48, 50).draw(rng), [(0, 0), (1, 0)]))
CORNERS = Operand(lambda _: 2 * np.arange(64 * 48).reshape(1, 64, 48, 1) * 96 + 2 * np.arange(48), "int64")

# fmt: off
CASES = [
    *op("MatMul", normal(128, 512), weights(512, 512), form="weights", types=ALL_FLOATS),
    *op("MatMul", normal(1, 1024), weights(1024, 2048), form="one_row", types=ALL_FLOATS),
    *op("MatMul", normal(12, 128, 64), normal(12, 64, 128), form="batched", types=ALL_FLOATS),
    *op("MatMul", normal(4096, 4, 4), normal(4096, 4, 4), form="tiny"),
    *op("MatMul", normal(128, 128), normal(128, 128), types="int32 int64"),
    *op("Gemm<transB=1>", normal(128, 512), weights(512, 512), weights(512), types=ALL_FLOATS),
    *op('Einsum<equation="bij,bkj->bik">', normal(12, 128, 64), normal(12, 128, 64), form="product",
        types="float32 float64"),
    *op('Einsum<equation="i,j->ij">', normal(1024), normal(256), form="outer"),
    *op('Einsum<equation="bij,bij->bi">', TOKENS, TOKENS, form="dot"),
    *op('Einsum<equation="ij->i">', normal(512, 1024), form="sum"),
    *op('Einsum<equation="bi,ij,bj->b">', normal(256, 128), normal(128, 128), normal(256, 128), form="three"),

    *op("Conv<pads=[1,1,1,1]>", SMALL, weights(64, 64, 3, 3), CHANNELS, form="3x3", types=FLOATS),
    *op("Conv", SMALL, weights(256, 64, 1, 1), form="1x1"),
    *op("Conv<group=64, pads=[1,1,1,1]>", IMAGE, weights(64, 1, 3, 3), form="depthwise", types=FLOATS),
    *op("Conv<group=16, pads=[1,1,1,1]>", SMALL, weights(64, 4, 3, 3), form="grouped"),
    *op("Conv<pads=[1,1]>", normal(1, 80, 1000), weights(128, 80, 3), form="1d"),
    *op("Conv<group=256, pads=[15,15]>", normal(1, 256, 400), weights(256, 1, 31), form="1d_depthwise"),
    *op("Conv", normal(1, 16, 16, 16, 16), weights(16, 16, 3, 3, 3), form="3d"),
    *op("ConvTranspose<strides=[2,2]>", SMALL, weights(64, 32, 4, 4), form="2d", types=FLOATS),
    *op("ConvTranspose<strides=[8]>", normal(1, 128, 256), weights(128, 64, 16), form="1d"),
    *op("DeformConv<pads=[1,1,1,1]>", normal(1, 32, 32, 32), weights(32, 32, 3, 3), normal(1, 18, 32, 32)),
    *op("CausalConvWithState", normal(1, 1024, 256), weights(1024, 1, 4), outputs=2, opset=27),

    *op("MaxPool<kernel_shape=[3,3], strides=[2,2]>", IMAGE, types=FLOATS + " uint8"),
    *op("MaxPool<kernel_shape=[2,2], strides=[2,2]>", IMAGE, outputs=2, form="indices"),
    *op("AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>", IMAGE, types=FLOATS),
    *ops("MaxPool<kernel_shape=[3]> AveragePool<kernel_shape=[3]>", normal(1, 128, 2048), form="1d"),
    *op("MaxPool<kernel_shape=[2,2,2], strides=[2,2,2]>", normal(1, 16, 32, 32, 32), form="3d"),
    *op("LpPool<kernel_shape=[2,2], strides=[2,2]>", SMALL),
    *ops("GlobalAveragePool GlobalMaxPool", normal(4, 1024, 14, 14), types=FLOATS),
    *op("GlobalLpPool", SMALL, opset=21),
    *op("MaxUnpool<kernel_shape=[2,2], strides=[2,2]>", SMALL, CORNERS),
    *op("MaxRoiPool<pooled_shape=[7,7]>", SMALL, REGIONS, opset=21),
    *op("RoiAlign<output_height=7, output_width=7>", SMALL, boxes(48, 50), indices(1, 50), opset=21),
    *op("NonMaxSuppression", boxes(640, 1, 2000), uniform(0, 1, 1, 1, 2000), [300], [0.5]),

    *op("BatchNormalization", IMAGE, *[CHANNELS] * 4, types=ALL_FLOATS),
    *op("InstanceNormalization", IMAGE, CHANNELS, CHANNELS, types=FLOATS),
    *op("GroupNormalization<num_groups=8>", IMAGE, CHANNELS, CHANNELS, types=FLOATS),
    *op("LayerNormalization", TOKENS, FEATURES, FEATURES, types=ALL_FLOATS),
    *ops("RMSNormalization SimplifiedLayerNormalization", TOKENS, FEATURES, types=FLOATS),
    *op("LpNormalization", TOKENS),
    *op("MeanVarianceNormalization", IMAGE),
    *op("LRN<size=5>", SMALL),
    *ops("Softmax LogSoftmax", TOKENS, form="last", types=ALL_FLOATS),
    *op("Softmax<axis=1>", SMALL, form="channels"),
    *op("Softmax", normal(30000, 2), form="short_rows"),
    *op("Hardmax", TOKENS),

    *op("Resize", SMALL, None, DOUBLE, form="nearest"),
    *op('Resize<mode="linear">', SMALL, None, DOUBLE, form="linear"),
    *op('Resize<mode="cubic">', normal(1, 3, 64, 64), None, DOUBLE, form="cubic"),
    *op('Resize<mode="linear", antialias=1>', normal(1, 3, 480, 640), None, None, [1, 3, 224, 224],
        form="antialias"),
    *op('Resize<mode="linear">', uniform(0, 8, 1, 480, 640, 3), None, None, [1, 224, 224, 3],
        form="pixels", types="float32 uint8"),
    *op("Upsample", SMALL, DOUBLE, opset=9),
    *op("GridSample", SMALL, uniform(-1, 1, 1, 48, 48, 2), form="linear"),
    *op('GridSample<mode="nearest">', SMALL, uniform(-1, 1, 1, 48, 48, 2), form="nearest"),
    *op("AffineGrid", normal(2, 2, 3), [2, 3, 224, 224]),

    *op("RNN<hidden_size=128>", FRAMES, weights(1, 128, 128), weights(1, 128, 128)),
    *op("GRU<hidden_size=128>", FRAMES, weights(1, 384, 128), weights(1, 384, 128)),
    *op("LSTM<hidden_size=128>", FRAMES, weights(1, 512, 128), weights(1, 512, 128), types=FLOATS),
    *op('LSTM<hidden_size=128, direction="bidirectional">', normal(25, 16, 128), weights(2, 512, 128),
        weights(2, 512, 128), form="batch"),

    *ops("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", normal(512, 1000), positions(512)),
]
# fmt: on
