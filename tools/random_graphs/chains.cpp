// Element-wise operations, which a backend fuses into whatever comes before them.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/indexing/broadcast.h"
#include "tools/random_graphs/motifs.h"

namespace sardonyx::random_graphs {
namespace {

using enum ElementType;

Shape repeated_somewhere(Draft& draft, Shape shape) {
  Dice& dice = draft.dice;
  const double share_of_ones = dice.pick({0., 0.5, 0.5, 0.8, 1.});
  for (int64_t& size : shape) size = dice.chance(share_of_ones) ? 1 : size;
  if (dice.coin()) shape.erase(shape.begin(), shape.begin() + dice.between(0, std::ssize(shape)));
  return shape;
}

Shape enlarged(Draft& draft, Shape shape) {
  if (element_count(shape) > 2000) return shape;
  if (shape.size() < 5 && draft.dice.coin()) shape.insert(shape.begin(), 1);
  for (int64_t& size : shape) size = size == 1 && draft.dice.coin() ? draft.dice.between(2, 3) : size;
  return shape;
}

/// In either order.
ValueId commute(Draft& draft, std::string_view op, ValueId a, ValueId b) {
  return draft.dice.coin() ? draft.node(op, {a, b}) : draft.node(op, {b, a});
}

ValueId positive(Draft& draft, ValueId x) {
  const ValueId bounded = draft.node(draft.dice.pick({"Abs", "Relu", "Sigmoid"}), {x});
  return commute(draft, "Add", bounded, draft.number(0.5));
}

ValueId unary(Draft& draft, ValueId x, const Shape& /*result*/) {
  Dice& dice = draft.dice;
  if (draft.opset >= 14 && dice.chance(0.06)) return draft.node("HardSwish", {x});
  if (draft.opset >= 18 && dice.chance(0.06)) return draft.node("Mish", {x});
  if (draft.opset >= 20 && dice.chance(0.1))
    return draft.node("Gelu", {x}, {{"approximate", dice.pick({"none", "tanh"})}});
  const auto alpha = static_cast<float>(dice.uniform(-0.5, 1.5));
  if (draft.opset >= 24 && dice.chance(0.1)) return draft.node("Swish", {x}, {{"alpha", alpha}});
  if (dice.chance(0.2))
    return draft.node(dice.pick({"LeakyRelu", "Elu", "HardSigmoid"}), {x}, {{"alpha", alpha}});
  if (dice.chance(0.3)) return draft.node("Relu", {x});
  return draft.node(dice.pick({"Sigmoid", "Tanh", "Erf", "Exp", "Abs", "Neg", "Floor", "Ceil", "Sin", "Cos",
                               "Softplus", "Softsign", "Selu", "Identity"}),
                    {x});
}

ValueId on_positive(Draft& draft, ValueId x, const Shape& result) {
  Dice& dice = draft.dice;
  x = positive(draft, x);
  if (dice.chance(0.3)) return draft.node("Div", {operand_for(draft, result), x});
  if (dice.coin()) return draft.node("Pow", {x, draft.number(dice.pick({2., 3., 0.5, -0.5, -1., 1.5}))});
  return draft.node(dice.pick({"Sqrt", "Log", "Reciprocal"}), {x});
}

ValueId binary(Draft& draft, ValueId x, const Shape& result) {
  Dice& dice = draft.dice;
  if (dice.chance(0.15)) return draft.node("Div", {x, operand_for(draft, result, 0.5, 2)});
  const ValueId other = dice.chance(0.08) ? x : operand_for(draft, result);
  return commute(draft, dice.pick({"Add", "Add", "Sub", "Sub", "Mul", "Mul", "Min", "Max"}), x, other);
}

ValueId variadic(Draft& draft, ValueId x, const Shape& result) {
  Dice& dice = draft.dice;
  std::vector<ValueId> inputs(dice.between(0, 3));
  for (ValueId& input : inputs) input = dice.chance(0.1) ? x : operand_for(draft, result);
  inputs.insert(inputs.begin() + dice.between(0, std::ssize(inputs)), x);
  return draft.node(dice.pick({"Sum", "Min", "Max", "Mean"}), inputs);
}

ValueId clip(Draft& draft, ValueId x, const Shape& /*result*/) {
  const auto bound = [&](double low, double high) {
    return draft.dice.chance(0.2) ? kAbsent : draft.weights({}, low, high);
  };
  return draft.node("Clip", {x, bound(-1, 0.2), bound(0, 1)});
}

ValueId parametric_relu(Draft& draft, ValueId x, const Shape& /*result*/) {
  if (draft.dice.chance(0.2)) return draft.node("PRelu", {draft.data(draft.shape(x)), x});
  return draft.node("PRelu", {x, operand_for(draft, draft.shape(x))});
}

ValueId batch_normalization(Draft& draft, ValueId x, const Shape& /*result*/) {
  if (draft.rank(x) < 2) return x;
  const Shape channels{draft.shape(x)[1]};
  return draft.node("BatchNormalization",
                    {x, draft.weights(channels), draft.weights(channels), draft.weights(channels),
                     draft.weights(channels, 0.2, 2)},
                    {{"epsilon", draft.dice.pick({1e-5F, 0.1F})}});
}

ValueId select(Draft& draft, ValueId x, const Shape& result) {
  Dice& dice = draft.dice;
  const ValueId condition =
      dice.coin() ? draft.input(draft.random_tensor(Bool, repeated_somewhere(draft, result), 0, 1))
                  : draft.node(dice.pick({"Less", "Greater"}), {x, operand_for(draft, result)});
  const ValueId other = operand_for(draft, result);
  return dice.coin() ? draft.node("Where", {condition, x, other})
                     : draft.node("Where", {condition, other, x});
}

ValueId unchanged(Draft& draft, ValueId x, const Shape& result) {
  if (draft.dice.chance(0.3)) return draft.cast(x, Float32);
  if (draft.dice.chance(0.3)) return draft.node("Dropout", {x});
  return draft.dice.coin() ? draft.reshape(x, draft.shape(x))
                           : draft.node("Expand", {x, draft.integers(result)});
}

ValueId gelu_gate(Draft& draft, ValueId x) {
  Dice& dice = draft.dice;
  if (dice.coin()) {
    return draft.node("Erf", {dice.coin() ? draft.node("Div", {x, draft.number(std::numbers::sqrt2)})
                                          : commute(draft, "Mul", x, draft.number(1 / std::numbers::sqrt2))});
  }
  const ValueId cube = dice.coin() ? draft.node("Pow", {x, draft.number(3)})
                                   : commute(draft, "Mul", x, draft.node("Mul", {x, x}));
  const ValueId sum =
      commute(draft, draft.slips() ? "Sub" : "Add", x, commute(draft, "Mul", cube, draft.number(0.044715)));
  return draft.node(draft.slips() ? "Erf" : "Tanh",
                    {commute(draft, "Mul", sum, draft.number(std::sqrt(2 / std::numbers::pi)))});
}

ValueId decomposed_activation(Draft& draft, ValueId x, const Shape& result) {
  Dice& dice = draft.dice;
  const ValueId gated = draft.slips() ? operand_for(draft, result) : x;
  if (dice.coin()) {
    const ValueId gate = commute(draft, "Add", gelu_gate(draft, x), draft.number(1));
    if (dice.coin()) return commute(draft, "Mul", commute(draft, "Mul", gated, draft.number(0.5)), gate);
    return commute(draft, "Mul", commute(draft, "Mul", gated, gate), draft.number(0.5));
  }
  if (dice.coin()) {
    const ValueId scaled =
        dice.coin() ? x : commute(draft, draft.slips() ? "Add" : "Mul", x, draft.number(1.702));
    return commute(draft, "Mul", gated, draft.node("Sigmoid", {scaled}));
  }
  if (dice.coin()) return commute(draft, "Mul", gated, draft.node("HardSigmoid", {x}, {{"alpha", 1.F / 6}}));
  const ValueId gate = draft.node("Clip", {commute(draft, "Add", x, draft.number(3)),
                                           draft.number(draft.slips() ? 2.5 : 0), draft.number(6)});
  return draft.node("Div", {commute(draft, "Mul", gated, gate), draft.number(6)});
}

ValueId rounding(Draft& draft, ValueId x, const Shape& /*result*/) { return fake_quantize(draft, x); }

}  // namespace

ValueId operand_for(Draft& draft, const Shape& shape, double low, double high) {
  if (low < 0 && draft.dice.chance(0.3)) {
    const ValueId found =
        draft.find([&](const Shape& other) { return broadcasts_to(other, shape) && draft.dice.coin(); });
    if (found != kAbsent) return found;
  }
  const Shape repeated = repeated_somewhere(draft, shape);
  return is_dynamic(repeated) || draft.dice.chance(0.3) ? draft.data(repeated, low, high)
                                                        : draft.weights(repeated, low, high);
}

ValueId add_chain(Draft& draft, ValueId x, int64_t most, bool keeps_shape) {
  Dice& dice = draft.dice;
  for (int64_t count = dice.between(0, most); count > 0; --count) {
    const Shape result = !keeps_shape && dice.chance(0.08) ? enlarged(draft, draft.shape(x)) : draft.shape(x);
    const auto common = dice.pick({unary, binary});
    const auto rare = dice.pick({on_positive, variadic, clip, parametric_relu, batch_normalization, select,
                                 unchanged, decomposed_activation, decomposed_activation, rounding});
    x = (dice.chance(0.6) ? common : rare)(draft, x, result);
  }
  return x;
}

}  // namespace sardonyx::random_graphs
