#include "backends/onednn/primitives/post_ops.h"

#include <fmt/format.h>

#include <cmath>

#include "backends/onednn/test_support.h"

namespace sardonyx::test {
namespace {

const Shape kResult{2, 16, 12, 24};

// Each gives a result of that shape.
struct Anchor {
  std::string name;
  std::string op;
  ValueId (*build)(DifferentialTest&);
  bool is_primitive;
};

const Attributes kSamePadding{{"pads", Ints{1, 1, 1, 1}}};
const Anchor kAnchors[] = {
    {"PrimitiveConv", "Conv",
     [](DifferentialTest& t) {
       return t.node("Conv", {t.feed({2, 4, 12, 24}, 0.5), t.feed({16, 4, 3, 3}, 0.5)}, kSamePadding);
     },
     true},
    {"PackedConv", "Conv",
     [](DifferentialTest& t) {
       return t.node("Conv", {t.feed({2, 36, 12, 24}, 0.5), t.weights({16, 36, 1, 1}, 0.5)});
     },
     false},
    {"PrimitiveMatMul", "MatMul",
     [](DifferentialTest& t) {
       return t.node("MatMul", {t.feed({2, 16, 12, 8}, 0.5), t.feed({2, 16, 8, 24}, 0.5)});
     },
     true},
    {"PackedMatMul", "MatMul",
     [](DifferentialTest& t) {
       return t.node("MatMul", {t.feed({2, 16, 12, 8}, 0.5), t.weights({8, 24}, 0.5)});
     },
     false},
};

Shape operand_shape(unsigned pattern) {
  Shape shape = kResult;
  for (unsigned axis = 0; axis < 4; ++axis) shape[axis] = (pattern >> axis & 1U) != 0 ? shape[axis] : 1;
  return shape;
}

// Asks oneDNN itself, since the answer depends on the instruction set.
bool has_fast_post_op(const Anchor& anchor, const Shape& operand) {
  using namespace onednn;
  const Layout layout = anchor.op == "Conv" ? kNhwc : Layout::RowMajor;
  dnnl::post_ops attached;
  attached.append_binary(dnnl::algorithm::binary_add, describe(operand, layout));
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(attached);
  const dnnl::memory::desc any_weights({16, 4, 3, 3}, dnnl::memory::data_type::f32,
                                       dnnl::memory::format_tag::any);
  const std::string kernel =
      anchor.op == "Conv"
          ? std::string(dnnl::convolution_forward::primitive_desc(
                            engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
                            describe({2, 4, 12, 24}, layout), any_weights, describe(kResult, layout), {1, 1},
                            {1, 1}, {1, 1}, attributes)
                            .impl_info_str())
          : std::string(dnnl::matmul::primitive_desc(engine(), describe({2, 16, 12, 8}, layout),
                                                     describe({2, 16, 8, 24}, layout),
                                                     describe(kResult, layout), attributes)
                            .impl_info_str());
  return !kernel.starts_with("ref") && kernel.find("gemm:") == std::string::npos;
}

bool is_fused(const DifferentialTest& test, const Anchor& anchor, std::string_view op) {
  return &test.step_of(op) == &test.step_of(anchor.op);
}

class BroadcastPostOps : public testing::TestWithParam<std::tuple<int, std::string>> {};

TEST_P(BroadcastPostOps, MatchTheReferenceAndFuseWhereAKernelExists) {
  const Anchor& anchor = kAnchors[std::get<0>(GetParam())];
  const std::string& op = std::get<1>(GetParam());
  for (unsigned pattern = 0; pattern < 16; ++pattern) {
    for (const bool anchor_is_first : {true, false}) {
      const Shape shape = operand_shape(pattern);
      SCOPED_TRACE(
          fmt::format("operand {}, anchor {}", to_string(shape), anchor_is_first ? "first" : "second"));
      DifferentialTest test;
      ValueId result = anchor.build(test);
      // Divisors stay away from 0; the other operators need both signs and both orders of size.
      if (op != "Div") result = test.node("Add", {result, test.number(anchor.op == "Conv" ? -20 : -4.5)});
      const ValueId operand = test.feed(shape, op == "Div" ? 0.5F : -1.F);
      const ValueId output =
          test.node(op, anchor_is_first ? std::vector{result, operand} : std::vector{operand, result});
      if (op == "PRelu" && !anchor_is_first && shape != kResult) {
        // PRelu's slope may not be larger than its input.
        EXPECT_TRUE(fails_with("broadcast", [&] { std::ignore = test.agrees(output); }));
        continue;
      }
      ASSERT_TRUE(test.agrees(output));
      EXPECT_EQ(test.step_of(op).backend, "onednn");
      if (!anchor.is_primitive || test.kernel_of(anchor.op) == "direct_convolution") {
        EXPECT_TRUE(is_fused(test, anchor, op));
      } else if (op != "PRelu") {
        const bool has_form = anchor_is_first || op != "Div";
        EXPECT_EQ(is_fused(test, anchor, op), has_form && has_fast_post_op(anchor, shape));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(OneDnn, BroadcastPostOps,
                         testing::Combine(testing::Range(0, 4),
                                          testing::Values("Add", "Sub", "Mul", "Div", "Min", "Max", "PRelu")),
                         [](const auto& info) {
                           return kAnchors[std::get<0>(info.param)].name + std::get<1>(info.param);
                         });

const std::pair<std::string, Attributes> kActivations[] = {
    {"Relu", {}},
    {"Sigmoid", {}},
    {"Tanh", {}},
    {"Erf", {}},
    {"Exp", {}},
    {"Abs", {}},
    {"Neg", {}},
    {"Sqrt", {}},
    {"Reciprocal", {}},
    {"HardSwish", {}},
    {"Gelu", {}},
    {"Gelu", {{"approximate", "tanh"}}},
    {"LeakyRelu", {{"alpha", 0.3F}}},
    {"Elu", {{"alpha", 2.F}}},
    {"Swish", {{"alpha", 1.7F}}},
    {"HardSigmoid", {{"alpha", 0.3F}, {"beta", 0.4F}}}};

TEST(OneDnnActivations, AreAccurateAloneAndKeepNanAndInfinities) {
  std::vector<double> inputs{INFINITY, -INFINITY, NAN, 0, 1e-20, -1e-20, 88, -88, 89, 1e30, -1e30};
  for (int step = -400; step <= 400; ++step) inputs.push_back(step * 0.0317);
  const Tensor x = f32({std::ssize(inputs)}, inputs);
  for (const auto& [op, attributes] : kActivations) {
    GraphBuilder builder;
    builder.output(builder.node(op, {builder.input_like("x", x)}, attributes));
    EXPECT_TRUE(
        close(run(builder, {x}, Backend::OneDnn)[0], run(builder, {x})[0], 3e-6, op == "Gelu" ? 5e-7 : 1e-30))
        << op;
  }
}

TEST(OneDnnActivations, KeepInfinitiesWhenFused) {
  for (const auto& [op, attributes] : kActivations) {
    for (const bool is_primitive : {true, false}) {
      // x times 0 is NaN for an infinite x, which a fused activation need not reproduce.
      const bool is_gated = op == "HardSwish" || op == "Gelu" || op == "Swish" || op == "Sqrt";
      DifferentialTest test;
      const ValueId x =
          test.feed(f32({1, 1, 2, 2}, {INFINITY, is_gated ? 0 : -INFINITY, 0.5, is_gated ? 3. : -2}));
      const Shape kernels{16, 1, 1, 1};
      const ValueId conv =
          test.node("Conv", {x, is_primitive ? test.feed(kernels, 0.5) : test.weights(kernels, 0.5)});
      EXPECT_TRUE(test.agrees(test.node(op, {conv}, attributes)))
          << op << (is_primitive ? " as a post-op" : "");
    }
  }
}

TEST(OneDnnChains, EndWhereAnIntermediateIsNeeded) {
  for (const Anchor& anchor : kAnchors) {
    DifferentialTest test;
    const ValueId sum = test.node("Add", {anchor.build(test), test.number(1)});
    test.output(sum);
    ASSERT_TRUE(test.agrees(test.node("Relu", {sum})));
    EXPECT_FALSE(is_fused(test, anchor, "Relu"));
  }
}

TEST(OneDnnChains, EndWhereAnOperandEnlargesTheResult) {
  for (const Anchor& anchor : kAnchors) {
    DifferentialTest test;
    ASSERT_TRUE(test.agrees(test.node("Add", {anchor.build(test), test.feed({3, 1, 1, 1, 1})})));
    if (test.step_of(anchor.op).backend == "reference" && !has_fast_primitives()) continue;
    EXPECT_EQ(test.step_of(anchor.op).note, "Add is not fused: its operand enlarges the result");
  }
}

TEST(OneDnnChains, MayBeLongerThanOneDnnAllows) {
  for (const Anchor& anchor : kAnchors) {
    DifferentialTest test;
    ValueId value = anchor.build(test);
    for (int i = 0; i < 50; ++i) value = test.node("Sub", {test.feed({1, 1, 1, 1}), value});
    EXPECT_TRUE(test.agrees(value)) << anchor.name;
  }
}

TEST(OneDnnChains, ThatManyAnchorsJoinAreCutIntoSteps) {
  DifferentialTest test;
  const ValueId x = test.feed({2, 2}, 0, 1);
  std::vector<ValueId> products(200);
  for (ValueId& product : products) product = test.node("MatMul", {test.feed({2, 2}, 0, 1), x});
  ValueId total = x;
  for (const ValueId product : products) total = test.node("Add", {total, product});
  for (int i = 0; i < 200; ++i) total = test.node("Neg", {total});
  ASSERT_TRUE(test.agrees(total, 1e-4));
  for (const Step& step : test.steps()) EXPECT_LE(step.nodes.size(), 64U);
}

TEST(OneDnnChains, TakeBatchNormalizationAndOperandsOfLowerRank) {
  for (const Anchor& anchor : kAnchors) {
    DifferentialTest test;
    ValueId value =
        test.node("BatchNormalization", {anchor.build(test), test.weights({16}), test.weights({16}),
                                         test.weights({16}), test.weights({16}, 0.5)});
    for (const Shape& shape : {Shape{24}, Shape{16, 1, 1}, Shape{12, 24}, Shape{16, 12, 24}}) {
      value = test.node("Mul", {test.weights(shape), value});
    }
    EXPECT_TRUE(test.agrees(value)) << anchor.name;
    EXPECT_EQ(test.step_of("BatchNormalization").backend, "onednn");
  }
}

TEST(OneDnnChains, DivideExactly) {
  DifferentialTest test;
  const ValueId product = test.node("MatMul", {test.feed({2, 41}, 1, 1), test.feed({41, 3}, 1, 1)});
  EXPECT_TRUE(test.agrees(test.node("Div", {product, test.number(41)}), 0));
}

TEST(OneDnnChains, OverwriteOnlyWhatTheyHaveRead) {
  for (const Shape& shape : {Shape{}, Shape{1}, Shape{5}}) {
    for (const bool constant_is_first : {true, false}) {
      DifferentialTest test;
      test.allow_refusal("Sign");
      const ValueId x = test.node("Sign", {test.feed(shape)});
      const ValueId y = test.node(
          "Sub", constant_is_first ? std::vector{test.number(3), x} : std::vector{x, test.number(3)});
      EXPECT_TRUE(test.agrees(test.node("Sum", {test.node("Ceil", {y}), y}), 0));
    }
  }
}

TEST(OneDnnChains, HonourTheAxisOfOpset6) {
  DifferentialTest test(6);
  const ValueId x = test.feed({2, 3, 3, 3});
  EXPECT_TRUE(test.agrees(test.node("Sub", {x, test.feed({3})}, {{"broadcast", 1}, {"axis", 1}})));
  EXPECT_EQ(test.kernel_of("Sub"), "elementwise");
}

TEST(OneDnnElementwise, BroadcastsBothOperandsInEitherLayout) {
  for (unsigned left = 0; left < 16; ++left) {
    for (unsigned right = 0; right < 16; ++right) {
      DifferentialTest test;
      const ValueId x =
          (left + right) % 2 == 0 ? test.feed(operand_shape(left)) : test.channels_last(operand_shape(left));
      test.output(x);
      ASSERT_TRUE(test.agrees(test.node("Sub", {x, test.feed(operand_shape(right))})))
          << left << " " << right;
    }
  }
}

}  // namespace
}  // namespace sardonyx::test
