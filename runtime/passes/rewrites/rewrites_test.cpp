#include <fmt/format.h>

#include "graph/attribute.h"
#include "runtime/passes/test_support.h"
#include "sardonyx/sardonyx.h"

namespace sardonyx::test {
namespace {

void expect_becomes(const std::string& graph, std::string_view operators) {
  const Rewritten model(graph);
  EXPECT_EQ(model.operators(), operators) << graph;
  for (const int size : {3, 1, 0}) EXPECT_TRUE(model.agrees(size)) << graph << " at size " << size;
}

void expect_near_miss(const std::string& graph, std::string_view pass, const std::string& reason) {
  const Rewritten model(graph);
  EXPECT_EQ(model.refusals(pass), Strings{reason}) << graph;
  EXPECT_TRUE(model.agrees()) << graph;
}

std::string on_rows(std::string_view nodes, std::string_view outputs = "y") {
  return fmt::format(R"((float[n,4] x) => ({}) <float half = {{0.5}}, float one = {{1}}, float two = {{2}},
      float root = {{1.41421356}}, float[1,1,1] deep_half = {{0.5}}, float tiny = {{0.001}}, int64[1] last = {{1}},
      int64[1] first = {{0}}> {{ {} }})",
                     outputs, nodes);
}

TEST(Patterns, MatchAProductInAnyOrderAndGrouping) {
  const std::string gate = "d = Div(x, root) e = Erf(d) g = Add(one, e) ";
  for (const char* rest : {"p = Mul(x, g) y = Mul(half, p)", "p = Div(x, two) y = Mul(g, p)",
                           "p = Mul(g, half) i = Identity(p) c = Cast<to = 1>(i) y = Mul(c, x)"}) {
    expect_becomes(on_rows(gate + rest), "Gelu");
    EXPECT_EQ(Rewritten(on_rows(gate + rest)).refusals("fuse_gelu"), Strings{});
  }
  expect_near_miss(on_rows(gate + "y = Mul(x, g)"), "fuse_gelu", "it has 1 where the formula has 0.5");
  expect_near_miss(on_rows(gate + "p = Mul(x, deep_half) y = Mul(p, g)"), "fuse_gelu",
                   "a constant may add axes to the result");
  expect_near_miss(on_rows(gate + "p = Mul(x, half) y = Mul(p, g)", "y, e"), "fuse_gelu",
                   R"(the result of "e" is needed elsewhere)");
}

TEST(Passes, FuseSwishAndHardSwish) {
  expect_becomes(on_rows("t = Mul(two, x) s = Sigmoid(t) y = Mul(s, x)"), "Swish");
  expect_becomes(on_rows("s = HardSigmoid<alpha = 0.16666667>(x) y = Mul(x, s)"), "HardSwish");
  expect_near_miss(on_rows("s = HardSigmoid(x) y = Mul(x, s)"), "fuse_hard_swish",
                   "its gate is not x / 6 + 0.5");
}

TEST(Passes, FuseNormalizations) {
  const std::string rest =
      "s = Pow(d, two) v = ReduceMean(s, last) a = Add(v, tiny) r = Sqrt(a) y = Div(d, r)";
  expect_becomes(on_rows("d = Neg(x) " + rest), "Neg RMSNormalization");
  expect_becomes(on_rows("m = ReduceMean(x, last) d = Sub(x, m) " + rest), "LayerNormalization");
  expect_near_miss(on_rows("m = ReduceMean(x, first) d = Sub(x, m) " + rest), "fuse_layer_norm",
                   "the two means are over different axes");
}

TEST(Passes, EliminateCommonSubexpressions) {
  expect_becomes(on_rows("c = Constant<value_float = 2.0>() a = Add(x, two) b = Add(x, c) p = Exp(a) q = "
                         "Exp(b) y = Max(p, q)"),
                 "Add Exp Max");
  expect_becomes(on_rows("a = Elu<alpha = 1.0>(x) b = Elu<alpha = 2.0>(x) y = Max(a, b)"), "Elu Elu Max");
  EXPECT_EQ(Rewritten(on_rows("a = RandomNormalLike(x) b = RandomNormalLike(x) y = Sub(a, b)")).operators(),
            "RandomNormalLike RandomNormalLike Sub");
}

TEST(Passes, InlineAnIfOnlyWhereItsConditionIsConstant) {
  const std::string branches = R"(<then_branch = a () => (t) { t = Neg(x) },
      else_branch = b () => (e) { inner = Less(half, one) e = If(inner) <then_branch = c () => (u) { u = Exp(x) },
                                                                           else_branch = d () => (v) { v = Abs(x) }> }>)";
  expect_becomes(on_rows("c = Less(one, half) y = If(c) " + branches), "Exp Identity Identity");
  expect_becomes(on_rows("s = ReduceSum(x) c = Less(s, half) y = If(c) " + branches), "ReduceSum Less If");
}

