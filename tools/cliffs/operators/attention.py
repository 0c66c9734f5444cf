"""Attention in all its spellings, with the gates and embeddings around it."""

from dataclasses import replace

import numpy as np

from ..case import FLOATS, ms, op
from ..operands import indices, literal, normal, positions, uniform, weights

HEADS, TOKENS, STEP = normal(1, 8, 256, 64), normal(1, 256, 512), normal(1, 1, 512)
CACHE, ANGLES = normal(1, 8, 1024, 64), uniform(-1, 1, 256, 32).fixed
# Small keys keep the delta rule's state from growing.
KEYS, DECAY, BETA = uniform(-0.1, 0.1, 1, 256, 512), uniform(-1, 0, 1, 256, 8), uniform(0, 1, 1, 256, 8)
STREAMS, STREAM_SCALE = normal(1, 256, 4, 512), normal(4, 512).fixed
LINEAR = "LinearAttention<q_num_heads=8, kv_num_heads=8>"
GROUPED = "GroupQueryAttention<num_heads=8, kv_num_heads=2>"
# A causal layout of four blocks, as compressed rows.
BLOCK_ROWS = literal([[0, 1, 3, 6, 10]], "int32")
BLOCK_COLUMNS = literal([np.tril_indices(4)[1]], "int32")

# fmt: off
[SPARSE] = ms("SparseAttention<num_heads=8, kv_num_heads=8, sparse_block_size=64>", *[TOKENS] * 3,
              HEADS, HEADS, BLOCK_ROWS, BLOCK_COLUMNS, literal(256, "int32").fed, literal([256], "int32").fed,
              outputs=3)

CASES = [
    *op("Attention", HEADS, HEADS, HEADS, types=FLOATS),
    *op("Attention<is_causal=1>", HEADS, HEADS, HEADS, form="causal"),
    *op("Attention", normal(1, 8, 1, 64), CACHE, CACHE, form="step"),
    *ms("Attention<num_heads=8>", TOKENS, weights(512, 1536), weights(1536)),
    *ms("MultiHeadAttention<num_heads=8>", TOKENS, TOKENS, TOKENS),
    *ms("DecoderMaskedMultiHeadAttention<num_heads=8>", STEP, CACHE, CACHE),
    *ms(GROUPED, TOKENS, *[normal(1, 256, 128)] * 2, None, None,
        literal([255], "int32").fed, literal(256, "int32").fed, outputs=3, form="prompt", types=FLOATS),
    *ms(GROUPED, STEP, *[normal(1, 1, 128)] * 2, *[normal(1, 2, 1023, 64)] * 2,
        literal([1023], "int32").fed, literal(1024, "int32").fed, outputs=3, form="step", types=FLOATS),
    replace(SPARSE, in_place={"y1": "x3", "y2": "x4"}),

    *op("RotaryEmbedding", normal(1, 32, 256, 64), ANGLES, ANGLES, positions(1, 256), types=FLOATS),
    *ms("RotaryEmbedding", normal(1, 32, 256, 64), positions(1, 256), ANGLES, ANGLES, types=FLOATS),
    *ms("MRotaryEmbedding<mrope_section=[8,12,12]>", normal(1, 32, 256, 64), indices(256, 3, 1, 256),
        ANGLES, ANGLES),

    *op(LINEAR, TOKENS, KEYS, TOKENS, None, DECAY, BETA, outputs=2, opset=27),
    *ms(LINEAR, TOKENS, KEYS, TOKENS, None, DECAY, BETA, outputs=2),
    *ms("GatedDeltaNet", *[uniform(-0.1, 0.1, 1, 256, 8, 64)] * 3, None, DECAY, BETA, outputs=2),
    *ms('CausalConvWithState<activation="silu">', normal(1, 1024, 256), weights(1024, 1, 4), outputs=2),
    *ms("VarlenCausalConvWithState", normal(256, 1024), weights(1024, 1, 4),
        literal([0, 100, 256], "int32").fed, None, normal(2, 1024, 3), outputs=2),
    *ms("LinearAttentionGate", normal(1, 2048, 32), weights(32), weights(32), normal(1, 2048, 32), outputs=2),
    *ms("GatedRMSNorm", TOKENS, normal(64).fixed, TOKENS, types=FLOATS),
    *ms("GatedAdd", TOKENS, TOKENS, normal(1, 256, 1), types=FLOATS),
    *ms("ScaledSiLU", TOKENS, types=FLOATS),
    *ms("EngramGate", STREAMS, STREAMS, TOKENS, STREAM_SCALE, STREAM_SCALE),
    *ms("BranchwiseRMSNorm", STREAMS, STREAM_SCALE),
    *ms("HyperConnectionPreMix", STREAMS, normal(1, 256, 4)),
    *ms("HyperConnectionPostMix", STREAMS, TOKENS, normal(1, 256, 4), normal(1, 256, 4, 4)),
]
# fmt: on
