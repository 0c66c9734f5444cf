"""Models of a few nodes, at the sizes of real ones. Each comment says where the pattern occurs."""

from dataclasses import replace

import numpy as np

from .case import Case, model
from .forests import forest
from .operands import (
    INT8,
    UINT8,
    Operand,
    boxes,
    indices,
    literal,
    normal,
    octets,
    positions,
    scales,
    small_int8,
    uniform,
    weights,
)


def quantized_convolution(name: str, channels: int, size: int, group: int) -> Case:
    return model(
        name,
        f"y = QLinearConv<group={group}, pads=[1,1,1,1]>(x, xs, xz, w, ws, wz, ys, xz, b)",
        x=octets(1, channels, size, size),
        xs=UINT8[0],
        xz=UINT8[1],
        w=small_int8(channels, channels // group, 3, 3).fixed,
        ws=INT8[0],
        wz=INT8[1],
        ys=0.03,
        b=indices(999, channels).of("int32").fixed,
    )


# fmt: off
LANGUAGE = [
    # The vocabulary head of a small language model: in half precision, widened by a Cast, and in 4 bits.
    model("head_float16", "y = MatMul(x, w)", dtype="float16", x=normal(1, 576), w=weights(576, 49152)),
    model("head_float16_cast", "v = Cast<to=1>(w)  y = MatMul(x, v)",
          x=normal(1, 576), w=weights(576, 49152).of("float16")),
    model("head_int4_blocked", "v = DequantizeLinear<axis=0, block_size=32>(w, s)  y = MatMul(x, v)",
          x=normal(1, 576), w=small_int8(576, 49152).of("int4").fixed, s=scales(18, 49152)),
    # One token attends to a cache, with nine query heads on three key heads.
    model("decode_attention_float16", 'y, nk, nv = Attention(q, k, v, "", pk, pv)', "y nk nv", "float16", 23,
          q=normal(1, 9, 1, 64), k=normal(1, 3, 1, 64), v=normal(1, 3, 1, 64),
          pk=normal(1, 3, 1023, 64), pv=normal(1, 3, 1023, 64)),
    # Such a step as exporters write it before opset 23, with transposed keys.
    model("decode_attention_float16_spelled_out",
          """nk = Concat<axis=3>(pk, k)  nv = Concat<axis=2>(pv, v)
             s = MatMul(q, nk)  p = Softmax(s)  y = MatMul(p, nv)""", "y nk nv", "float16",
          q=uniform(-0.2, 0.2, 1, 12, 1, 64), k=normal(1, 12, 64, 1), v=normal(1, 12, 1, 64),
          pk=normal(1, 12, 64, 511), pv=normal(1, 12, 511, 64)),
    # The likeliest tokens of a large vocabulary, for four beams.
    model("topk_vocabulary", "v, i = TopK(x, k)", "v i", x=normal(4, 151936), k=[50]),
    # Greedy decoding of every frame of a speech model.
    model("argmax_vocabulary", "y = ArgMax<axis=-1, keepdims=0>(x)", x=normal(1, 250, 10000)),
    # Attention written with Einsum: heads before positions, and after them with the output projection.
    model("einsum_attention",
          """s = Einsum<equation="bhid,bhjd->bhij">(q, k)  p = Softmax(s)
             y = Einsum<equation="bhij,bhjd->bhid">(p, v)""",
          q=uniform(-0.2, 0.2, 1, 8, 256, 64), k=normal(1, 8, 256, 64), v=normal(1, 8, 256, 64)),
    model("einsum_attention_heads_last",
          """s = Einsum<equation="bqhd,bkhd->bhqk">(q, k)  p = Softmax(s)
             t = Einsum<equation="bhqk,bkhd->bqhd">(p, v)  y = Einsum<equation="bqhd,hdm->bqm">(t, w)""",
          q=uniform(-0.2, 0.2, 1, 197, 6, 64), k=normal(1, 197, 6, 64), v=normal(1, 197, 6, 64),
          w=weights(6, 64, 384)),
    # New keys are written into a cache of fixed size.
    model("scatternd_cache_update", "y = ScatterND(cache, i, new)", cache=normal(1, 8, 2048, 64),
          i=literal([[0, h, 700 + t] for h in range(8) for t in range(16)]).fed, new=normal(128, 64)),
    # A causal mask is made from positions and applied to the scores.
    model("where_mask_from_positions", "keep = GreaterOrEqual(row, col)  y = Where(keep, s, low)",
          row=positions(512, 1), col=positions(512), s=normal(1, 8, 512, 512), low=-1e9),
    # Buckets of relative positions.
    model("int64_relative_positions",
          "d = Sub(row, col)  a = Abs(d)  q = Div(a, four)  c = Min(q, most)  y = Mul(c, four)",
          row=positions(512, 1), col=positions(512), four=4, most=31),
]

QUANTIZED = [
    # Attention scores: neither operand is a weight.
    model("matmulinteger_two_activations", "y = MatMulInteger(a, b, za, zb)",
          a=octets(1, 12, 256, 64), b=small_int8(1, 12, 64, 256), za=UINT8[1], zb=INT8[1]),
    # Layers of a mobile network, and of a ResNeXt.
    quantized_convolution("qlinearconv_depthwise", 144, 56, group=144),
    quantized_convolution("qlinearconv_grouped", 256, 28, group=32),
]

SOUND = [
    # A vocoder's anti-aliased upsampling, and its residual layer.
    model("convtranspose_1d_depthwise", "y = ConvTranspose<group=128, strides=[2]>(x, w)",
          x=normal(1, 128, 2048), w=weights(128, 1, 12)),
    model("conv_1d_dilated",
          "a = LeakyRelu<alpha=0.1>(x)  t = Conv<dilations=[5], pads=[15,15]>(a, w, b)  y = Add(t, x)",
          x=normal(1, 64, 8192), w=weights(64, 64, 7), b=weights(64)),
    # A frame every 10 ms of three seconds.
    model("stft_speech", "y = STFT<onesided=1>(x, step, window, length)",
          x=normal(1, 48000, 1), step=160, window=literal(np.hanning(512)), length=512),
    model("gru_bidirectional",
          'y = GRU<hidden_size=256, direction="bidirectional", linear_before_reset=1>(x, w, r, b)',
          x=normal(200, 1, 128), w=weights(2, 768, 128), r=weights(2, 768, 256), b=weights(2, 1536)),
    # A harmonic source sums its frequencies into phases, along an axis that is not the last.
    model("cumsum_phase", "y = CumSum(x, axis)", x=uniform(0, 0.1, 1, 48000, 9), axis=1),
]

IMAGES = [
    # A detector's candidates, of whose scores one in a hundred passes the threshold.
    model("nonmaxsuppression_detector", "y = NonMaxSuppression(corners, scores, most, overlap, least)",
          corners=boxes(640, 1, 8400), scores=Operand(lambda rng: rng.random((1, 80, 8400)) ** 138),
          most=[100], overlap=[0.45], least=[0.25]),
    # Four points for each of 300 queries and eight heads.
    model("gridsample_deformable_attention", "y = GridSample(x, grid)",
          x=normal(8, 32, 80, 80), grid=uniform(-1, 1, 8, 300, 4, 2)),
    model("roialign_proposals",
          """y = RoiAlign<output_height=7, output_width=7, sampling_ratio=2,
                          spatial_scale=0.0625>(x, rois, batch)""",
          x=normal(1, 256, 50, 50), rois=boxes(780, 50), batch=indices(1, 50)),
    # A vision transformer fits its position embeddings to the picture.
    model("resize_cubic", 'y = Resize<mode="cubic">(x, "", "", sizes)',
          x=normal(1, 192, 37, 37), sizes=[1, 192, 16, 16]),
    # A block of a network that segments volumes.
    model("conv_3d_instancenorm",
          "t = Conv<pads=[1,1,1,1,1,1]>(x, w)  n = InstanceNormalization(t, g, b)  y = LeakyRelu(n)",
          x=normal(1, 16, 24, 32, 32), w=weights(16, 16, 3, 3, 3), g=normal(16).fixed, b=normal(16).fixed),
    model("instancenorm_style_transfer", "n = InstanceNormalization(x, g, b)  y = Relu(n)",
          x=normal(1, 64, 128, 128), g=normal(64).fixed, b=normal(64).fixed),
    model("groupnorm_diffusion",
          "n = GroupNormalization<num_groups=32>(x, g, b)  s = Sigmoid(n)  y = Mul(n, s)",
          x=normal(1, 320, 64, 64), g=normal(320).fixed, b=normal(320).fixed),
    # Each box's index is repeated for its class scores, and a feature map for each prompt.
    model("tile_anchors", "y = Tile(i, classes)  z = Tile(x, prompts)", "y z",
          i=indices(8400, 1, 8400, 1), x=normal(1, 256, 32, 32), classes=[1, 1, 80], prompts=[4, 1, 1, 1]),
    # Features are looked up at points of a picture.
    model("gathernd_points", "y = GatherND(x, i)", x=normal(128, 128, 64), i=indices(128, 20000, 2)),
]

TABLES = [
    replace(model("trees_regressor", "y = ai.onnx.ml.TreeEnsembleRegressor<n_targets=1>(x)",
                  x=normal(1000, 50)),
            attributes=forest("target", trees=300, depth=6, features=50, targets=1)),
    replace(model("trees_classifier",
                  """label, p = ai.onnx.ml.TreeEnsembleClassifier<classlabels_int64s=[0,1,2,3,4],
                                                                  post_transform="SOFTMAX">(x)""",
                  "label p", x=normal(100, 30)),
            attributes=forest("class", trees=500, depth=8, features=30, targets=5)),
    # A graph network sums the messages of its edges at their nodes.
    model("scatterelements_add",
          'i = Expand(target, shape)  y = ScatterElements<reduction="add">(x, i, messages)',
          x=normal(2708, 64), target=indices(2708, 10000, 1), messages=normal(10000, 64), shape=[10000, 64]),
    # A perceptron converted from a library that computes in float64.
    model("matmul_double", "t = MatMul(x, w)  u = Add(t, b)  y = Tanh(u)", dtype="float64",
          x=normal(256, 512), w=weights(512, 512), b=weights(512)),
]

CONTROL_FLOW = [
    # A recurrence on 32 values, where the cost of a trip is all that counts.
    model("loop_1000_small_steps",
          """last, each = Loop(trips, go, h0) <body = b (int64 i, bool c, float[1,32] h)
                 => (bool more, float[1,32] next, float[1,32] item) {
                 more = Identity(c)  e = Gather(x, i)  t = MatMul(h, w)  u = Add(t, e)
                 next = Tanh(u)  item = Identity(next) }>""", "last each",
          h0=normal(1, 32), x=normal(1000, 32), trips=1000, go=literal(True, "bool"), w=weights(32, 32)),
    # A state-space layer's recurrence over 256 tokens.
    model("scan_state_space",
          """last, y = Scan(h0, a, u, c) <num_scan_inputs=3,
                 body = b (float[768,16] h, float[768,1] at, float[1,16] ut, float[16,1] ct)
                 => (float[768,16] next, float[768,1] yt) {
                 t = Mul(h, at)  next = Add(t, ut)  yt = MatMul(next, ct) }>""", "last y",
          h0=normal(768, 16), a=uniform(0, 1, 256, 768, 1), u=normal(256, 1, 16), c=normal(256, 16, 1)),
]
# fmt: on

MODELS = [*LANGUAGE, *QUANTIZED, *SOUND, *IMAGES, *TABLES, *CONTROL_FLOW]
