// Attention that also projects its input to the queries, keys and values.
#include "ops/extensions/attention/attention_rules.h"
#include "ops/extensions/families.h"
#include "ops/formula.h"

namespace sardonyx::ops {
namespace {

struct Projecting {
  std::int64_t heads;
  /// MultiHeadAttention's.
  Attributes attributes;
  /// Of the queries, keys and values. Empty if they are alike.
  Ints widths;
  bool rotates;
  /// 0 for the whole head.
  std::int64_t rotated_size;
  bool shares_buffer;
};

/// Any may be absent. The past, like the present, has the keys and the values on a first axis of 2.
struct Context {
  Term mask, score_bias, past, past_length;
};

bool is_given(const Term& term) { return term.value() != kAbsent; }

/// A vector of one.
Term size_along(const Term& x, std::int64_t axis) {
  return call("Shape", {x}, {{"start", axis}, {"end", axis + 1}});
}

Term as_scalar(const Term& x) { return call("Reshape", {x, Ints{}}); }

/// The queries, keys and values, which lie side by side on the last axis.
std::vector<Term> split_projections(const Operands& in, const Term& projected, const Ints& sizes) {
  std::vector<Term> parts;
  if (sizes.empty()) {
    const Term stacked = call("Reshape", {projected, Ints{0, 0, 3, -1}});
    for (const int part : {0, 1, 2})
      parts.push_back(call("Gather", {stacked, in.index(part)}, {{"axis", 2}}));
    return parts;
  }
  parts.push_back(call("Split", {projected, sizes}, {{"axis", 2}}));
  parts.push_back(in.next_output());
  parts.push_back(in.next_output());
  return parts;
}

/// [tokens, pairs]. As in GPT-NeoX, pair i of n turns by position / 10000^(i / n).
Term rotary_angles(const Projecting& op, const Operands& in, const Term& queries, const Context& context) {
  const auto count_to = [&](const Term& end) {
    return call("Range", {in.index(0), as_scalar(end), in.index(1)});
  };
  Term positions = count_to(size_along(queries, 1));
  if (is_given(context.past)) {
    positions = positions + (op.shares_buffer ? cast_to(ElementType::Int64, as_scalar(context.past_length))
                                              : size_along(context.past, 3));
  }
  const Term pairs =
      op.rotated_size > 0 ? in.index(op.rotated_size / 2) : size_along(queries, 2) / in.index(2 * op.heads);
  const Term exponents =
      cast_to(ElementType::Float32, count_to(pairs)) / cast_to(ElementType::Float32, pairs);
  return cast_to(ElementType::Float32, call("Unsqueeze", {positions, Ints{1}})) /
         call("Pow", {10000, exponents});
}

Results attend(const Projecting& op, const Operands& in, const Term& projected, const Context& context) {
  std::vector<Term> inputs = split_projections(in, projected, op.widths);
  if (op.rotates) {
    const Term angles = rotary_angles(op, in, inputs[0], context);
    const Term cosines = cast_like(call("Cos", {angles}), projected),
               sines = cast_like(call("Sin", {angles}), projected);
    for (const int part : {0, 1}) {
      inputs[part] = call("com.microsoft.RotaryEmbedding", {inputs[part], Ints{0}, cosines, sines},
                          {{"num_heads", op.heads}, {"rotary_embedding_dim", op.rotated_size}});
    }
  }
  inputs.insert(inputs.end(), {in.absent(), context.mask, context.score_bias});
  if (is_given(context.past)) {
    const Term keys = call("Split", {context.past, Ints{1, 1}}), values = in.next_output();
    for (const Term& part : {keys, values}) inputs.push_back(call("Squeeze", {part, Ints{0}}));
    if (op.shares_buffer) inputs.push_back(context.past_length);
  }
  Results results{{0, call("com.microsoft.MultiHeadAttention", inputs, op.attributes)}};
  if (!in.wants(1)) return results;
  const Term keys = in.next_output(), values = in.next_output();
  results.emplace(1, concat({call("Unsqueeze", {keys, Ints{0}}), call("Unsqueeze", {values, Ints{0}})}));
  return results;
}

Projecting parse_projecting(const NodeParser& node, int past) {
  const std::int64_t heads = parse_heads(node, "num_heads");
  const auto rotated_size = node.get<std::int64_t>("rotary_embedding_dim", 0);
  return {.heads = heads,
          .attributes = {{"num_heads", heads},
                         {"scale", node.get<float>("scale", 0)},
                         {"mask_filter_value", node.get<float>("mask_filter_value", -10000)},
                         {"unidirectional", std::int64_t{node.flag("unidirectional")}}},
          .widths = {},
          .rotates = node.flag("do_rotary"),
          .rotated_size = rotated_size,
          .shares_buffer = node.flag("past_present_share_buffer") && node.has_input(past)};
}

Formula parse_attention(NodeParser& node) {
  enum : std::uint8_t { kInput, kWeights, kBias, kMask, kPast, kScoreBias, kPastLength };
  Projecting op = parse_projecting(node, kPast);
  op.widths = node.get<Ints>("qkv_hidden_sizes", {});
  if (!op.widths.empty() && op.widths.size() != 3) invalid_model("qkv_hidden_sizes must have three sizes");
  if (op.shares_buffer && !node.has_input(kPastLength))
    invalid_model("past_present_share_buffer needs past_sequence_length");
  return {[op](const Operands& in) {
    return attend(op, in, in.plus_if_given(call("MatMul", {in[kInput], in[kWeights]}), kBias),
                  {in[kMask], in[kScoreBias], in[kPast], in[kPastLength]});
  }};
}

Formula parse_quantized_attention(NodeParser& node) {
  enum : std::uint8_t {
    kInput,
    kWeights,
    kBias,
    kInputScale,
    kWeightScale,
    kMask,
    kInputZero,
    kWeightZero,
    kPast
  };
  const Projecting op = parse_projecting(node, kPast);
  if (op.shares_buffer)
    unsupported(
        "past_present_share_buffer is not supported, since no input says how much of the past is in use");
  return {[op](const Operands& in) {
    const Term zero_point = in.has(kInputZero) ? as_scalar(in[kInputZero]) : in.absent();
    const Term sums = call("MatMulInteger", {in[kInput], in[kWeights], zero_point, in[kWeightZero]});
    const auto wide = [&](int input) {
      return in.has(input) ? cast_to(ElementType::Float32, in[input]) : in.absent();
    };
    const Term scales = as_scalar(wide(kInputScale)) * wide(kWeightScale);
    const Term projected = cast_to(ElementType::Float32, sums) * scales;
    Results results =
        attend(op, in, projected + wide(kBias), {in[kMask], in.absent(), wide(kPast), in.absent()});
    for (auto& [output, result] : results) result = cast_like(result, in[kBias]);
    return results;
  }};
}

}  // namespace

Family projecting_attention_extensions() {
  return {
      {"com.microsoft.Attention", {1}, inputs(2, 7), outputs(1, 2), parse_attention},
      {"com.microsoft.QAttention", {1}, inputs(5, 9), outputs(1, 2), parse_quantized_attention},
  };
}

}  // namespace sardonyx::ops
