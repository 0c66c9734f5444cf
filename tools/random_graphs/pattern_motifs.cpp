// Normalisation, reductions and attention: as operators, and as exporters spell them out.
#include <algorithm>
#include <numeric>

#include "tools/random_graphs/motifs.h"

namespace sardonyx::random_graphs {
namespace {

ValueId reduce(Draft& draft, std::string_view op, ValueId x, const Ints& axes, int64_t keeps_axes) {
  return draft.node_with_list(1, op, x, "axes", axes, op == "ReduceSum" ? 13 : 18,
                              {{"keepdims", keeps_axes}})[0];
}

ValueId reduction(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.any(1);
  const int64_t rank = draft.rank(x), certain = dice.between(0, rank - 1);
  Ints axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (axis == certain || dice.chance(0.3)) axes.push_back(dice.coin() ? axis : axis - rank);
  }
  // The mean of nothing is not defined.
  const bool is_empty = draft.value(x).tensor().size() == 0;
  return reduce(draft,
                is_empty
                    ? "ReduceSum"
                    : dice.pick({"ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin",
                                 dice.pick({"ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSumExp"})}),
                x, axes, dice.flag());
}

ValueId softmax(Draft& draft) {
  const ValueId x = draft.any(1);
  const int64_t axis = draft.dice.coin() ? -1 : draft.dice.between(0, draft.rank(x) - 1);
  return draft.node(draft.dice.pick({"Softmax", "Softmax", "LogSoftmax"}), {x}, {{"axis", axis}});
}

ValueId layer_normalization(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.filled(2, 4);
  const Shape shape = draft.shape(x);
  const int64_t axis = dice.coin() ? std::ssize(shape) - 1 : dice.between(1, std::ssize(shape) - 1);
  const Shape row(shape.begin() + axis, shape.end());
  const auto parameter = [&] { return draft.slips() ? operand_for(draft, row) : draft.weights(row); };
  const Attributes attributes{{"axis", axis}, {"epsilon", dice.pick({1e-3F, 0.1F})}};
  if (draft.opset >= 23 && dice.coin()) return draft.node("RMSNormalization", {x, parameter()}, attributes);
  return draft.node_with_outputs(draft.slips() ? 3 : 1, "LayerNormalization",
                                 {x, parameter(), dice.coin() ? parameter() : kAbsent}, attributes)[0];
}

ValueId decomposed_normalization(Draft& draft) { return decompose_normalization(draft, draft.filled(2, 4)); }

ValueId group_normalization(Draft& draft) {
  Dice& dice = draft.dice;
  const ValueId x = draft.filled(3, 5);
  const Shape shape = draft.shape(x), channels{shape[1]};
  const int64_t groups = std::gcd(shape[1], dice.pick<int64_t>({1, 2, 3, 4, 8}));
  const float epsilon = dice.pick({1e-3F, 0.1F});
  if (dice.coin()) {
    const std::vector inputs{x, draft.weights(channels), draft.weights(channels)};
    return draft.opset >= 21 && dice.coin()
               ? draft.node("GroupNormalization", inputs, {{"num_groups", groups}, {"epsilon", epsilon}})
               : draft.node("InstanceNormalization", inputs, {{"epsilon", epsilon}});
  }
  const int64_t image = element_count(ShapeView(shape).subspan(1));
  const int64_t rows = draft.slips() ? std::gcd(image, 12) : groups;
  const auto filled_with = [&](double number) {
    return draft.weights({rows}, number, draft.slips() ? number + 0.1 : number);
  };
  const ValueId grouped = draft.reshape(x, {shape[0], rows, image / rows});
  const ValueId normal =
      draft.node("InstanceNormalization", {grouped, filled_with(1), filled_with(0)}, {{"epsilon", epsilon}});
  return draft.reshape(normal, draft.slips() ? Shape{shape[0], image} : shape);
}

// [batch, heads, rows, size], as it is or by way of a Transpose and a factor.
ValueId heads_of(Draft& draft, const Shape& shape) {
  Dice& dice = draft.dice;
  Ints order =
      dice.pick({Ints{0, 1, 2, 3}, {0, 2, 1, 3}, {0, 2, 1, 3}, {0, 2, 3, 1}, {0, 1, 3, 2}, {3, 1, 0, 2}});
  Shape stored(4);
  for (int axis = 0; axis < 4; ++axis) stored[order[axis]] = shape[axis];
  ValueId x = draft.find([&](const Shape& other) { return other == stored && dice.coin(); });
  if (x == kAbsent) x = draft.data(stored);
  if (!std::ranges::is_sorted(order)) x = draft.node("Transpose", {x}, {{"perm", order}});
  if (dice.chance(0.7)) return x;
  return draft.node(dice.pick({"Mul", "Div"}), {x, draft.slips() ? operand_for(draft, shape, 0.5, 2)
                                                                 : draft.number(dice.uniform(0.5, 2))});
}

ValueId decomposed_attention(Draft& draft) {
  Dice& dice = draft.dice;
  const int64_t batch = dice.between(1, 2), heads = dice.between(1, 3), size = dice.between(1, 18);
  const int64_t queries = draft.random_size(), keys = dice.coin() ? queries : draft.random_size();
  const int64_t key_heads = dice.chance(0.2) ? 1 : heads;
  ValueId scores = draft.node("MatMul", {heads_of(draft, {batch, heads, queries, size}),
                                         heads_of(draft, {batch, key_heads, size, keys})});
  if (dice.coin()) scores = draft.node("Div", {scores, draft.number(3)});
  if (dice.coin()) scores = draft.node("Add", {scores, operand_for(draft, draft.shape(scores), -30, 0)});
  scores = add_chain(draft, scores, dice.flag(), true);
  ValueId shares = draft.node(draft.slips() ? "LogSoftmax" : "Softmax", {scores},
                              {{"axis", draft.slips() ? 2 : dice.pick({-1, 3})}});
  if (dice.chance(0.2))
    shares = draft.slips() ? add_chain(draft, shares, 1, true) : draft.node("Identity", {shares});
  const ValueId result =
      draft.slips()
          ? draft.node("MatMul", {heads_of(draft, {batch, heads, size, queries}), shares})
          : draft.node("MatMul", {shares, heads_of(draft, {batch, key_heads, keys, dice.between(1, 18)})});
  return dice.coin() ? result
                     : draft.node("Transpose", {result},
                                  {{"perm", dice.pick({Ints{0, 2, 1, 3}, {0, 2, 1, 3}, {1, 0, 3, 2}})}});
}

int64_t length(Draft& draft) { return std::max<int64_t>(draft.random_size(), 1); }

ValueId attention(Draft& draft) {
  Dice& dice = draft.dice;
  const int64_t batch = dice.between(1, 2), key_heads = dice.between(1, 2),
                heads = key_heads * dice.between(1, 2);
  const int64_t queries = length(draft), keys = length(draft), size = dice.between(1, 18);
  const Shape mask =
      dice.coin() ? Shape{queries, keys} : Shape{batch, dice.pick({heads, int64_t{1}}), queries, keys};
  return draft.node(
      "Attention",
      {heads_of(draft, {batch, heads, queries, size}), heads_of(draft, {batch, key_heads, keys, size}),
       heads_of(draft, {batch, key_heads, keys, dice.between(1, 18)}),
       dice.coin() ? draft.data(mask, -9, 0) : kAbsent},
      {{"is_causal", dice.flag()}, {"softcap", dice.pick({0.F, 0.F, 0.7F})}});
}

ValueId multi_head_attention(Draft& draft) {
  Dice& dice = draft.dice;
  const int64_t batch = dice.between(1, 2), heads = dice.between(1, 3), width = heads * dice.between(1, 18),
                keys = length(draft);
  return draft.node("com.microsoft.MultiHeadAttention",
                    {draft.data({batch, length(draft), width}), draft.data({batch, keys, width}),
                     draft.data({batch, keys, width}), dice.coin() ? draft.weights({3 * width}) : kAbsent},
                    {{"num_heads", heads}});
}

ValueId rotary_embedding(Draft& draft) {
  Dice& dice = draft.dice;
  const int64_t batch = dice.between(1, 2), tokens = length(draft), pairs = dice.between(1, 10),
                positions = 80;
  return draft.node("RotaryEmbedding",
                    {heads_of(draft, {batch, dice.between(1, 3), tokens, 2 * pairs}),
                     draft.weights({positions, pairs}), draft.weights({positions, pairs}),
                     draft.input(draft.random_tensor(ElementType::Int64, {batch, tokens}, 0, positions - 1))},
                    {{"interleaved", dice.flag()}});
}

ValueId only_a_chain(Draft& draft) { return add_chain(draft, draft.any(), 4); }

}  // namespace

