// What ONNX Runtime's optimisers fuse into one node.
#include "ops/extensions/families.h"
#include "ops/formula.h"

namespace sardonyx::ops {
namespace {

Formula parse_gelu(NodeParser& /*node*/) {
  return {[](const Operands& in) { return Results{{0, call("Gelu", {in.plus_if_given(in[0], 1)})}}; }};
}

Formula parse_fast_gelu(NodeParser& /*node*/) {
  return {[](const Operands& in) {
    return Results{{0, call("Gelu", {in.plus_if_given(in[0], 1)}, {{"approximate", "tanh"}})}};
  }};
}

Formula parse_quick_gelu(NodeParser& node) {
  return {[alpha = node.get<float>("alpha", 1.702F)](const Operands& in) {
    return Results{{0, call("Swish", {in[0]}, {{"alpha", alpha}})}};
  }};
}

/// With a size of 1 for each axis from `axis` on.
Term inverse_root_mean_square(const Term& x, std::int64_t axis, float epsilon) {
  const Term rows = call("Flatten", {cast_to(ElementType::Float32, x)}, {{"axis", axis}});
  const Term root = call("Sqrt", {call("ReduceMean", {rows * rows, Ints{1}}) + epsilon});
  const Term ones = call("Expand", {Ints{1}, shape_of(call("Shape", {x}, {{"start", axis}}))});
  return reshape(1 / root, concat({call("Shape", {x}, {{"end", axis}}), ones}));
}

Formula parse_simplified_norm(NodeParser& node) {
  return {[axis = node.get<std::int64_t>("axis", -1),
           epsilon = node.get<float>("epsilon", 1e-5F)](const Operands& in) {
    Results results{{0, call("RMSNormalization", {in[0], in[1]}, {{"axis", axis}, {"epsilon", epsilon}})}};
    if (in.wants(1)) results.emplace(1, inverse_root_mean_square(in[0], axis, epsilon));
    return results;
  }};
}

float parse_fused_epsilon(const NodeParser& node) { return node.get<float>("epsilon", 1e-12F); }

Formula parse_skip_norm(NodeParser& node) {
  return {[epsilon = parse_fused_epsilon(node)](const Operands& in) {
    const Term sum = in.plus_if_given(in[0], 4) + in[1];
    Results results{{0, call("LayerNormalization", {sum, in[2], in[3]}, {{"epsilon", epsilon}})}, {3, sum}};
    if (!in.wants(1) && !in.wants(2)) return results;
    for (const int statistic : {1, 2}) results.emplace(statistic, in.next_output());
    return results;
  }};
}

Formula parse_skip_simplified_norm(NodeParser& node) {
  return {[epsilon = parse_fused_epsilon(node)](const Operands& in) {
    const Term sum = in.plus_if_given(in[0], 3) + in[1];
    Results results{{0, call("RMSNormalization", {sum, in[2]}, {{"epsilon", epsilon}})}, {3, sum}};
    if (!in.wants(1) && !in.wants(2)) return results;
    const Term factor = inverse_root_mean_square(sum, -1, epsilon);
    results.insert({{1, filled_like(factor, 0)}, {2, factor}});
    return results;
  }};
}

Formula parse_embed_norm(NodeParser& node) {
  enum : std::uint8_t {
    kWordIds,
    kSegmentIds,
    kWords,
    kPositions,
    kSegments,
    kScale,
    kBias,
    kMask,
    kPositionIds
  };
  if (!node.has_input(kWordIds) || !node.has_input(kWords) || !node.has_input(kPositions) ||
      !node.has_input(kScale))
    invalid_model("needs the ids, the word and position embeddings and gamma");
  if (node.has_input(kSegmentIds) != node.has_input(kSegments))
    invalid_model("segment_ids and segment_embedding must be given together");
  return {[epsilon = parse_fused_epsilon(node)](const Operands& in) {
    const auto count_up = [&] {
      return call("Range", {in.index(0), call("Gather", {shape_of(in[kWordIds]), in.index(1)}), in.index(1)});
    };
    const Term words = call("Gather", {in[kWords], in[kWordIds]});
    Term sum = words + call("Gather", {in[kPositions], in.has(kPositionIds) ? in[kPositionIds] : count_up()});
    if (in.has(kSegments)) sum = sum + call("Gather", {in[kSegments], in[kSegmentIds]});
    Results results{{0, call("LayerNormalization", {sum, in[kScale], in[kBias]}, {{"epsilon", epsilon}})},
                    {2, sum}};
    if (!in.wants(1)) return results;
    const Term mask = in.has(kMask) ? in[kMask] : filled_like(in[kWordIds], 0);
    results.emplace(
        1, call("ReduceSum", {cast_to(ElementType::Int32, equal(mask, 1)), Ints{1}}, {{"keepdims", 0}}));
    return results;
  }};
}

}  // namespace

Family fused_extensions() {
  return {
      {"SimplifiedLayerNormalization", {1}, inputs(2), outputs(1, 2), parse_simplified_norm},
      {"com.microsoft.BiasGelu", {1}, inputs(2), outputs(1), parse_gelu},
      {"com.microsoft.EmbedLayerNormalization", {1}, inputs(1, 9), outputs(1, 3), parse_embed_norm},
      {"com.microsoft.FastGelu", {1}, inputs(1, 2), outputs(1), parse_fast_gelu},
      {"com.microsoft.Gelu", {1}, inputs(1), outputs(1), parse_gelu},
      {"com.microsoft.QuickGelu", {1}, inputs(1), outputs(1), parse_quick_gelu},
      {"com.microsoft.SkipLayerNormalization", {1}, inputs(3, 5), outputs(1, 4), parse_skip_norm},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       {1},
       inputs(3, 4),
       outputs(1, 4),
       parse_skip_simplified_norm},
  };
}

}  // namespace sardonyx::ops
