// Patterns of several nodes are fused in the forms that exporters write, and their look-alikes are not.
#include <cmath>
#include <numbers>

#include "backends/onednn/test_support.h"

namespace sardonyx::test {
namespace {

ValueId with_number(DifferentialTest& test, std::string_view op, ValueId x, double number) {
  return test.node(op, {x, test.number(number)});
}

ValueId linear(DifferentialTest& test) {
  return test.node("MatMul", {test.feed({2, 7, 9}), test.weights({9, 21})});
}

using Spelling = ValueId (*)(DifferentialTest&, ValueId x, double constant);

struct Activation {
  const char* name;
  Spelling spell;
  double constant;
  // Where the constant is a parameter of the fused kernel, there is no look-alike.
  bool any_constant_fuses = false;
};

ValueId one_plus_erf(DifferentialTest& t, ValueId x, double root_two) {
  return with_number(t, "Add", t.node("Erf", {with_number(t, "Div", x, root_two)}), 1);
}

const Activation kActivations[] = {
    {"Gelu, halved last",
     [](DifferentialTest& t, ValueId x, double c) {
       return with_number(t, "Mul", t.node("Mul", {x, one_plus_erf(t, x, c)}), 0.5);
     },
     std::numbers::sqrt2},
    {"Gelu, halved first",
     [](DifferentialTest& t, ValueId x, double c) {
       return t.node("Mul", {t.node("Mul", {t.number(0.5), x}), one_plus_erf(t, x, c)});
     },
     std::numbers::sqrt2},
    {"Gelu by tanh",
     [](DifferentialTest& t, ValueId x, double c) {
       const ValueId inner = t.node("Add", {x, with_number(t, "Mul", with_number(t, "Pow", x, 3), c)});
       const ValueId gate =
           with_number(t, "Add", t.node("Tanh", {with_number(t, "Mul", inner, 0.7978845608)}), 1);
       return t.node("Mul", {with_number(t, "Mul", x, 0.5), gate});
     },
     0.044715},
    {"HardSwish by Clip",
     [](DifferentialTest& t, ValueId x, double c) {
       const ValueId gate = t.node("Clip", {with_number(t, "Add", x, 3), t.number(0), t.number(6)});
       return with_number(t, "Div", t.node("Mul", {x, gate}), c);
     },
     6},
    {"Swish",
     [](DifferentialTest& t, ValueId x, double c) {
       return t.node("Mul", {t.node("Sigmoid", {with_number(t, "Mul", x, c)}), x});
     },
     1.702, true},
};

TEST(OneDnnPatterns, DecomposedActivationsFuseAndLookAlikesDoNot) {
  for (const auto& [name, spell, constant, any_constant_fuses] : kActivations) {
    for (const double factor : {1.0, 1.001}) {
      DifferentialTest test;
      ASSERT_TRUE(test.agrees(spell(test, linear(test), constant * factor))) << name;
      EXPECT_EQ(test.steps().size() == 1, factor == 1 || any_constant_fuses) << name << " times " << factor;
    }
  }
}

TEST(OneDnnPatterns, AnActivationOfASharedValueIsOneStepOfItsOwn) {
  for (const Activation& activation : kActivations) {
    DifferentialTest test;
    const ValueId x = linear(test);
    test.output(x);
    ASSERT_TRUE(test.agrees(activation.spell(test, x, activation.constant)));
    EXPECT_EQ(test.steps().size(), 2U) << activation.name;
  }
}

TEST(OneDnnPatterns, AGateThatIsNeededElsewhereIsKept) {
  DifferentialTest test;
  const ValueId x = linear(test);
  const ValueId gate = test.node("Sigmoid", {x});
  test.output(gate);
  EXPECT_TRUE(test.agrees(test.node("Mul", {x, gate})));
}

struct NormForm {
  bool centres = true;
  bool squares_by_mul = false;
  bool multiplies_by_reciprocal = false;
  Ints axes{-1};
  int64_t keeps_dims = 1;
  bool exposes_variance = false;
};

std::string kernel_for(const NormForm& form) {
  DifferentialTest test(17);
  const auto mean = [&](ValueId of) {
    return test.node("ReduceMean", {of}, {{"axes", form.axes}, {"keepdims", form.keeps_dims}});
  };
  const ValueId x = test.feed({19, 19, 19}, 0, 3);
  const ValueId d = form.centres ? test.node("Sub", {x, mean(x)}) : x;
  const ValueId variance =
      mean(form.squares_by_mul ? test.node("Mul", {d, d}) : with_number(test, "Pow", d, 2));
  if (form.exposes_variance) test.output(variance);
  const ValueId deviation = test.node("Sqrt", {with_number(test, "Add", variance, 1e-3)});
  const ValueId unit = form.multiplies_by_reciprocal
                           ? test.node("Mul", {test.node("Reciprocal", {deviation}), d})
                           : test.node("Div", {d, deviation});
  EXPECT_TRUE(
      test.agrees(test.node("Add", {test.node("Mul", {test.weights({19}), unit}), test.weights({19})})));
  return test.kernel_of("Sqrt");
}

TEST(OneDnnPatterns, DecomposedNormalization) {
  EXPECT_EQ(kernel_for({}), "layer_norm");
  EXPECT_EQ(kernel_for({.squares_by_mul = true, .multiplies_by_reciprocal = true}), "layer_norm");
  EXPECT_EQ(kernel_for({.axes = {1, 2}}), "layer_norm");
  EXPECT_EQ(kernel_for({.centres = false}), "rms_norm");
  EXPECT_EQ(kernel_for({.centres = false, .multiplies_by_reciprocal = true}), "rms_norm");

  EXPECT_EQ(kernel_for({.axes = {1}}), "elementwise");
  EXPECT_EQ(kernel_for({.keeps_dims = 0}), "elementwise");
  EXPECT_EQ(kernel_for({.exposes_variance = true}), "elementwise");
}

struct AttentionForm {
  int64_t queries = 29;
  int64_t keys = 29;
  int64_t depth = 12;
  int64_t key_heads = 3;
  bool scales_operands = false;
  Shape mask{2, 1, 1, 29};
  int64_t softmax_axis = -1;
  bool exposes_weights = false;
  bool keys_come_transposed = false;
};

std::size_t steps_for(const AttentionForm& form) {
  DifferentialTest test;
  const auto heads = [&](int64_t length, int64_t count, const Ints& order) {
    return test.node("Transpose", {test.feed({2, length, count, form.depth})}, {{"perm", order}});
  };
  ValueId q = heads(form.queries, 3, {0, 2, 1, 3});
  ValueId k = form.keys_come_transposed ? test.feed({2, form.key_heads, form.depth, form.keys})
                                        : heads(form.keys, form.key_heads, {0, 2, 3, 1});
  if (form.scales_operands) {
    q = with_number(test, "Mul", q, 0.6);
    k = test.node("Mul", {test.number(0.6), k});
  }
  ValueId scores = test.node("MatMul", {q, k});
  if (!form.scales_operands) scores = with_number(test, "Div", scores, 3);
  if (!form.mask.empty()) {
    Tensor mask = random(form.mask, 1);
    mask.mutable_data<float>()[0] = -INFINITY;
    scores = test.node("Add", {scores, test.feed(mask)});
  }
  const ValueId weights = test.node("Softmax", {scores}, {{"axis", form.softmax_axis}});
  if (form.exposes_weights) test.output(weights);
  const ValueId mixed = test.node("MatMul", {weights, heads(form.keys, form.key_heads, {0, 2, 1, 3})});
  EXPECT_TRUE(test.agrees(test.node("Transpose", {mixed}, {{"perm", Ints{0, 2, 1, 3}}})));
  return test.steps().size();
}

TEST(OneDnnPatterns, Attention) {
  EXPECT_EQ(steps_for({}), 1U);
  EXPECT_EQ(steps_for({.scales_operands = true, .mask = {}}), 1U);
  EXPECT_EQ(steps_for({.queries = 1, .depth = 80}), 1U);
  EXPECT_EQ(steps_for({.queries = 70, .keys = 131, .mask = {70, 131}}), 1U);
  EXPECT_EQ(steps_for({.key_heads = 1, .mask = {2, 1, 29, 29}}), 1U);
  EXPECT_EQ(steps_for({.keys = 1, .depth = 1, .mask = {}}), 1U);
  for (int64_t queries = 1; queries <= 5; ++queries)
    EXPECT_EQ(steps_for({.queries = queries, .keys = 131, .mask = {131}, .keys_come_transposed = true}), 1U);

  EXPECT_GT(steps_for({.mask = {29, 29}, .softmax_axis = -2}), 1U);
  EXPECT_GT(steps_for({.exposes_weights = true}), 1U);
}

TEST(OneDnnPatterns, ConstantsThatCancelStillRound) {
  DifferentialTest test;
  const ValueId x = test.feed({90}, -3, 3);
  const ValueId rounded = with_number(test, "Add", with_number(test, "Add", x, 0x1.8p23), -0x1.8p23);
  EXPECT_TRUE(test.agrees(test.node("Mul", {x, test.node("Sigmoid", {rounded})})));
}

TEST(OneDnnPatterns, ExtremeFactorsStayOnTheOperandsOfAttention) {
  DifferentialTest test;
  const auto operand = [&] { return with_number(test, "Mul", test.feed({5, 5}, -1e25F, 1e25F), 1e-25); };
  const ValueId weights = test.node("Softmax", {test.node("MatMul", {operand(), operand()})});
  EXPECT_TRUE(test.agrees(test.node("MatMul", {weights, test.feed({5, 5})})));
}

}  // namespace
}  // namespace sardonyx::test