ValueId decompose_normalization(Draft& draft, ValueId x) {
  Dice& dice = draft.dice;
  const int64_t rank = draft.rank(x);
  const Ints trailing = rank > 1 && dice.chance(0.2) ? Ints{-2, -1} : Ints{dice.coin() ? -1 : rank - 1};
  const auto mean = [&](ValueId of) {
    return reduce(draft, draft.slips() ? "ReduceSum" : "ReduceMean", of,
                  draft.slips() ? Ints{dice.between(0, rank - 1)} : trailing, 1);
  };
  const auto centre = [&] {
    return draft.slips() ? draft.node("Sub", {mean(x), x}) : draft.node("Sub", {x, mean(x)});
  };
  const bool is_centred = dice.chance(0.6);
  const ValueId deviations = is_centred ? centre() : x;
  const ValueId squares = dice.coin() ? draft.node("Mul", {deviations, deviations})
                                      : draft.node("Pow", {deviations, draft.number(2)});
  const ValueId root = draft.node(
      "Sqrt",
      {draft.node(draft.slips() ? "Max" : "Add", {mean(squares), draft.number(dice.pick({1e-3, 0.1}))})});
  const ValueId numerator = draft.slips() ? x : is_centred && dice.chance(0.2) ? centre() : deviations;
  if (dice.coin()) return draft.node(draft.slips() ? "Mul" : "Div", {numerator, root});
  return draft.node("Mul", {numerator, dice.coin() ? draft.node("Reciprocal", {root})
                                                   : draft.node("Div", {draft.number(1), root})});
}

std::vector<Motif> pattern_motifs() {
  return {{only_a_chain, 5},
          {reduction, 4},
          {softmax, 2},
          {layer_normalization, 3, 17},
          {decomposed_normalization, 5},
          {group_normalization, 4},
          {decomposed_attention, 5},
          {attention, 2, 23},
          {multi_head_attention, 0.5},
          {rotary_embedding, 1.5, 23}};
}

}  // namespace sardonyx::random_graphs
