#include "ops/registry.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/lasting.h"
#include "ops/extensions/families.h"
#include "ops/families.h"
#include "ops/formula.h"
#include "ops/training/gradient.h"

namespace sardonyx::ops {
namespace {

constexpr Family (*kStandard[])() = {
    activation_operators,   arithmetic_operators,  attention_operators, cast_operators,
    control_flow_operators, convolution_operators, detection_operators, einsum_operators,
    generator_operators,    image_operators,       indexing_operators,  linear_attention_operators,
    logic_operators,        loss_operators,        math_operators,      matmul_operators,
    ml_features_operators,  ml_linear_operators,   ml_trees_operators,  normalization_operators,
    optional_operators,     packing_operators,     padding_operators,   pooling_operators,
    quantization_operators, random_operators,      rearrange_operators, recurrent_operators,
    reduction_operators,    reshape_operators,     resize_operators,    sampling_operators,
    selection_operators,    sequence_operators,    signal_operators,    slicing_operators,
    softmax_operators,      text_operators,        training_operators,
};

constexpr Family (*kExtensions[])() = {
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
    packing_extensions,
    pipeline_extensions,
    projecting_attention_extensions,
    qlinear_extensions,
    quantized_extensions,
    utility_extensions,
};

struct NewestOpset {
  std::string_view domain;
  int version;
};

constexpr NewestOpset kNewestOpsets[] = {
    {"", kLatestOpset},   {"ai.onnx.ml", 5},          {"ai.onnx.preview", 1}, {"ai.onnx.preview.training", 1},
    {"com.microsoft", 1}, {"com.microsoft.nchwc", 1},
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
  static const auto& all = lasting([] {
    std::vector<Definition> joined;
    for (const auto family : kStandard) std::ranges::move(family(), std::back_inserter(joined));
    for (const auto family : kExtensions) std::ranges::move(family(), std::back_inserter(joined));
    std::ranges::sort(joined, {}, &Definition::name);
    return joined;
  }());
  return all;
}

const Definition* find_definition(std::string_view name) {
  const auto found = std::ranges::lower_bound(definitions(), name, {}, &Definition::name);
  return found != definitions().end() && found->name() == name ? &*found : nullptr;
}

bool is_standard_operator(std::string_view name) {
  static const auto& names = lasting([] {
    std::set<std::string_view> all;
    for (const auto family : kStandard) {
      for (const Definition& definition : family()) all.insert(definition.name());
    }
    return all;
  }());
  return names.contains(name);
}

void require_known_opsets(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (const GraphPtr& subgraph : node.subgraphs()) require_known_opsets(*subgraph);
    const auto* known = std::ranges::find(kNewestOpsets, node.domain, &NewestOpset::domain);
    if (node.op || known == std::end(kNewestOpsets) || node.opset <= known->version) continue;
    unsupported("{}: opset {} of {} is newer than this build, which knows it up to {}", describe(graph, node),
                node.opset, node.domain.empty() ? "ai.onnx" : node.domain, known->version);
  }
}

void parse_operations(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.op) continue;
    try {
      for (const GraphPtr& subgraph : node.subgraphs()) parse_operations(*subgraph);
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
  std::vector<std::string> lines;
  for (const auto& [name, use] : uses) {
    std::string& line =
        lines.emplace_back(fmt::format("{} (opset {}), in node \"{}\"", name, use.opset, use.first_node));
    if (use.count > 1) line += fmt::format(" and {} more", use.count - 1);
    if (const Definition* later = find_definition(name)) {
      line += fmt::format(": it exists only from opset {}", later->versions().front());
    }
  }
  fail_with_list(ErrorKind::Unsupported,
                 fmt::format("{} unsupported operator{}:", uses.size(), uses.size() == 1 ? "" : "s"), lines);
}

}  // namespace sardonyx::ops
