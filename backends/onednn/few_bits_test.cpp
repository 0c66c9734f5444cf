// Products with weights of a few bits, in blocks.
#include <cmath>

#include "backends/onednn/quantized_test_support.h"

namespace sardonyx::test {
namespace {

using enum ElementType;

using OneDnnFewBits = QuantizedTest;

TEST_F(OneDnnFewBits, FewBitsTakeInt8InputsOnlyWhereBothAllowIt) {
  for (int round = 0; round < 32; ++round) {
    const int64_t block_size = 16 << between(0, 3), depth = between(40, 300), columns = between(20, 150);
    const int64_t rows = round % 8 < 4 ? between(1, 15) : between(16, 80),
                  blocks = ceil_div(depth, block_size);
    const bool is_fast = round % 4 != 0, is_allowed = round % 4 != 1;
    Tensor x = random({rows, depth}, round);
    if (round >= 24) x.mutable_data<float>()[3] = INFINITY;
    DifferentialTest test;
    test.set_precision(is_fast ? Precision::Fast : Precision::Full);
    const ValueId y =
        test.node("com.microsoft.MatMulNBits",
                  {test.feed(x), test.constant(levels(UInt8, {columns, blocks, block_size / 2})),
                   test.weights({columns, blocks}),
                   coin() ? kAbsent : test.constant(levels(UInt8, {columns, ceil_div(blocks, 2)}))},
                  {{"K", depth},
                   {"N", columns},
                   {"block_size", block_size},
                   {"accuracy_level", int64_t{is_allowed ? 4 : 0}}});
    ASSERT_TRUE(test.agrees(y, is_fast ? 2e-2 : 1e-5)) << round;
    if (rows < 16) {
      EXPECT_EQ(test.steps().back().note == "it rounds its input to int8", is_fast && is_allowed) << round;
    }
  }
}

TEST_F(OneDnnFewBits, AHugeActivationDoesNotDrownSmallTerms) {
  for (const int64_t rows : {1, 2, 9, 40}) {
    Tensor x = random({rows, 32}, 1), codes = levels(UInt8, {20, 1, 16});
    for (int64_t row = 0; row < rows; ++row) x.mutable_data<float>()[row * 32 + 2] = 1e9F;
    // Its weight is 0 in every column.
    for (int64_t column = 0; column < 20; ++column)
      codes.mutable_data<std::uint8_t>()[column * 16 + 1] = 0x38;
    DifferentialTest test;
    EXPECT_TRUE(test.agrees(
        test.node("com.microsoft.MatMulNBits", {test.feed(x), test.constant(codes), test.weights({20, 1})},
                  {{"K", int64_t{32}}, {"N", int64_t{20}}, {"block_size", int64_t{32}}})));
  }
}

TEST_F(OneDnnFewBits, EveryBlockFormatStaysPacked) {
  for (int round = 0; round < 60; ++round) {
    const int64_t block_size = 16 << between(0, 2), depth = 32 * between(1, 6), columns = between(1, 70),
                  blocks = ceil_div(depth, block_size);
    DifferentialTest test(23);
    test.allow_refusal("Gather");
    const ValueId x = test.feed({coin() ? 1 : between(3, 20), depth});
    const Attributes sizes{{"K", depth}, {"N", columns}, {"block_size", block_size}};
    const auto with = [&](Attributes more) { return more.insert(sizes.begin(), sizes.end()), more; };
    ValueId y = kAbsent;
    if (round % 3 == 0) {
      y = test.node("com.microsoft.MatMulBnb4",
                    {x, test.constant(levels(UInt8, {depth * columns / 2})),
                     test.weights({ceil_div(depth * columns, block_size)})},
                    with({{"quant_type", between(0, 1)}}));
    } else if (round % 3 == 1) {
      const int64_t bits = between(3, 7);
      Ints groups(depth);
      for (int64_t k = 0; k < depth; ++k) groups[k] = k / block_size;
      shuffle(groups);
      y = test.node("com.microsoft.MatMulNBits",
                    {x, test.constant(levels(UInt8, {columns, blocks, block_size * bits / 8})),
                     test.weights({columns, blocks}),
                     coin() ? kAbsent : test.constant(levels(UInt8, {columns, ceil_div(blocks * bits, 8)})),
                     coin() ? kAbsent : test.constant(make_tensor<int64_t>(Int32, {depth}, groups))},
                    with({{"bits", bits}}));
    } else {
      const ElementType type = std::array{Int4, UInt4, Float4E2M1, Int8, UInt8}[round / 3 % 5];
      const bool is_turned = coin();
      const auto numbers = [&](const Shape& shape) {
        return test.constant(make_tensor<double>(
            type, shape,
            widen<double>(random(shape, between(1, 99), type == UInt4 || type == UInt8 ? 0 : -7, 7))));
      };
      const Shape scales = is_turned ? Shape{columns, blocks} : Shape{blocks, columns};
      const ValueId w =
          test.node("DequantizeLinear",
                    {numbers(is_turned ? Shape{columns, depth} : Shape{depth, columns}), test.weights(scales),
                     type == Float4E2M1 || coin() ? kAbsent : numbers(scales)},
                    {{"axis", int64_t{is_turned ? 1 : 0}}, {"block_size", block_size}});
      y = is_turned ? test.node("Gemm", {x, w, test.weights({columns})}, {{"transB", int64_t{1}}})
                    : test.node("MatMul", {x, w});
    }
    ASSERT_TRUE(test.agrees(test.node("Relu", {y}))) << round;
    EXPECT_EQ(test.kernel_of("Relu"), "few_bits_product") << round;
  }
}

TEST_F(OneDnnFewBits, FewBits) {
  for (int round = 0; round < 60; ++round) {
    const int64_t bits = 2 << between(0, 2), block_size = 16 << between(0, 3),
                  depth = between(1, round % 4 == 0 ? 1200 : 100);
    const int64_t columns = between(1, 150),
                  rows = coin() ? between(1, 2) : between(3, round % 5 == 0 ? 300 : 40),
                  blocks = ceil_div(depth, block_size);
    DifferentialTest test;
    const ValueId zero_points = coin() ? kAbsent
                                : coin()
                                    ? test.weights({columns, blocks})
                                    : test.constant(levels(UInt8, {columns, ceil_div(blocks * bits, 8)}));
    const ValueId y = test.node(
        "com.microsoft.MatMulNBits",
        {test.feed({rows, depth}), test.constant(levels(UInt8, {columns, blocks, block_size * bits / 8})),
         test.weights({columns, blocks}), zero_points, kAbsent, coin() ? test.weights({columns}) : kAbsent},
        {{"K", depth}, {"N", columns}, {"bits", bits}, {"block_size", block_size}});
    ASSERT_TRUE(test.agrees(test.node("Relu", {test.node("Add", {y, test.feed({rows, columns})})}))) << round;
    EXPECT_EQ(test.kernel_of("Relu"), "few_bits_product");
  }
}

TEST_F(OneDnnFewBits, FewBitsKeepInfinitiesInASingleRow) {
  Tensor row = random({1, 32}, 1);
  row.mutable_data<float>()[3] = INFINITY;
  DifferentialTest test;
  EXPECT_TRUE(
      test.agrees(test.node("com.microsoft.MatMulNBits",
                            {test.feed(row), test.constant(levels(UInt8, {20, 2, 8})), test.weights({20, 2})},
                            {{"K", int64_t{32}}, {"N", int64_t{20}}, {"block_size", int64_t{16}}})));
}

TEST_F(OneDnnFewBits, ExpertLayersOfTwoWidthsMayShareZeroPoints) {
  DifferentialTest test(1);
  const ValueId zero_points = test.constant(levels(UInt8, {1, 32, 1})), scales = test.weights({1, 32, 1});
  EXPECT_TRUE(
      test.agrees(test.node("com.microsoft.QMoE",
                            {test.feed({3, 32}), test.feed({3, 1}), test.constant(levels(UInt8, {1, 32, 16})),
                             scales, kAbsent, test.constant(levels(UInt8, {1, 32, 32})), scales, kAbsent,
                             kAbsent, kAbsent, kAbsent, zero_points, zero_points},
                            {{"activation_type", "identity"},
                             {"block_size", 32},
                             {"fc1_expert_weight_bits", 4},
                             {"fc2_expert_weight_bits", 8}})));
}

}  // namespace
}  // namespace sardonyx::test
