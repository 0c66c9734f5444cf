#include "backends/onednn/post_ops.h"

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
  ValueId (*build)(Trial&);
  bool is_primitive;
};

const Attributes kSamePadding{{"pads", Ints{1, 1, 1, 1}}};
const Anchor kAnchors[] = {
    {"PrimitiveConv", "Conv",
     [](Trial& t) {
       return t.node("Conv", {t.feed({2, 4, 12, 24}, 0.5), t.feed({16, 4, 3, 3}, 0.5)}, kSamePadding);
     },
     true},
    {"PackedConv", "Conv",
     [](Trial& t) { return t.node("Conv", {t.feed({2, 36, 12, 24}, 0.5), t.weights({16, 36, 1, 1}, 0.5)}); },
     false},
    {"PrimitiveMatMul", "MatMul",
     [](Trial& t) { return t.node("MatMul", {t.feed({2, 16, 12, 8}, 0.5), t.feed({2, 16, 8, 24}, 0.5)}); },
     true},
    {"PackedMatMul", "MatMul",
     [](Trial& t) { return t.node("MatMul", {t.feed({2, 16, 12, 8}, 0.5), t.weights({8, 24}, 0.5)}); },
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
  const Layout layout = anchor.op == "Conv" ? kChannelsLast : Layout::RowMajor;
  dnnl::post_ops post_ops;
  post_ops.append_binary(dnnl::algorithm::binary_add, describe(operand, layout));
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(post_ops);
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

bool is_fused(const Trial& trial, const Anchor& anchor, std::string_view op) {
  return &trial.step_of(op) == &trial.step_of(anchor.op);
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
      Trial trial;
      ValueId result = anchor.build(trial);
      // Divisors stay away from 0; the other operators need both signs and both orders of size.
      if (op != "Div") result = trial.node("Add", {result, trial.number(anchor.op == "Conv" ? -20 : -4.5)});
      const ValueId operand = trial.feed(shape, op == "Div" ? 0.5F : -1.F);
      const ValueId output =
          trial.node(op, anchor_is_first ? std::vector{result, operand} : std::vector{operand, result});
      if (op == "PRelu" && !anchor_is_first && shape != kResult) {
        // PRelu's slope may not be larger than its input.
        EXPECT_TRUE(fails_with("broadcast", [&] { std::ignore = trial.agrees(output); }));
        continue;
      }
      ASSERT_TRUE(trial.agrees(output));
      EXPECT_EQ(trial.step_of(op).backend, "onednn");
      if (!anchor.is_primitive) {
        EXPECT_TRUE(is_fused(trial, anchor, op));
      } else if (op != "PRelu") {
        const bool has_form = anchor_is_first || op != "Div";
        EXPECT_EQ(is_fused(trial, anchor, op), has_form && has_fast_post_op(anchor, shape));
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
      Trial trial;
      const ValueId x =
          trial.feed(f32({1, 1, 2, 2}, {INFINITY, is_gated ? 0 : -INFINITY, 0.5, is_gated ? 3. : -2}));
      const Shape kernels{16, 1, 1, 1};
      const ValueId conv =
          trial.node("Conv", {x, is_primitive ? trial.feed(kernels, 0.5) : trial.weights(kernels, 0.5)});
      EXPECT_TRUE(trial.agrees(trial.node(op, {conv}, attributes)))
          << op << (is_primitive ? " as a post-op" : "");
    }
  }
}

TEST(OneDnnChains, EndWhereAnIntermediateIsNeeded) {
  for (const Anchor& anchor : kAnchors) {
    Trial trial;
    const ValueId sum = trial.node("Add", {anchor.build(trial), trial.number(1)});
    trial.output(sum);
    ASSERT_TRUE(trial.agrees(trial.node("Relu", {sum})));
    EXPECT_FALSE(is_fused(trial, anchor, "Relu"));
  }
}

TEST(OneDnnChains, EndWhereAnOperandEnlargesTheResult) {
  for (const Anchor& anchor : kAnchors) {
    Trial trial;
    ASSERT_TRUE(trial.agrees(trial.node("Add", {anchor.build(trial), trial.feed({3, 1, 1, 1, 1})})));
    if (trial.step_of(anchor.op).backend == "reference" && !has_fast_primitives()) continue;
    EXPECT_EQ(trial.step_of(anchor.op).note, "Add is not fused: its operand enlarges the result");
  }
}

TEST(OneDnnChains, MayBeLongerThanOneDnnAllows) {
  for (const Anchor& anchor : kAnchors) {
    Trial trial;
    ValueId value = anchor.build(trial);
    for (int i = 0; i < 50; ++i) value = trial.node("Sub", {trial.feed({1, 1, 1, 1}), value});
    EXPECT_TRUE(trial.agrees(value)) << anchor.name;
  }
}

TEST(OneDnnChains, ThatManyAnchorsJoinAreCutIntoSteps) {
  Trial trial;
  const ValueId x = trial.feed({2, 2}, 0, 1);
  std::vector<ValueId> products(200);
  for (ValueId& product : products) product = trial.node("MatMul", {trial.feed({2, 2}, 0, 1), x});
  ValueId total = x;
  for (const ValueId product : products) total = trial.node("Add", {total, product});
  for (int i = 0; i < 200; ++i) total = trial.node("Neg", {total});
  ASSERT_TRUE(trial.agrees(total, 1e-4));
  for (const Step& step : trial.steps()) EXPECT_LE(step.nodes.size(), 64U);
}

TEST(OneDnnChains, TakeBatchNormalizationAndOperandsOfLowerRank) {
  for (const Anchor& anchor : kAnchors) {
    Trial trial;
    ValueId value =
        trial.node("BatchNormalization", {anchor.build(trial), trial.weights({16}), trial.weights({16}),
                                          trial.weights({16}), trial.weights({16}, 0.5)});
    for (const Shape& shape : {Shape{24}, Shape{16, 1, 1}, Shape{12, 24}, Shape{16, 12, 24}}) {
      value = trial.node("Mul", {trial.weights(shape), value});
    }
    EXPECT_TRUE(trial.agrees(value)) << anchor.name;
    EXPECT_EQ(trial.step_of("BatchNormalization").backend, "onednn");
  }
}

TEST(OneDnnChains, DivideExactly) {
  Trial trial;
  const ValueId product = trial.node("MatMul", {trial.feed({2, 41}, 1, 1), trial.feed({41, 3}, 1, 1)});
  EXPECT_TRUE(trial.agrees(trial.node("Div", {product, trial.number(41)}), 0));
}

TEST(OneDnnChains, OverwriteOnlyWhatTheyHaveRead) {
  for (const Shape& shape : {Shape{}, Shape{1}, Shape{5}}) {
    for (const bool constant_is_first : {true, false}) {
      Trial trial;
      const ValueId x = trial.node("Sign", {trial.feed(shape)});
      const ValueId y = trial.node(
          "Sub", constant_is_first ? std::vector{trial.number(3), x} : std::vector{x, trial.number(3)});
      EXPECT_TRUE(trial.agrees(trial.node("Sum", {trial.node("Ceil", {y}), y}), 0));
    }
  }
}

TEST(OneDnnChains, HonourTheAxisOfOpset6) {
  Trial trial(6);
  const ValueId x = trial.feed({2, 3, 3, 3});
  EXPECT_TRUE(trial.agrees(trial.node("Sub", {x, trial.feed({3})}, {{"broadcast", 1}, {"axis", 1}})));
  EXPECT_EQ(trial.kernel_of("Sub"), "elementwise");
}

TEST(OneDnnElementwise, BroadcastsBothOperandsInEitherLayout) {
  for (unsigned left = 0; left < 16; ++left) {
    for (unsigned right = 0; right < 16; ++right) {
      Trial trial;
      const ValueId x = (left + right) % 2 == 0 ? trial.feed(operand_shape(left))
                                                : trial.channels_last(operand_shape(left));
      trial.output(x);
      ASSERT_TRUE(trial.agrees(trial.node("Sub", {x, trial.feed(operand_shape(right))})))
          << left << " " << right;
    }
  }
}

}  // namespace
}  // namespace sardonyx::test
