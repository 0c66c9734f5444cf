"""Operators on quantised tensors, of the standard and of ONNX Runtime."""

import numpy as np

from ..case import FLOATS, ms, op, ops
from ..operands import (
    INT8,
    UINT8,
    Operand,
    flags,
    indices,
    literal,
    normal,
    octets,
    scales,
    small_int8,
    weights,
)

X, BYTES, IMAGE = normal(512, 1024), octets(512, 1024), octets(1, 64, 48, 48)
ROWS, MATRIX, FILTERS = octets(128, 768), small_int8(768, 768).fixed, small_int8(64, 64, 3, 3).fixed
# A scale that keeps the sums of a product within a byte.
SUMS = (literal(0.2, "float32"), UINT8[1])
NBITS = "MatMulNBits<K=1024, N=2048, block_size=32, bits={}, accuracy_level={}>"
NIBBLES = (octets(2048, 32, 16).fixed, scales(2048, 32))
BNB4 = ("MatMulBnb4<K=1024, N=1024, block_size=64, quant_type=1>", octets(1024 * 512).fixed, scales(16384))


def scaled_blocks(scale: np.floating, count: int, size: int, *shape: int) -> Operand:
    """`count` blocks, each of which is the bytes of a scale and then `size` random ones."""
    head = np.tile(np.frombuffer(scale.tobytes(), np.uint8), (count, 1))
    return Operand(lambda rng: np.hstack([head, octets(count, size).draw(rng)]).reshape(shape), "uint8", True)


# fmt: off
CASES = [
    *op("QuantizeLinear", X, 0.02, UINT8[1], types=FLOATS),
    *op("QuantizeLinear<axis=0>", X, scales(512), literal([0] * 512, "int8"), form="per_axis"),
    *op("DequantizeLinear", X, literal(0.02, "float32"), types="uint8 int8 int32"),
    *op("DequantizeLinear<axis=0>", small_int8(512, 1024), scales(512), form="per_axis"),
    *op("DequantizeLinear<axis=1, block_size=32>", small_int8(512, 1024), scales(512, 32), form="blocked"),
    *op("DynamicQuantizeLinear", X, outputs=3),
    *ms("QuantizeLinear", X, *UINT8),
    *ms("DequantizeLinear", BYTES, *UINT8, types="uint8"),

    *op("MatMulInteger", ROWS, MATRIX, UINT8[1], types="uint8"),
    *op("QLinearMatMul", ROWS, *UINT8, MATRIX, *INT8, *SUMS, types="uint8"),
    *ms("QGemm", ROWS, *UINT8, MATRIX, *INT8, None, *SUMS, types="uint8"),
    *ms("MatMulIntegerToFloat", ROWS, MATRIX, UINT8[0], INT8[0], UINT8[1], types="uint8"),
    *ms("DynamicQuantizeMatMul", normal(128, 768), MATRIX, *INT8),
    *ms("MatMulInteger16", normal(64, 256), normal(256, 256).fixed, types="int16"),
    *ms(NBITS.format(4, 0), normal(1, 1024), *NIBBLES, form="one_row", types=FLOATS),
    *ms(NBITS.format(4, 4), normal(1, 1024), *NIBBLES, form="one_row_int8"),
    *ms(NBITS.format(4, 0), normal(32, 1024), *NIBBLES, form="rows"),
    *ms(NBITS.format(4, 4), normal(32, 1024), *NIBBLES, form="rows_int8"),
    *ms(NBITS.format(8, 4), normal(1, 1024), octets(2048, 32, 32).fixed, scales(2048, 32), form="8_bits"),
    *ms(BNB4[0], normal(8, 1024), *BNB4[1:]),
    *ms("MatMulFpQ4<blk_quant_type=0>", normal(8, 1024), scaled_blocks(np.float32(0.01), 32768, 16, -1),
        [1024, 1024]),

    *op("ConvInteger<pads=[1,1,1,1]>", IMAGE, octets(64, 64, 3, 3).fixed, UINT8[1], UINT8[1], types="uint8"),
    *op("QLinearConv<pads=[1,1,1,1]>", IMAGE, *UINT8, FILTERS, *INT8, *SUMS, form="3x3", types="uint8"),
    *op("QLinearConv", IMAGE, *UINT8, small_int8(256, 64, 1, 1).fixed, *INT8, *SUMS,
        form="1x1", types="uint8"),
    *ms("QLinearConv<channels_last=1>", octets(1, 48, 48, 64), *UINT8, FILTERS, *INT8, *SUMS, types="uint8"),
    *ms("QLinearAveragePool<kernel_shape=[3,3]>", IMAGE, *UINT8, *UINT8, types="uint8"),
    *ms("QLinearGlobalAveragePool", octets(4, 1024, 14, 14), *UINT8, *UINT8, types="uint8"),
    *ms("NhwcMaxPool<kernel_shape=[3,3], strides=[2,2]>", octets(1, 112, 112, 64), types="uint8"),

    *ops("QLinearAdd QLinearMul", BYTES, *UINT8, BYTES, *UINT8, *SUMS,
         prefix="com.microsoft.", types="uint8"),
    *ops("QLinearLeakyRelu QLinearSigmoid", BYTES, *UINT8, *UINT8, prefix="com.microsoft.", types="uint8"),
    *ms("QLinearSoftmax<opset=13>", BYTES, *UINT8, literal(1 / 256, "float32"), literal(0, "uint8"),
        types="uint8"),
    *ms("QLinearConcat<axis=1>", *SUMS, BYTES, *UINT8, BYTES, *SUMS, types="uint8"),
    *ms("QLinearWhere", flags(48, 48), IMAGE, *UINT8, IMAGE, *UINT8, *SUMS, types="uint8"),

    *ms("QAttention<num_heads=4>", octets(1, 128, 256), small_int8(256, 768).fixed, weights(768),
        UINT8[0], INT8[0], None, UINT8[1], INT8[1]),
    *ms("DynamicQuantizeLSTM<hidden_size=128>", normal(100, 1, 128), *[small_int8(1, 128, 512).fixed] * 2,
        *[None] * 5, *[literal([0.001]), literal([0], "int8")] * 2),
    *ms("QEmbedLayerNormalization", indices(4000, 2, 256).of("int32"), None, octets(4000, 384).fixed,
        octets(256, 384).fixed, None, *[octets(384).fixed] * 2, None,
        0.02, 0.02, None, 0.02, 0.02, UINT8[1], UINT8[1], None, UINT8[1], UINT8[1], outputs=2),
    *ms("GatherBlockQuantized<block_size=32>", octets(4000, 256).fixed, indices(4000, 512), scales(4000, 16)),
    *ms("GatherPacked<packed_type=8, K=512, output_dtype=1>",
        scaled_blocks(np.float16(0.01), 4000 * 16, 32, 4000, -1), indices(4000, 512)),
    *ms('QMoE<k=2, normalize_routing_weights=1, activation_type="swiglu", swiglu_fusion=1>',
        normal(16, 256), normal(16, 8), octets(8, 1024, 128).fixed, scales(8, 1024), None,
        octets(8, 256, 256).fixed, scales(8, 256)),
]
# fmt: on
