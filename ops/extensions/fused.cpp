// What ONNX Runtime's optimisers fuse into one node.
#include "ops/extensions/fused.h"

#include "core/lasting.h"
#include "core/type_set.h"
#include "ops/extensions/families.h"
#include "ops/formula.h"

namespace sardonyx::ops {
namespace {

/// An operator of one input, and the attributes through which it takes its parameters.
struct FusedActivation {
  std::string_view op;
  std::vector<std::string_view> parameters;
};

/// Its `op` is empty when the node has none.
FusedActivation parse_activation(const NodeParser& node) {
  static const auto& activations = lasting(std::vector<FusedActivation>{
      {"", {}},
      {"Celu", {"alpha"}},
      {"Clip", {"min", "max"}},
      {"Elu", {"alpha"}},
      {"HardSigmoid", {"alpha", "beta"}},
      {"HardSwish", {}},
      {"LeakyRelu", {"alpha"}},
      {"ParametricSoftplus", {"alpha", "beta"}},
      {"Relu", {}},
      {"ScaledTanh", {"alpha", "beta"}},
      {"Selu", {"alpha", "gamma"}},
      {"Sigmoid", {}},
      {"Softplus", {}},
      {"Softsign", {}},
      {"Tanh", {}},
      {"ThresholdedRelu", {"alpha"}},
  });
  const auto name = node.get<std::string>("activation", "");
  for (const FusedActivation& activation : activations) {
    if (activation.op == name) return activation;
  }
  unsupported("the activation \"{}\" is not supported", name);
}

Term activate(std::string_view op, const Attributes& parameters, const Term& x) {
  if (op.empty()) return x;
  if (op != "Clip") return call(op, {x}, parameters);
  return call(op, {x, std::get<float>(parameters.at("min")), std::get<float>(parameters.at("max"))});
}

Formula parse_fused_conv(NodeParser& node) {
  Attributes conv = window_attributes(node), parameters;
  copy_attributes<std::int64_t>(node, {"group"}, conv);
  const FusedActivation activation = parse_activation(node);
  const auto values = node.get<Floats>("activation_params", {});
  if (!activation.parameters.empty() && values.size() != activation.parameters.size()) {
    invalid_model("{} takes {} activation_params, but there are {}", activation.op,
                  activation.parameters.size(), values.size());
  }
  for (std::size_t i = 0; i < activation.parameters.size(); ++i)
    parameters.emplace(activation.parameters[i], values[i]);
  return {[conv, parameters, op = activation.op](const Operands& in) {
    const Term sum = in.plus_if_given(call("Conv", {in[0], in[1], in[2]}, conv), 3);
    return Results{{0, activate(op, parameters, sum)}};
  }};
}

Formula parse_fused_gemm(NodeParser& node) {
  Attributes gemm, parameters;
  copy_attributes<float>(node, {"alpha", "beta"}, gemm);
  copy_attributes<std::int64_t>(node, {"transA", "transB"}, gemm);
  const FusedActivation activation = parse_activation(node);
  if (activation.op == "Clip") unsupported("the activation Clip has no attributes for its bounds here");
  for (const std::string_view name : activation.parameters) {
    if (const auto value = node.find<float>(fmt::format("activation_{}", name)))
      parameters.emplace(name, *value);
  }
  // Those that this activation does not take.
  node.accept_without_effect({"activation_alpha", "activation_beta", "activation_gamma"});
  return {[gemm, parameters, op = activation.op](const Operands& in) {
    return Results{{0, activate(op, parameters, call("Gemm", {in[0], in[1], in[2]}, gemm))}};
  }};
}

/// Cuts the axes into three runs, before `first_cut` and `second_cut`, and puts the runs in `order`. Unlike
/// Transpose this needs no rank, and a run may be empty.
Term permute_runs(const Term& x, std::int64_t first_cut, std::int64_t second_cut, const Ints& order) {
  const std::vector<Term> runs{call("Shape", {x}, {{"end", first_cut}}),
                               call("Shape", {x}, {{"start", first_cut}, {"end", second_cut}}),
                               call("Shape", {x}, {{"start", second_cut}})};
  const auto size = [&](int run) { return call("ReduceProd", {runs[run]}); };
  const Term moved = call("Transpose", {reshape(x, concat({size(0), size(1), size(2)}))}, {{"perm", order}});
  return reshape(moved, concat({runs[order[0]], runs[order[1]], runs[order[2]]}));
}

struct Transposition {
  /// The operand is [rows, batch..., columns].
  bool batch;
  /// Leaves a vector as it is.
  bool matrix;

