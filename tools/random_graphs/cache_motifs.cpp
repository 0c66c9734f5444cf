// Attention over a KV cache, in each of its spellings.
#include "tools/random_graphs/motifs.h"

namespace sardonyx::random_graphs {
namespace {

using enum ElementType;

struct Sizes {
  explicit Sizes(Dice& dice)
      : batch(dice.between(1, 2)),
        key_heads(dice.between(1, 2)),
        heads(key_heads * dice.between(1, 3)),
        tokens(dice.coin() ? 1 : dice.between(2, 25)),
        past(dice.chance(0.1) ? dice.between(100, 400) : dice.between(0, 12)),
        size(2 * dice.between(1, 10)) {}

  int64_t keys() const { return past + tokens; }

  int64_t batch, key_heads, heads, tokens, past, size;
};

ValueId fixed(Draft& draft, const Shape& shape) {
  return draft.fixed_input(draft.random_tensor(Float32, shape, -1, 1));
}

ValueId cache(Draft& draft, const Sizes& sizes) {
  return fixed(draft, {sizes.batch, sizes.key_heads, sizes.past, sizes.size});
}

ValueId with_present(Draft& draft, const std::vector<ValueId>& results) {
  for (const ValueId present : {results[1], results[2]}) {
    if (draft.dice.chance(0.8)) draft.output(present);
  }
  // Another node may read it too.
  if (draft.slips()) draft.output(draft.node("Neg", {results[1]}));
  return results[0];
}

ValueId standard(Draft& draft) {
  Dice& dice = draft.dice;
  const Sizes s(dice);
  const Shape fresh{s.batch, s.key_heads, s.tokens, s.size},
      mask{s.batch, 1, dice.coin() ? s.tokens : 1, s.keys()};
  const ValueId masking = dice.coin()   ? kAbsent
                          : dice.coin() ? draft.fixed_input(draft.random_tensor(Bool, mask, 0, 1))
                                        : fixed(draft, mask);
  Attributes attributes{{"is_causal", dice.flag()}};
  if (draft.opset >= 25) attributes["left_window_size"] = dice.between(-1, 5);
  return with_present(
      draft, draft.node_with_outputs(3, "Attention",
                                     {fixed(draft, {s.batch, s.heads, s.tokens, s.size}), fixed(draft, fresh),
                                      fixed(draft, fresh), masking, cache(draft, s), cache(draft, s)},
                                     attributes));
}

ValueId multi_head(Draft& draft) {
  Dice& dice = draft.dice;
  const Sizes s(dice);
  const Shape rows{s.batch, s.tokens, s.key_heads * s.size};
  const ValueId mask = dice.coin()
                           ? kAbsent
                           : draft.fixed_input(Tensor(
                                 {s.batch}, std::vector<std::int32_t>(s.batch, dice.between(1, s.keys()))));
  // Added to the default of -10,000, a float32 score keeps three decimals. That shows once an infinity has
  // ruled out every other key.
  constexpr float kMaskedScore = -30;
  return with_present(draft, draft.node_with_outputs(
                                 3, "com.microsoft.MultiHeadAttention",
                                 {fixed(draft, rows), fixed(draft, rows), fixed(draft, rows),
                                  dice.coin() ? draft.weights({3 * rows[2]}) : kAbsent, mask,
                                  dice.coin() ? fixed(draft, {1, s.key_heads, s.tokens, s.keys()}) : kAbsent,
                                  cache(draft, s), cache(draft, s)},
                                 {{"num_heads", s.key_heads},
                                  {"unidirectional", dice.flag()},
                                  {"mask_filter_value", kMaskedScore}}));
}

ValueId group_query(Draft& draft) {
  Dice& dice = draft.dice;
  const Sizes s(dice);
  const bool is_packed = dice.coin(), rotates = dice.coin();
  const auto rows = [&](int64_t heads) { return fixed(draft, {s.batch, s.tokens, heads * s.size}); };
  const auto table = [&] { return rotates ? draft.weights({s.keys(), s.size / 2}) : kAbsent; };
  const int64_t shortest = s.past == 0 ? 0 : s.tokens - 1;
  return with_present(
      draft,
      draft.node_with_outputs(
          3, "com.microsoft.GroupQueryAttention",
          {rows(s.heads + (is_packed ? 2 * s.key_heads : 0)), is_packed ? kAbsent : rows(s.key_heads),
           is_packed ? kAbsent : rows(s.key_heads), cache(draft, s), cache(draft, s),
           draft.fixed_input(draft.random_tensor(Int32, {s.batch}, static_cast<double>(shortest),
                                                 static_cast<double>(s.keys() - 1))),
           draft.parameter(Tensor({}, std::vector{static_cast<std::int32_t>(s.keys())})), table(), table()},
          {{"num_heads", s.heads},
           {"kv_num_heads", s.key_heads},
           {"do_rotary", int64_t{rotates ? 1 : 0}},
           {"rotary_interleaved", dice.flag()},
           {"smooth_softmax", dice.flag()},
           {"softcap", dice.pick({0.F, 0.F, 0.7F})},
           {"local_window_size", dice.coin() ? -1 : dice.between(1, 60)}}));
}

ValueId length_of(Draft& draft, ValueId present) {
  return draft.node("Slice", {draft.node("Shape", {present}), draft.integers({2}), draft.integers({3})});
}

ValueId repeat_heads(Draft& draft, ValueId present, const Sizes& s) {
  if (s.heads == s.key_heads || (s.key_heads == 1 && s.size % 4 == 0)) return present;
  const auto shape = [&](const Ints& before) {
    return draft.node("Concat", {draft.integers(before), length_of(draft, present), draft.integers({s.size})},
                      {{"axis", 0}});
  };
  // The slip tiles the heads, where attention repeats each.
  const bool tiles = draft.slips();
  const int64_t group = s.heads / s.key_heads;
  const ValueId single = draft.node("Unsqueeze", {present, draft.integers({tiles ? 1 : 2})});
  const ValueId repeated = draft.node("Expand", {single, shape(tiles ? Ints{s.batch, group, s.key_heads}
                                                                     : Ints{s.batch, s.key_heads, group})});
  return draft.node("Reshape", {repeated, shape({s.batch, s.heads})});
}

ValueId mask_for(Draft& draft, ValueId keys, const Sizes& s) {
  Dice& dice = draft.dice;
  if (dice.coin()) return fixed(draft, {s.batch, dice.coin() ? s.heads : 1, s.tokens, s.keys()});
  Tensor flags = draft.random_tensor(Bool, {s.batch, 1, s.tokens, s.keys() + dice.between(0, 2)}, 0, 1);
  for (int64_t row = 0; row < s.batch * s.tokens; ++row)
    flags.mutable_data<bool>()[row * flags.shape()[3] + s.past] = true;
  const ValueId cropped = draft.node(
      "Slice", {draft.fixed_input(flags), draft.integers({0}), length_of(draft, keys), draft.integers({3})});
  return draft.node("Where", {cropped, draft.number(0), draft.number(-40)});
}

ValueId decomposed(Draft& draft) {
  Dice& dice = draft.dice;
  const Sizes s(dice);
  const auto joined = [&] {
    return draft.node("Concat", {cache(draft, s), fixed(draft, {s.batch, s.key_heads, s.tokens, s.size})},
                      {{"axis", dice.pick({2, -2})}});
  };
  const auto scaled = [&](ValueId x) {
    return dice.chance(0.4) ? draft.node(dice.pick({"Mul", "Div"}), {x, draft.number(dice.uniform(0.7, 1.4))})
                            : x;
  };
  const ValueId keys = dice.chance(0.2) ? draft.cast(joined(), Float32) : joined(), values = joined();
  const ValueId transposed =
      draft.node("Transpose", {repeat_heads(draft, keys, s)}, {{"perm", Ints{0, 1, 3, 2}}});
  ValueId scores = scaled(draft.node(
      "MatMul",
      {scaled(fixed(draft, {draft.slips() ? 1 : s.batch, s.heads, s.tokens, s.size})), scaled(transposed)}));
  if (dice.chance(0.7)) {
    const ValueId mask = mask_for(draft, keys, s);
    scores = dice.coin() ? draft.node("Add", {scores, mask}) : draft.node("Add", {mask, scores});
  }
  if (draft.slips()) scores = scaled(scores);
  ValueId weights = draft.node("Softmax", {scores}, {{"axis", draft.slips() ? 2 : -1}});
  if (dice.coin()) weights = draft.node("Where", {draft.node("IsNaN", {weights}), draft.number(0), weights});
  return with_present(draft, {draft.node("MatMul", {weights, repeat_heads(draft, values, s)}), keys, values});
}

}  // namespace

std::vector<Motif> cache_motifs() {
  return {{standard, 2, 23}, {multi_head, 0.7}, {group_query, 1}, {decomposed, 2.5, 13}};
}

}  // namespace sardonyx::random_graphs
