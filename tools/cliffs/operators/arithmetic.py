"""Element-wise operators, reductions, signals and random numbers."""

import numpy as np

from ..case import ALL_FLOATS, FLOATS, USUAL, op, ops
from ..operands import flags, indices, literal, normal, uniform

SHAPE = (512, 1024)
X, POSITIVE = normal(*SHAPE), uniform(1, 4, *SHAPE)
NEAR_ONE, FLAGS, MASK = uniform(0.99, 1.01, *SHAPE), flags(*SHAPE), flags(8, 512, 512)

# fmt: off
CASES = [
    *ops("Abs Neg Sign", X, types=USUAL),
    *ops("Exp Tanh Sigmoid Relu", X, types=ALL_FLOATS),
    *ops("Log Sqrt Reciprocal", POSITIVE, types=ALL_FLOATS),
    *ops("Erf Gelu Sin Cos Floor Round LeakyRelu HardSigmoid HardSwish Softplus IsNaN", X, types=FLOATS),
    *ops("Ceil Celu Elu IsInf Mish Selu Shrink Softsign ThresholdedRelu", X),
    *ops("Acos Asin Asinh Atan Atanh Cosh Sinh Tan", uniform(-0.9, 0.9, 128, 1024)),
    *op("Acosh", uniform(1, 4, 128, 1024)),
    *op('Gelu<approximate="tanh">', X, form="tanh"),
    *op("Swish", X, opset=24),
    *op("Clip", X, -0.5, 0.5, types=USUAL + " float64 int32"),
    *op("PRelu", normal(1, 64, 96, 96), normal(64, 1, 1).fixed, types=FLOATS),

    *ops("Add Sub Mul Div", X, POSITIVE, types="float32 float16 float64 int32 int64"),
    *ops("Add Mul", X, normal(1024), form="row", types=USUAL),
    *ops("Sub Div", X, uniform(1, 4, 512, 1), form="column"),
    *op("Mul", normal(512, 256, 3), normal(3), form="short_row"),
    *ops("Min Max Equal Less Greater", X, X, types=USUAL),
    *ops("LessOrEqual GreaterOrEqual", X, X, types="float32 int64"),
    *ops("Sum Mean", X, X, X),
    *op("Pow", POSITIVE, X, types=ALL_FLOATS),
    *op("Pow", X, 2.0, form="square", types=FLOATS),
    *op("Pow", POSITIVE, 0.7, form="scalar"),
    *op("Mod", X, POSITIVE, types="int32 int64"),
    *op("Mod<fmod=1>", X, POSITIVE),
    *op("Where", FLAGS, X, X, types=USUAL),
    *ops("And Or Xor", MASK, MASK, types="bool"),
    *op("Not", MASK, types="bool"),
    *ops("BitwiseAnd BitwiseOr BitwiseXor", X, X, types="uint8 int32 int64"),
    *op("BitwiseNot", X, types="uint8 int64"),
    *op('BitShift<direction="RIGHT">', POSITIVE, indices(8, *SHAPE).of("uint8"), types="uint8"),
    *op('BitShift<direction="LEFT">', POSITIVE, literal(3, "uint64"), types="uint64"),

    *op("Cast<to=1>", X, form="to_float32", types="float16 float64 int32 int64 uint8 bool"),
    *op("Cast<to=10>", X, form="to_float16"),
    *op("Cast<to=11>", X, form="to_float64"),
    *op("Cast<to=7>", X, form="to_int64", types="float32 int32 bool"),
    *op("Cast<to=6>", X, form="to_int32"),
    *op("Cast<to=2>", POSITIVE, form="to_uint8"),
    *op("Cast<to=9>", X, form="to_bool", types="float32 int64"),
    *op("Cast<to=8>", normal(10000), form="to_string", types="int64"),
    *op("Cast<to=1>", normal(10000), form="to_float32", types="string"),
    *op("CastLike", X, literal(0, "float16")),
    *op("BitCast<to=6>", X, opset=26),

    *ops("ReduceSum ReduceMax ReduceMin", X, [-1], form="last", types=USUAL + " float64"),
    *op("ReduceMean", X, [-1], form="last", types=ALL_FLOATS),
    *ops("ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSumExp", X, [-1], form="last"),
    *ops("ReduceLogSum ReduceProd", NEAR_ONE, [-1], form="last"),
    *ops("ReduceSum ReduceMean ReduceMax ReduceL2", X, [0], form="first"),
    *ops("ReduceSum ReduceMean ReduceMax", normal(8, 64, 1024), [1], form="middle"),
    *ops("ReduceSum ReduceMax ReduceL2", normal(65536, 4), [1], form="short_rows"),
    *ops("ReduceSum ReduceMax ReduceL2", POSITIVE, form="all"),
    *op("ReduceMax", POSITIVE, [-1], form="last", types="uint8"),
    *op("ArgMax<axis=1>", normal(65536, 4), form="short_rows"),
    *ops("ArgMax<axis=-1> ArgMin<axis=-1>", X, form="last", types="float32 float16 int32"),
    *op("ArgMax<axis=1>", normal(1, 21, 128, 128), form="channels"),
    *op("CumSum", X, 1, form="last", types="float32 float64 int64"),
    *op("CumSum", X, 0, form="first"),
    *op("CumProd", NEAR_ONE, 1, opset=26),
    *op("TopK", X, [10], outputs=2, types="float32 int64"),
    *op("TopK", normal(1, 20000), [20000], outputs=2, form="sort"),
    *op("Det", normal(256, 16, 16)),

    *op("DFT", normal(100, 512, 2), form="complex", types="float32 float64"),
    *op("DFT<onesided=1>", normal(30, 400, 1), form="real_400"),
    *op("STFT", normal(1, 8000, 1), 160, literal(np.hanning(400)), 400),
    *ops("BlackmanWindow HammingWindow HannWindow", literal(16384).fed),
    *op("MelWeightMatrix", literal(128).fed, 4096, 16000, 0.0, 8000.0),

    *ops("RandomNormal<shape=[256,512]> RandomUniform<shape=[256,512]>", opset=21),
    *ops("RandomNormalLike RandomUniformLike Bernoulli", uniform(0, 1, 256, 512), opset=21),
    *op("Multinomial<sample_size=4>", normal(4, 32000), opset=21),
    *op("Dropout", X),
]
# fmt: on
