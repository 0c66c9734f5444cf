// Halves, narrow weights that float32 kernels read as they are, and fast precision.
#include <cmath>

#include "backends/onednn/kernels/caches.h"
#include "backends/onednn/kernels/target.h"
#include "backends/onednn/quantized_test_support.h"
#include "loader/loader.h"
#include "runtime/model_access.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

using OneDnnPrecision = QuantizedTest;

TEST_F(OneDnnPrecision, NarrowWeightsServeEveryProduct) {
  for (int round = 0; round < 48; ++round) {
    const int64_t depth = between(33, round % 8 == 0 ? 700 : 70), columns = between(33, 90),
                  rows = coin() ? between(1, 2) : between(3, 70);
    DifferentialTest test;
    const bool is_fast = round >= 36;
    test.set_precision(is_fast ? Precision::Fast : Precision::Full);
    const auto weights = [&](const Shape& shape, int64_t axis) {
      if (round % 2 == 0) {
        const Tensor halves = make_tensor<double>(coin() ? Float16 : BFloat16, shape,
                                                  widen<double>(random(shape, round, -0.2F, 0.2F)));
        return test.node("Cast", {test.constant(halves)}, {{"to", int64_t{1}}});
      }
      const ElementType type = byte_type();
      const Shape scales = axis < 0 ? Shape{} : Shape{shape[axis]};
      return test.node("DequantizeLinear",
                       {test.constant(levels(type, shape)), test.weights(scales, 0, 1e-3F),
                        test.constant(levels(type, scales))},
                       {{"axis", std::max<int64_t>(axis, 0)}});
    };
    test.output(test.node("Gemm", {test.feed({rows, depth}), weights({columns, depth}, 0)},
                          {{"transB", int64_t{1}}}));
    test.output(test.node("Conv", {test.feed({1, 33, 6, 5}), weights({columns, 33, 3, 3}, between(0, 1))},
                          {{"pads", Ints(4, 1)}}));
    // Recurrent weights stay narrow only if, as floats, they would fill half of the L2 cache.
    const int64_t hidden = columns + (round % 5 == 0 ? std::lround(std::sqrt(onednn::caches().l2 / 32)) : 0);
    test.output(test.node("LSTM",
                          {test.feed({3, rows, depth}), weights({1, 4 * hidden, depth}, 1),
                           weights({1, 4 * hidden, hidden}, -1)},
                          {{"hidden_size", hidden}}));
    ASSERT_TRUE(test.agrees(test.node("MatMul", {test.feed({rows, depth}), weights({depth, columns}, 1)}),
                            is_fast ? 1e-2 : 1e-5))
        << round;
  }
}

TEST_F(OneDnnPrecision, FastPrecisionRoundsWhereTheCpuGainsAndSaysSo) {
  for (const Precision precision : {Precision::Full, Precision::Fast}) {
    DifferentialTest test;
    test.set_precision(precision);
    const ValueId image =
        test.node("Conv", {test.feed({2, 33, 9, 7}), test.weights({70, 33, 3, 2})}, {{"pads", Ints(4, 1)}});
    const ValueId tokens = test.node(
        "MatMul",
        {test.node("Conv", {image, test.weights({20, 70, 1, 1}, -0.01F, 0.01F)}), test.weights({8, 19})});
    const ValueId scores = test.node("MatMul", {test.feed({3, 70, 21}), test.feed({3, 21, 45})});
    test.output(test.node("MatMul", {test.node("Softmax", {scores}), test.feed({3, 45, 19})}));
    ASSERT_TRUE(test.agrees(tokens, precision == Precision::Fast ? 2e-2 : 1e-5));
    for (const char* op : {"Conv", "MatMul", "Softmax"}) {
      EXPECT_EQ(test.step_of(op).note.find("bfloat16") != std::string::npos,
                precision == Precision::Fast && onednn::simd::gains_by_bfloat16())
          << op;
    }
  }
}

// The second program finds the weights only in the first one's packed form.
TEST_F(OneDnnPrecision, PackedWeightsGiveTheirSourcesBack) {
  for (int round = 0; round < 8; ++round) {
    const int64_t groups = round % 2 == 0 ? 1 : 6;
    const ElementType type = byte_type();
    const Tensor stored = levels(type, {42, 7, 2, 3}), floats = random({45, 37}, round);
    const Tensor halves = make_tensor<double>(Float16, floats.shape(), widen<double>(floats));
    DifferentialTest test;
    const std::vector sources{test.constant(stored), test.constant(floats), test.constant(halves)};
    test.output(test.node("ConvInteger", {test.feed(levels(UInt8, {1, 7 * groups, 4, 4})), sources[0]},
                          {{"group", groups}}));
    test.output(test.node("MatMul", {test.feed({20, 45}), sources[1]}));
    test.output(
        test.node("MatMul", {test.feed({20, 45}), test.node("Cast", {sources[2]}, {{"to", int64_t{1}}})}));
    const Model model = model_of(test);
    model.compile({.precision = Precision::Fast}).session().run(test.inputs());
    const std::array originals{&stored, &floats, &halves};
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const Constant& source = *ModelAccess::unwrap(model).graph.values[sources[i]].constant;
      EXPECT_EQ(source.in_memory().type(), Undefined) << i;
      EXPECT_TRUE(close(source.transient(), *originals[i], 0, 0)) << i;
    }
  }
}

TEST_F(OneDnnPrecision, HalvesAreComputedInFloat32ButRoundedForOtherReaders) {
  for (const ElementType type : {Float16, BFloat16}) {
    const auto halves = [&](const Shape& shape) {
      return make_tensor<double>(type, shape, widen<double>(random(shape, between(1, 99))));
    };
    DifferentialTest test;
    test.allow_refusal("Cast");
    test.allow_refusal("Floor");
    const ValueId product =
        test.node("MatMul", {test.feed(halves({5, 30})), test.constant(halves({30, 20}))});
    test.output(test.node("Tanh", {test.node("Transpose", {product})}));
    // Only a sum that is rounded is whole.
    const ValueId nearly_one =
        test.node("Add", {test.feed(make_tensor<double>(type, {1}, std::vector{1.})),
                          test.feed(make_tensor<double>(type, {1}, std::vector{-1e-4}))});
    ASSERT_TRUE(test.agrees(test.node("Floor", {nearly_one}), 1e-2));
    EXPECT_EQ(test.kernel_of("MatMul"), "packed_product");
  }
}

TEST_F(OneDnnPrecision, MaxPoolChoosesItsIndicesAmongRoundedHalves) {
  DifferentialTest test;
  test.allow_refusal("MaxPool");
  const Tensor small = tensor(Float16, {1, 1, 300}, widen<double>(random({300}, 1, 0, 1e-3)));
  const ValueId sums = test.node("Add", {test.feed(small), test.constant(tensor(Float16, {}, {1}))});
  EXPECT_TRUE(test.agrees(test.node_with_outputs(2, "MaxPool", {sums}, {{"kernel_shape", Ints{3}}})[1], 0));
}

}  // namespace
}  // namespace sardonyx::test
