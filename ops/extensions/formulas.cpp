// Operators that only abbreviate others. Spelt out at load, they share those operators' rules and kernels.
#include <map>

#include "ops/extensions/families.h"
#include "ops/term.h"

namespace sardonyx::ops {
namespace {

/// The node that is being replaced.
class Operands {
 public:
  Operands(Tape& tape, const Node& node) : tape_(tape), node_(node) {}

  Term operator[](int input) const { return {tape_, node_.input(input)}; }
  Term absent() const { return {tape_, kAbsent}; }
  bool has(int input) const { return node_.input(input) != kAbsent; }
  bool wants(int output) const { return node_.output(output) != kAbsent; }

  Term plus_if_given(const Term& x, int input) const { return has(input) ? x + (*this)[input] : x; }
  Term index(std::int64_t number) const {
    return {tape_, tape_.graph.add_value({.constant = make_constant({{}, Ints{number}})})};
  }
  /// Gives the node that was recorded last one more output.
  Term next_output() const {
    return {tape_, tape_.nodes.back().outputs.emplace_back(tape_.graph.add_value({}))};
  }

 private:
  Tape& tape_;
  const Node& node_;
};

/// By the index of the output.
using Results = std::map<int, Term>;

struct Formula {
  std::function<Results(const Operands&)> expand;
};

void infer_formula(const Formula& /*op*/, ShapeContext& /*node*/) {}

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

Term cast_to(ElementType type, const Term& x) {
  return call("Cast", {x}, {{"to", static_cast<std::int64_t>(type)}});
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

std::vector<Node> spell_out(Graph& graph, const Node& node, const Formula& formula) {
  Tape tape{graph, label(graph, node)};
  for (const auto& [output, result] : formula.expand({tape, node})) {
    if (node.output(output) == kAbsent) continue;
    for (Node& recorded : tape.nodes) {
      std::ranges::replace(recorded.inputs, result.value(), node.output(output));
      std::ranges::replace(recorded.outputs, result.value(), node.output(output));
    }
  }
  return std::move(tape.nodes);
}

const Formula* formula_of(const Node& node) {
  const auto* op = dynamic_cast<const OperationWith<Formula>*>(node.op.get());
  return op != nullptr ? &op->parsed() : nullptr;
}

}  // namespace

Family formula_extensions() {
  return {
      {"SimplifiedLayerNormalization", {1}, inputs(2), outputs(1, 2), parse_simplified_norm, infer_formula},
      {"com.microsoft.Attention",
       {1},
       inputs(2, 7),
       outputs(1, 2),
       parse_projecting_attention,
       infer_formula},
      {"com.microsoft.BiasGelu", {1}, inputs(2), outputs(1), parse_gelu, infer_formula},
      {"com.microsoft.EmbedLayerNormalization",
       {1},
       inputs(1, 9),
       outputs(1, 3),
       parse_embed_norm,
       infer_formula},
      {"com.microsoft.FastGelu", {1}, inputs(1, 2), outputs(1), parse_fast_gelu, infer_formula},
      {"com.microsoft.Gelu", {1}, inputs(1), outputs(1), parse_gelu, infer_formula},
      {"com.microsoft.QuickGelu", {1}, inputs(1), outputs(1), parse_quick_gelu, infer_formula},
      {"com.microsoft.SkipLayerNormalization",
       {1},
       inputs(3, 5),
       outputs(1, 4),
       parse_skip_norm,
       infer_formula},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       {1},
       inputs(3, 4),
       outputs(1, 4),
       parse_skip_simplified_norm,
       infer_formula},
  };
}

void expand_formulas(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, formula_of)) return;
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    try {
      if (const Formula* formula = formula_of(node)) {
        std::ranges::move(spell_out(graph, node, *formula), std::back_inserter(nodes));
      } else {
        nodes.push_back(std::move(node));
      }
    } catch (const Error& error) {
      rethrow_in(describe(graph, node), error);
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace sardonyx::ops
