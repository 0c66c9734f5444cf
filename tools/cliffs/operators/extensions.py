"""ONNX Runtime's other operators: fused layers, utilities, experts, early ones and blocked images."""

import numpy as np

from ..case import FLOATS, ms, op, ops
from ..operands import Operand, boxes, indices, literal, normal, uniform, weights

X, FEATURES = normal(1, 512, 768), normal(768).fixed
IMAGE, SMALL, FILTERS = normal(1, 64, 96, 96), normal(1, 64, 48, 48), weights(64, 64, 3, 3)
MICROSOFT, BLOCKED = "com.microsoft.", "com.microsoft.nchwc."
HASHING = "<max_ngram_size=3, n_head_per_ngram=4, pad_id=0>"
HASHES = ([1000003, 998244353, 7919], [10007] * 8)

# fmt: off
CASES = [
    *ops("Gelu QuickGelu", X, prefix=MICROSOFT),
    *ops("BiasGelu FastGelu", X, FEATURES, prefix=MICROSOFT, types=FLOATS),
    *ms("SkipLayerNormalization", X, X, FEATURES, FEATURES, types=FLOATS),
    *ms("SkipSimplifiedLayerNormalization", X, X, FEATURES, types=FLOATS),
    *ms("EmbedLayerNormalization", indices(4000, 1, 512).of("int32"), None, weights(4000, 768),
        weights(512, 768), None, FEATURES, FEATURES, outputs=2),
    *ms('FusedConv<activation="Relu", pads=[1,1,1,1]>', SMALL, FILTERS, weights(64)),
    *ms('FusedGemm<activation="Relu">', normal(128, 512), weights(512, 512), weights(512)),
    *ops("FusedMatMul<transB=1,alpha=0.125> TransposeMatMul<transB=1>", *[normal(12, 128, 64)] * 2,
         prefix=MICROSOFT),
    *ms("MoE<k=2, normalize_routing_weights=1>", normal(16, 256), normal(16, 8),
        weights(8, 512, 256), None, weights(8, 256, 512)),
    *ms("MoEGroupRouter<n_group=8, topk_group=4, top_k=8>", normal(256, 256), weights(256)),

    *ms("ConvTransposeWithDynamicPads<strides=[2,2]>", SMALL, weights(64, 32, 4, 4), literal([1] * 4).fed),
    *ms("CropAndResize", SMALL, boxes(1, 50), indices(1, 50).of("int32"), literal([7, 7], "int32")),
    *ms("DynamicTimeWarping", normal(100, 750)),
    *ms("ExpandDims", X, literal(0, "int32")),
    *ms("GatherND", normal(64, 64, 64), indices(64, 8000, 2)),
    *ms("GridSample", SMALL, uniform(-1, 1, 1, 48, 48, 2)),
    *ms("Inverse", Operand(lambda rng: rng.standard_normal((64, 16, 16)) + 16 * np.eye(16)),
        types="float32 float64"),
    *ms("Pad", IMAGE, [0, 0, 1, 1] * 2),
    *ms("Range", 0, literal(200000).fed, 1, types="int64"),
    *ms("Trilu", X),
    *ms("UnfoldTensor<size=400, step=160>", normal(2, 48000)),
    *ms("Unique", indices(1000, 20000).of("float32"), outputs=3),
    *ms("NGramRepeatBlock<ngram_size=3>", indices(100, 8, 256), normal(8, 50000)),
    *ms(f"NGramHashMapping{HASHING}", indices(50000, 4, 2048), *HASHES, types="int64"),
    *ms(f"VarlenNGramHashMapping{HASHING}", indices(50000, 8192), *HASHES,
        literal([0, 3000, 8192], "int32").fed, types="int64"),

    *ops("Affine<alpha=2.0,beta=1.0> Scale<scale=2.0> MemcpyFromHost MemcpyToHost", X, opset=9),
    *ops("ParametricSoftplus<alpha=2.0,beta=0.5> ScaledTanh<alpha=2.0,beta=0.5>", X, opset=9),
    *op("ImageScaler<scale=0.5, bias=[1.0,2.0,3.0]>", normal(1, 3, 480, 640), opset=9),
    *op("Crop<border=[4,4,4,4]>", IMAGE, opset=9),
    *op("DynamicSlice", X, [128], [640], [2], opset=9),

    *ops("ReorderInput ReorderOutput<channels=64> GlobalAveragePool GlobalMaxPool", IMAGE, prefix=BLOCKED),
    *ops("MaxPool<kernel_shape=[3,3]> AveragePool<kernel_shape=[3,3]>", IMAGE, prefix=BLOCKED),
    *op(BLOCKED + "Upsample<scales=[1,1,2,2]>", SMALL),
    *op(BLOCKED + "Conv<pads=[1,1,1,1]>", SMALL, FILTERS),
]
# fmt: on
