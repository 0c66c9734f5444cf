// Attention that also projects its input to the queries, keys and values.
#include "ops/extensions/families.h"
#include "ops/formula.h"

namespace sardonyx::ops {
namespace {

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

// Its past and present have the keys and the values on a first axis of 2.
Formula parse_projecting_attention(NodeParser& node) {
  enum : std::uint8_t { kInput, kWeights, kBias, kMask, kPast, kScoreBias };
  for (const char* name : {"do_rotary", "past_present_share_buffer"}) {
    if (node.flag(name)) unsupported("{} is not supported", name);
  }
  const auto sizes = node.get<Ints>("qkv_hidden_sizes", {});
  if (!sizes.empty() && sizes.size() != 3) invalid_model("qkv_hidden_sizes must have three sizes");
  const Attributes attributes{{"num_heads", node.require<std::int64_t>("num_heads")},
                              {"scale", node.get<float>("scale", 0)},
                              {"mask_filter_value", node.get<float>("mask_filter_value", -10000)},
                              {"unidirectional", std::int64_t{node.flag("unidirectional")}}};
  return {[=](const Operands& in) {
    std::vector<Term> inputs =
        split_projections(in, in.plus_if_given(call("MatMul", {in[kInput], in[kWeights]}), kBias), sizes);
    inputs.push_back(in.absent());
    for (const int input : {kMask, kScoreBias}) inputs.push_back(in[input]);
    for (const int part : {0, 1}) {
      if (in.has(kPast)) inputs.push_back(call("Gather", {in[kPast], in.index(part)}));
    }
    Results results{{0, call("com.microsoft.MultiHeadAttention", inputs, attributes)}};
    if (!in.wants(1)) return results;
    const Term keys = in.next_output(), values = in.next_output();
    results.emplace(1, concat({call("Unsqueeze", {keys, Ints{0}}), call("Unsqueeze", {values, Ints{0}})}));
    return results;
  }};
}

}  // namespace

Family projecting_attention_extensions() {
  return {
      {"com.microsoft.Attention", {1}, inputs(2, 7), outputs(1, 2), parse_projecting_attention},
  };
}

}  // namespace sardonyx::ops