TEST(Passes, FoldAReshapeTargetOnlyWhereSizesKeepTheirAxes) {
  const auto viewed = [](std::string_view shape, std::string_view parts) {
    return on_rows(fmt::format(R"(pair = Constant<value_ints = [2, 2]>() s = {} rows = Gather(s, first)
        t = Concat<axis = 0>({}) y = Reshape<allowzero = 1>(x, t))",
                               shape, parts));
  };
  expect_becomes(viewed("Shape(x)", "rows, pair"), "Reshape");
  expect_becomes(viewed("Shape(x)", "pair, rows"), "Shape Gather Concat Reshape");
}

TEST(Passes, CancelTransposes) {
  const auto after = [](std::string_view perm) {
    return fmt::format("(float[n,2,5] x) => (y) {{ t = Transpose<perm = [1, 2, 0]>(x) y = Transpose{}(t) }}",
                       perm);
  };
  expect_becomes(after("<perm = [2, 0, 1]>"), "Identity");
  expect_becomes(after(""), "Transpose");
}

TEST(Passes, FoldPadAndBatchNormalizationIntoConv) {
  const auto padded = [](std::string_view pads, std::string_view filler) {
    return fmt::format(R"((float[n,1,5] x) => (y) <int64[6] pads = {{{}}}, float filler = {{{}}},
        float[2,1,2] w = {{1, -2, 3, 4}}, float[2] a = {{0.5, 2}}, float[2] b = {{3, 0.25}}> {{
      p = Pad(x, pads, filler) c = Conv<pads = [1, 0], strides = [2]>(p, w, a) y = BatchNormalization(c, a, b, b, a) }})",
                       pads, filler);
  };
  expect_becomes(padded("0, 0, 2, 0, 0, 1", "0"), "Conv");
  expect_near_miss(padded("0, 0, 2, 0, 0, 1", "1"), "fold_pad_into_conv", "it does not pad with zeros");
  expect_near_miss(padded("1, 0, 2, 0, 0, 1", "0"), "fold_pad_into_conv",
                   "it crops, or pads more than the spatial axes");
}

TEST(Passes, KeepAValueThatTheReplacementWouldRead) {
  expect_near_miss(
      "(float[1,1,3] x) => (y) <int64[6] p = {0, 0, 1, 0, 0, 1}> { a = Pad(x, p) y = Conv(a, a) }",
      "fold_pad_into_conv", R"(the result of "a" is needed elsewhere)");
}

TEST(Passes, TellQuantizedConvolutionsApartByTheirWindows) {
  expect_becomes(R"((uint8[n,1,4] x) => (y) <uint8[1,1,2] w = {1, 2}> {
      a = ConvInteger<pads = [1, 0]>(x, w) b = ConvInteger<pads = [0, 1]>(x, w) y = Sub(a, b) })",
                 "QuantizedProduct QuantizedProduct Sub");
}

TEST(Passes, LeaveAnInvalidModelItsError) {
  const auto error_of = [](std::string_view graph) -> std::string {
    const std::string text = fmt::format(R"(<ir_version: 10, opset_import: ["" : 21]> g {})", graph);
    try {
      Model::load(std::as_bytes(std::span(text)))
          .compile()
          .session()
          .run({{"x", Tensor(ElementType::Float32, {2, 3, 4})}});
    } catch (const Error& error) {
      return error.what();
    }
    return "none";
  };
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"t = Transpose<perm = [1, 0]>(x) y = Transpose<perm = [1, 0]>(t)",
       R"(node "t" (Transpose, opset 21))"},
      {R"(t = Transpose<perm = [1, 0, 2]>(x) y = Einsum<equation = "abi,abj->ij">(x, t))", R"(node "y)"},
      {"p = Constant<value_ints = [0, 0, 1, 0, 0, 1]>() w = Constant<value = float[1,2,1] {1, 2}>() "
       "a = Pad(x, p) y = Conv(a, w)",
       R"(node "y" (Conv, opset 21))"}};
  for (const auto& [nodes, named] : cases) {
    const std::string error = error_of(fmt::format("(float[2,3,4] x) => (y) {{ {} }}", nodes));
    EXPECT_NE(error.find(named), std::string::npos) << error;
  }
}

TEST(Passes, MergeQkv) {
  expect_becomes(R"((float[1,n,2] x) => (q, k, v) <float[2,2] a = {1, 2, 3, 4}, float[2,2] b = {5, 6, 7, 8},
      float[2,4] c = {1, -1, 2, -2, 3, -3, 4, -4}, float[2] bias = {9, 10}, int64[4] two = {0, 0, 2, 1}, int64[4] four = {0, 0, 2, 2}> {
    xa = MatMul(x, a) with_bias = Add(bias, xa) q = Reshape(with_bias, two)
    xb = MatMul(x, b) k = Reshape(xb, two) xc = MatMul(x, c) v = Reshape(xc, four) })",
                 "MatMul Add Slice Slice Slice Reshape Reshape Reshape");
}

