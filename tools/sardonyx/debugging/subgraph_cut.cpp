#include "tools/sardonyx/debugging/subgraph_cut.h"

#include <exception>
#include <utility>

#include "core/elements.h"
#include "loader/unique_names.h"
#include "runtime/model_access.h"
#include "runtime/run_node.h"

namespace sardonyx::tools {
namespace {

struct FirstCall : std::exception {
  const Graph* subgraph = nullptr;
  /// Its own, followed by its captures.
  std::vector<Value> inputs;
};

// The node's kernel knows what it would give its subgraph, and is stopped when it does.
class Interceptor final : public SubgraphRunner {
 public:
  std::vector<Value> run_subgraph(const Graph& subgraph, std::vector<Value> inputs) override {
    FirstCall call;
    call.subgraph = &subgraph;
    for (const Value& input : inputs) call.inputs.push_back(owned(input));
    throw std::move(call);
  }
};

ModelCut as_model(const LoadedModel& whole, const Node& owner, const FirstCall& call,
                  std::span<const KnownValue> known) {
  LoadedModel part{.source = whole.source, .graph = *call.subgraph, .opsets = whole.opsets};
  Graph& graph = part.graph;
  UniqueNames names;
  for (GraphValue& value : graph.values) value.declared.name = names.claim(value.declared.name);
  std::vector<ValueId> given = std::exchange(graph.inputs, {});
  const std::size_t own = given.size();
  for (const ValueId capture : std::exchange(graph.captures, {})) given.push_back(capture);

  std::vector<NamedValue> inputs;
  for (std::size_t i = 0; i < given.size(); ++i) {
    auto& [declared, constant] = graph.values[given[i]];
    constant = i < own ? nullptr : known[owner.captures()[i - own]].constant;
    if (constant) continue;
    declared = info_of(declared.name, call.inputs[i], declared.type);
    graph.inputs.push_back(given[i]);
    inputs.push_back({declared.name, call.inputs[i]});
  }
  return {ModelAccess::wrap(std::move(part)), std::move(inputs)};
}

}  // namespace

std::optional<ModelCut> cut_out_subgraph(const Model& model, std::size_t position,
                                         std::span<const KnownValue> known) {
  const LoadedModel& whole = ModelAccess::unwrap(model);
  const Node& node = whole.graph.nodes[position];
  std::vector<Value> values(node.inputs.size());
  std::vector<const Value*> inputs(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (node.inputs[i] == kAbsent) continue;
    const auto& [constant, value] = known[node.inputs[i]];
    inputs[i] = &(values[i] = constant ? constant->tensor() : value);
  }
  try {
    RunContext context;
    Interceptor interceptor;
    Sizer sizer;
    run_unsized_node(node, inputs, sizer, context, &interceptor);
    return std::nullopt;
  } catch (const FirstCall& call) {
    return as_model(whole, node, call, known);
  }
}

}  // namespace sardonyx::tools
