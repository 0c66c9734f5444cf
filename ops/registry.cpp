#include "ops/registry.h"

#include <algorithm>
#include <map>

#include "ops/extensions/families.h"
#include "ops/families.h"
#include "ops/formula.h"
#include "ops/gradient.h"

namespace sardonyx::ops {
namespace {

constexpr Family (*kFamilies[])() = {
    activation_operators,
    arithmetic_operators,
    attention_operators,
    cast_operators,
    control_flow_operators,
    convolution_operators,
    detection_operators,
    einsum_operators,
    generator_operators,
    image_operators,
    indexing_operators,
    linear_attention_operators,
    logic_operators,
    loss_operators,
    math_operators,
    matmul_operators,
    ml_features_operators,
    ml_linear_operators,
    ml_trees_operators,
    normalization_operators,
    optional_operators,
    packing_operators,
    padding_operators,
    pooling_operators,
    quantization_operators,
    random_operators,
    rearrange_operators,
    recurrent_operators,
    reduction_operators,
    reshape_operators,
    resize_operators,
    sampling_operators,
    selection_operators,
    sequence_operators,
    signal_operators,
    slicing_operators,
    softmax_operators,
    text_operators,
    training_operators,
    attention_extensions,
    dynamic_quantization_extensions,
    experimental_extensions,
    experts_extensions,
    fused_extensions,
    gating_extensions,
    generation_extensions,
    linear_attention_extensions,
    nchwc_extensions,
    ngram_hashing_extensions,
    pipeline_extensions,
    projecting_attention_extensions,
    qlinear_extensions,
    quantized_extensions,
    sparse_attention_extensions,
    utility_extensions,
};

std::string qualified_name(const Node& node) {
  return node.domain.empty() ? node.op_type : node.domain + "." + node.op_type;
}

struct UnsupportedUse {
  std::string first_node;
  int opset = 0;
  int count = 0;
};

void collect_unsupported(const Graph& graph, std::map<std::string, UnsupportedUse>& uses) {
  for (const Node& node : graph.nodes) {
    for (const GraphPtr& subgraph : node.subgraphs()) collect_unsupported(*subgraph, uses);
    if (node.op) continue;
    ++uses.try_emplace(qualified_name(node), UnsupportedUse{label(graph, node), node.opset})
          .first->second.count;
  }
}

}  // namespace

const std::vector<Definition>& definitions() {
  static const std::vector<Definition> all = [] {
    std::vector<Definition> joined;
    for (const auto family : kFamilies) std::ranges::move(family(), std::back_inserter(joined));
    std::ranges::sort(joined, {}, &Definition::name);
    return joined;
  }();
  return all;
}

const Definition* find_definition(std::string_view name) {
  const auto found = std::ranges::lower_bound(definitions(), name, {}, &Definition::name);
  return found != definitions().end() && found->name() == name ? &*found : nullptr;
}

void parse_operations(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.op) continue;
    try {
      for (const GraphPtr& subgraph : node.subgraphs()) parse_operations(*subgraph);
      // ONNX Runtime had it before the standard did, and its optimiser writes it into older models.
      if (qualified_name(node) == "LayerNormalization") node.opset = std::max(node.opset, 17);
      const Definition* definition = find_definition(qualified_name(node));
      if (definition != nullptr && node.opset >= definition->versions().front())
        definition->parse(graph, node);
    } catch (const Error& error) {
      rethrow_in(describe(graph, node), error);
    }
  }
  expand_formulas(graph);
  expand_gradients(graph);
}

void require_supported(const Graph& graph) {
  std::map<std::string, UnsupportedUse> uses;
  collect_unsupported(graph, uses);
  if (uses.empty()) return;
  std::string list;
  for (const auto& [name, use] : uses) {
    list += fmt::format("\n  {} (opset {}), in node \"{}\"", name, use.opset, use.first_node);
    if (use.count > 1) list += fmt::format(" and {} more", use.count - 1);
    if (const Definition* later = find_definition(name)) {
      list += fmt::format(": it exists only from opset {}", later->versions().front());
    }
  }
  unsupported("{} unsupported operator{}:{}", uses.size(), uses.size() == 1 ? "" : "s", list);
}

}  // namespace sardonyx::ops