TEST(Passes, TurnEinsumIntoMatMul) {
  const auto einsum = [](std::string_view a, std::string_view b, std::string_view equation) {
    return fmt::format(R"((float[{}] a, float[{}] b) => (y) {{ y = Einsum<equation = "{}">(a, b) }})", a, b,
                       equation);
  };
  expect_becomes(einsum("n,2,4", "n,5,4", "bqd,bkd->bqk"), "Transpose MatMul");
  for (
      const std::string& graph :
      {einsum("2,n", "1,5", "ij,jk->ki"), einsum("n,2,n,4", "4,n,5,2", "...ij,jikl->l...k"),
       einsum("n", "n", "i,i"), einsum("n", "2", "i,j"), einsum("n,3,2", "2,4,n", "aij,jbk->i"),
       std::string(R"((float[2,n,4] a) => (y) { y = Einsum<equation = "ijk->ki">(a) })"),
       std::string(
           R"((float[n,2] a, float[n,4] b, float[2,4] c) => (y) { y = Einsum<equation = "bi,bj,ij->b">(a, b, c) })"),
       std::string(
           R"((float[1] a, float[1,2] b, float[n,2] c, float[5] d) => (y) { y = Einsum<equation = "i,ij,ij,k->k">(a, b, c, d) })")}) {
    const Rewritten model(graph);
    EXPECT_EQ(model.operators().find("Einsum"), std::string::npos);
    for (const int size : {3, 1, 0}) EXPECT_TRUE(model.agrees(size)) << graph << " at size " << size;
  }
  expect_near_miss(einsum("n,n", "n", "ii,i->i"), "einsum_to_matmul", "it takes a diagonal");
}

TEST(Passes, UnifyQuantizedProducts) {
  const auto on_bytes = [](std::string_view nodes) {
    return fmt::format(
        R"((uint8[n,2] x) => (y) <int8[2,2] w = {{1, -128, 127, 4}}, float[2,2] trained = {{0.1, -1, 1, 0.4}},
        float s = {{0.02}}, float[2] each = {{0.01, 0.03}}, uint8 z = {{7}}, int8 wz = {{0}}, int8[2] wzs = {{0, 3}}> {{ {} }})",
        nodes);
  };
  expect_becomes(on_bytes("y = MatMulInteger(x, w, z, wzs)"), "QuantizedProduct");
  expect_becomes(on_bytes("a = MatMulInteger(x, w) y = Cast<to = 1>(a)"), "QuantizedProduct");
  expect_becomes(on_bytes("y = QLinearMatMul(x, s, z, w, each, wzs, s, z)"), "QuantizedProduct");
  // A scale from a Constant node, and no zero point.
  expect_becomes(on_bytes("c = Constant<value_float = 0.5>() a = DequantizeLinear(x, c) b = "
                          "DequantizeLinear(w, each) y = MatMul(a, b)"),
                 "QuantizedProduct");
  // Weights as quantisation-aware training leaves them, and shared.
  expect_becomes(
      on_bytes(
          R"(a = DequantizeLinear(x, s, z) q = QuantizeLinear(trained, s, wz) b = DequantizeLinear(q, s, wz)
                             m = MatMul(a, b) g = Gemm<transB = 1>(a, b, each) y = Sub(m, g))"),
      "QuantizedProduct QuantizedProduct Sub");
  expect_becomes(
      on_bytes(R"(a = DequantizeLinear(x, s, z) b = DequantizeLinear(w, s) t = Transpose(b) m = MatMul(a, t)
                             r = Relu(m) y = QuantizeLinear(r, s, z))"),
      "QuantizedProduct");
  expect_becomes(on_bytes("f = Cast<to = 1>(x) b = DequantizeLinear(w, each, wzs) y = MatMul(f, b)"),
                 "Cast com.microsoft.MatMulNBits");
  // Between bytes of one scale, and of two.
  expect_becomes(on_bytes("a = DequantizeLinear(x, s, z) t = Transpose(a) y = QuantizeLinear(t, s, z)"),
                 "Transpose");
  expect_becomes(on_bytes("a = DequantizeLinear(x, s) t = Transpose(a) y = QuantizeLinear(t, s, z)"),
                 "Cast Gather Transpose");
  expect_becomes(
      on_bytes(
          R"(a = DequantizeLinear(x, s, z) g = Sigmoid(a) q = QuantizeLinear(g, s) d = DequantizeLinear(q, s)
                             m = Mul(a, d) y = QuantizeLinear(m, s, wz))"),
      "Cast Gather");
  expect_becomes(on_bytes("a = DequantizeLinear(x, s, z) m = Mul(a, each) y = QuantizeLinear(m, s)"),
                 "DequantizeLinear Mul QuantizeLinear");
  expect_near_miss(
      on_bytes("a = DequantizeLinear(x, s) b = DequantizeLinear<axis = 0>(w, each) y = MatMul(a, b)"),
      "unify_quantized_products", "its weights have no constant scale for each output channel");
}

}  // namespace

}  // namespace sardonyx::test
