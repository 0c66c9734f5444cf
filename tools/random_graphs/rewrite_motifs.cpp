// What the passes rewrite, where no other motif makes it, and the operators of the newest opsets.
#include <algorithm>
#include <map>
#include <numeric>

#include "tools/random_graphs/motifs.h"

namespace sardonyx::random_graphs {
namespace {

template <class Items>
Items shuffled(Dice& dice, Items items) {
  for (int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[dice.between(0, i)]);
  return items;
}

ValueId transposes(Draft& draft) {
  ValueId x = draft.any(1, 4);
  Ints axes(draft.rank(x));
  std::iota(axes.begin(), axes.end(), 0);
  for (int64_t count = draft.dice.between(2, 4); count > 0; --count)
    x = draft.node("Transpose", {x},
                   draft.dice.chance(0.2) ? Attributes() : Attributes{{"perm", shuffled(draft.dice, axes)}});
  return x;
}

// Each step is the same on both sides, or differs in one attribute, constant or order.
ValueId repeated_work(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.any();
  std::array sides{x, x};
  for (int64_t count = dice.between(1, 3); count > 0; --count) {
    const int64_t kind = dice.between(0, 2);
    for (ValueId& side : sides) {
      if (kind == 0) side = draft.node("LeakyRelu", {side}, {{"alpha", draft.slips() ? 0.5F : 0.25F}});
      if (kind == 1) side = draft.node("Mul", {side, draft.number(1.5)});
      if (kind == 2) side = draft.slips() ? draft.node("Sub", {x, side}) : draft.node("Sub", {side, x});
    }
  }
  return draft.node("Sub", {add_chain(draft, sides[0], 1, true), draft.node("Neg", {sides[1]})});
}

// Of two operands, and with no sum that is taken before a product: an infinity would then act in another way.
ValueId einsum(Draft& draft) {
  Dice& dice = draft.dice;
  std::array<std::string, 2> terms;
  std::string result;
  std::map<char, int64_t> sizes;
  for (const char letter : std::string("abcde").substr(0, dice.between(1, 5))) {
    sizes[letter] = dice.pick({0, 1, 2, 2, 3, 3, 4, 4, 5, 7, 7});
    const int64_t holders = dice.between(0, 3);
    if (holders != 0) terms[0] += letter;
    if (holders != 1) terms[1] += letter;
    if (holders < 2 && draft.slips()) terms[1 - holders] += letter;  // A diagonal.
    if (holders < 2 || dice.coin()) result += letter;
  }
  const Shape leading(dice.chance(0.3) ? dice.between(1, 2) : 0, 2);
  const std::string dots = leading.empty() ? "" : "...";
  std::vector<ValueId> operands;
  for (std::string& term : terms) {
    term = shuffled(dice, term);
    Shape shape(dice.between(0, std::ssize(leading)), 2);
    for (const char letter : term)
      shape.push_back(std::ranges::count(term, letter) == 1 && dice.chance(0.1) ? 1 : sizes[letter]);
    operands.push_back(dice.chance(0.3) && !is_dynamic(shape) ? draft.weights(shape) : draft.data(shape));
  }
  return draft.node(
      "Einsum", operands,
      {{"equation", dots + terms[0] + ',' + dots + terms[1] + "->" + dots + shuffled(dice, result)}});
}

ValueId self_attention(Draft& draft) {
  Dice& dice = draft.dice;
  const int64_t heads = dice.between(1, 3), size = dice.between(1, 18), width = dice.between(12, 30);
  const ValueId x = draft.data({dice.between(1, 2), std::max<int64_t>(draft.random_size(), 1), width});
  const auto project = [&](int64_t head_size, const Ints& perm) {
    ValueId y = draft.node("MatMul", {x, draft.weights({width, heads * head_size}, -0.3, 0.3)});
    if (dice.chance(0.7)) y = draft.node("Add", {draft.weights({draft.slips() ? 1 : heads * head_size}), y});
    return draft.node("Transpose", {draft.node("Reshape", {y, draft.integers({0, 0, heads, head_size})})},
                      {{"perm", perm}});
  };
  const ValueId scores = draft.node("MatMul", {project(size, {0, 2, 1, 3}), project(size, {0, 2, 3, 1})});
  return draft.node("MatMul", {draft.node("Softmax", {scores}, {{"axis", -1}}),
                               project(dice.between(1, 18), {0, 2, 1, 3})});
}

ValueId normalized_convolution(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.filled(3, 4);
  const Shape input = draft.shape(x), channels{dice.between(1, 20)};
  Shape kernels{channels[0], input[1]};
  kernels.resize(input.size(), 1);
  const ValueId y =
      draft.node("Conv", {x, draft.weights(kernels), dice.coin() ? draft.weights(channels) : kAbsent});
  return draft.node("BatchNormalization",
                    {y, draft.weights(channels), draft.weights(channels), draft.weights(channels),
                     draft.weights(channels, 0.2, 2)},
                    {{"epsilon", dice.pick({1e-5F, 0.1F})}});
}

ValueId gated_unit(Draft& draft) {
  const ValueId x = draft.any();
  return draft.node(draft.dice.pick({"SwiGLU", "GeGLU"}), {x, add_chain(draft, x, 1, true)});
}

ValueId running_total(Draft& draft) {
  const ValueId x = draft.any(1);
  const int64_t axis = draft.dice.between(0, draft.rank(x) - 1);
  if (draft.dice.coin()) return draft.node("LogCumSumExp", {x}, {{"axis", axis}});
  return draft.node("CumProd", {draft.node("Tanh", {x}), draft.parameter(Tensor(Shape{}, Ints{axis}))});
}

ValueId grouped_product(Draft& draft) {
  const ValueId x = draft.filled(2, 2);
  const Shape shape = draft.shape(x);
  return draft.node("GroupedMatMul",
                    {x, draft.weights({3, shape[1], draft.dice.between(1, 9)}),
                     draft.input(draft.random_tensor(ElementType::Int64, {shape[0], 2}, 0, 2))});
}

}  // namespace

std::vector<Motif> rewrite_motifs() {
  return {{transposes, 1.5},      {repeated_work, 1.5},        {einsum, 3},
          {self_attention, 1.5},  {normalized_convolution, 1}, {gated_unit, 2, 29},
          {running_total, 2, 29}, {grouped_product, 2, 29}};
}

}  // namespace sardonyx::random_graphs