  Term operator()(const Term& x) const {
    const Term matrices = batch ? permute_runs(x, 1, -1, {1, 0, 2}) : x;
    return matrix ? permute_runs(matrices, -2, -1, {0, 2, 1}) : matrices;
  }
};

Formula parse_fused_matmul(NodeParser& node) {
  return {[left = Transposition{node.flag("transBatchA"), node.flag("transA")},
           right = Transposition{node.flag("transBatchB"), node.flag("transB")},
           alpha = node.get<float>("alpha", 1)](const Operands& in) {
    const Term product = call("MatMul", {left(in[0]), right(in[1])});
    return Results{{0, alpha == 1 ? product : product * alpha}};
  }};
}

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
Term inverse_root_mean_square(const Term& x, std::int64_t axis, float epsilon, ElementType type) {
  const Term rows = call("Flatten", {cast_to(type, x)}, {{"axis", axis}});
  const Term root = call("Sqrt", {call("ReduceMean", {rows * rows, Ints{1}}) + epsilon});
  const Term ones = call("Expand", {Ints{1}, shape_of(call("Shape", {x}, {{"start", axis}}))});
  return reshape(1 / root, concat({call("Shape", {x}, {{"end", axis}}), ones}));
}

Formula parse_simplified_norm(NodeParser& node) {
  const ElementType stash_type = node.element_type("stash_type").value_or(ElementType::Float32);
  if (!kFloats.contains(stash_type))
    invalid_model("attribute \"stash_type\" must be a float type, but is {}", to_string(stash_type));
  return {[axis = node.get<std::int64_t>("axis", -1), epsilon = node.get<float>("epsilon", 1e-5F),
           stash_type](const Operands& in) {
    const Attributes norm{
        {"axis", axis}, {"epsilon", epsilon}, {"stash_type", static_cast<std::int64_t>(stash_type)}};
    Results results{{0, call("RMSNormalization", {in[0], in[1]}, norm)}};
    if (!in.wants(1)) return results;
    const ElementType wide = stash_type == ElementType::Float64 ? stash_type : ElementType::Float32;
    results.emplace(1, cast_to(stash_type, inverse_root_mean_square(in[0], axis, epsilon, wide)));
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
    const Term factor = inverse_root_mean_square(sum, -1, epsilon, ElementType::Float32);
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
  // It only tells ONNX Runtime's shape inference whether anything reads mask_index.
  node.accept_without_effect({"mask_index_type"});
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

Attributes window_attributes(const NodeParser& node) {
  Attributes window;
  copy_attributes<Ints>(node, {"kernel_shape", "strides", "dilations", "pads"}, window);
  copy_attributes<std::string>(node, {"auto_pad"}, window);
  return window;
}

Family fused_extensions() {
  return {
      {"SimplifiedLayerNormalization", {1}, inputs(2), outputs(1, 2), parse_simplified_norm},
      {"com.microsoft.BiasGelu", {1}, inputs(2), outputs(1), parse_gelu},
      {"com.microsoft.EmbedLayerNormalization", {1}, inputs(1, 9), outputs(1, 3), parse_embed_norm},
      {"com.microsoft.FastGelu", {1}, inputs(1, 2), outputs(1), parse_fast_gelu},
      {"com.microsoft.FusedConv", {1}, inputs(2, 4), outputs(1), parse_fused_conv},
      {"com.microsoft.FusedGemm", {1}, inputs(2, 3), outputs(1), parse_fused_gemm},
      {"com.microsoft.FusedMatMul", {1}, inputs(2), outputs(1), parse_fused_matmul},
      {"com.microsoft.Gelu", {1}, inputs(1), outputs(1), parse_gelu},
      {"com.microsoft.QuickGelu", {1}, inputs(1), outputs(1), parse_quick_gelu},
      {"com.microsoft.SkipLayerNormalization", {1}, inputs(3, 5), outputs(1, 4), parse_skip_norm},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       {1},
       inputs(3, 4),
       outputs(1, 4),
       parse_skip_simplified_norm},
      {"com.microsoft.TransposeMatMul", {1}, inputs(2), outputs(1), parse_fused_matmul},
  };
}

}  // namespace sardonyx::ops
