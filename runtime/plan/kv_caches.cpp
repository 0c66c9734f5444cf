#include "runtime/plan/kv_caches.h"

#include <algorithm>
#include <ranges>

#include "ops/math/quantized_product.h"
#include "runtime/prepared_graph.h"

namespace sardonyx {
namespace {

bool reads_only_shape(const Node& node) { return node.is("Shape") || node.is("Size"); }

bool is_costly(const Node& node) {
  constexpr std::string_view kNames[] = {"Conv", "Gemm", "MatMul", "com.microsoft.MatMulNBits",
                                         ops::QuantizedProduct::kName};
  return node.cache || std::ranges::count(kNames, node.op->name()) != 0;
}

class ValueSet {
 public:
  explicit ValueSet(const Graph& graph) : flags_(graph.values.size()) {}

  bool has(ValueId value) const { return value != kAbsent && flags_[value]; }
  bool has_any(std::span<const ValueId> values) const {
    return std::ranges::any_of(values, [&](ValueId value) { return has(value); });
  }
  void add(ValueId value) {
    if (value != kAbsent) flags_[value] = true;
  }
  void add(std::span<const ValueId> values) {
    for (const ValueId value : values) add(value);
  }

 private:
  std::vector<bool> flags_;
};

/// Attention's open inputs, and what their elements are made of.
ValueSet sources_of_open_inputs(const Graph& graph, const ValueSet& late) {
  ValueSet sources(graph);
  for (const Node& node : std::views::reverse(graph.nodes)) {
    for (std::size_t i = 0; node.cache && i < node.inputs.size(); ++i) {
      if (node.cache->is_open(i)) sources.add(node.inputs[i]);
    }
    if (sources.has_any(node.outputs) && !late.has_any(node.outputs) && !reads_only_shape(node))
      sources.add(node.inputs);
  }
  return sources;
}

/// The output of `node` that extends its input at `port` in place.
std::optional<std::size_t> extending_output(const PreparedGraph& prepared, const Node& node, int port) {
  if (node.cache) {
    const int which = port - node.cache->past_key;
    return which == 0 || which == 1 ? std::optional<std::size_t>(1 + which) : std::nullopt;
  }
  if (!node.is("If") || port < node.own_input_count()) return std::nullopt;
  std::optional<std::size_t> output;
  for (const GraphPtr& subgraph : node.subgraphs()) {
    const PreparedGraph& branch = *prepared.subgraphs.at(subgraph.get());
    const ValueId capture = branch.graph.captures[port - node.own_input_count()];
    if (branch.needed_until[capture] == 0) continue;
    const auto found = branch.caches_in_place.find(capture);
    if (found == branch.caches_in_place.end() || output.value_or(found->second) != found->second)
      return std::nullopt;
    output = found->second;
  }
  return output;
}

}  // namespace

std::size_t hoist_prologue(Graph& graph) {
  const auto has_past = [](const Node& node) {
    return node.cache && node.input(node.cache->past_key) != kAbsent;
  };
  if (std::ranges::none_of(graph.nodes, has_past)) return 0;
  ValueSet late(graph);
  for (const Node& node : graph.nodes) {
    if (is_costly(node) || late.has_any(node.inputs)) late.add(node.outputs);
  }

  ValueSet early = sources_of_open_inputs(graph, late), growing(graph);
  for (const auto* given : {&graph.inputs, &graph.captures}) {
    for (const ValueId value : *given) {
      if (early.has(value) && !graph.values[value].constant) growing.add(value);
    }
  }
  for (const Node& node : graph.nodes) {
    if (!growing.has_any(node.inputs) || late.has_any(node.outputs)) continue;
    growing.add(node.outputs);
    early.add(node.outputs);
  }
  const auto is_early = [&](const Node& node) {
    return early.has_any(node.outputs) && !late.has_any(node.outputs);
  };
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (is_early(node)) early.add(node.inputs);
  }
  return std::ranges::stable_partition(graph.nodes, is_early).begin() - graph.nodes.begin();
}

std::map<ValueId, std::size_t> find_caches_in_place(const PreparedGraph& prepared) {
  const Graph& graph = prepared.graph;
  std::map<ValueId, std::size_t> found;
  if (!prepared.has_cache) return found;
  std::vector<int> uses(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != kAbsent && !reads_only_shape(node)) ++uses[input];
    }
  }
  std::map<ValueId, std::size_t> positions;
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    ++uses[graph.outputs[i]];
    positions[graph.outputs[i]] = i;
  }
  for (const Node& node : graph.nodes) {
    for (int port = 0; port < std::ssize(node.inputs); ++port) {
      const std::optional<std::size_t> output = extending_output(prepared, node, port);
      const ValueId past = node.inputs[port],
                    present = output ? node.output(static_cast<int>(*output)) : kAbsent;
      if (past != kAbsent && positions.contains(present) && uses[past] == 1 && uses[present] == 1)
        found[past] = positions[present];
    }
  }
  return found;
}

}  // namespace sardonyx
