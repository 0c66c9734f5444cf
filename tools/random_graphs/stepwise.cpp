#include "tools/random_graphs/stepwise.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/type_set.h"
#include "runtime/run_node.h"

namespace sardonyx::random_graphs {
namespace {

void add_constants(const Graph& graph, Values& values) {
  for (std::size_t value = values.size(); value < graph.values.size(); ++value) {
    const ConstantPtr& constant = graph.values[value].constant;
    values.push_back(constant ? Value(constant->tensor()) : Value());
  }
}

}  // namespace

Values Stepwise::run(const Graph& graph, const std::vector<Value>& inputs) {
  Values values;
  add_constants(graph, values);
  const std::size_t own = graph.inputs.size();
  for (std::size_t i = 0; i < inputs.size(); ++i)
    values[i < own ? graph.inputs[i] : graph.captures[i - own]] = inputs[i];
  for (const Node& node : graph.nodes) run(graph, node, values);
  return values;
}

void Stepwise::run(const Graph& graph, const Node& node, Values& values) {
  add_constants(graph, values);
  std::vector<const Value*> inputs(node.inputs.size());
  std::vector<SizedValue> contents(inputs.size());
  std::vector<const SizedValue*> sized(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (node.inputs[i] == kAbsent) continue;
    const Value& input = *(inputs[i] = &values[node.inputs[i]]);
    contents[i] =
        input.is_tensor() ? sized_constant(make_constant(input.tensor())) : SizedValue{input.type()};
    sized[i] = &contents[i];
  }
  try {
    std::vector<Value> results = run_node(node, inputs, sizer_.size_outputs(node, sized), context_, this);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (node.outputs[i] == kAbsent) continue;
      if (visit_ && results[i].is_tensor()) visit_(node, inputs, results[i].tensor());
      values[node.outputs[i]] = std::move(results[i]);
    }
  } catch (const Error& error) {
    rethrow_in(describe(graph, node), error);
  }
}

std::vector<Value> Stepwise::run_subgraph(const Graph& subgraph, std::vector<Value> inputs) {
  const Values values = run(subgraph, inputs);
  std::vector<Value> results(subgraph.outputs.size());
  std::ranges::transform(subgraph.outputs, results.begin(),
                         [&](ValueId output) { return owned(values[output]); });
  return results;
}

bool is_tame(std::span<const Value* const> inputs, const Tensor& result) {
  // The sums of an integer product are large until they are scaled.
  const bool is_cast_sum = inputs.size() == 1 && inputs[0]->type().element == ElementType::Int32;
  if (is_cast_sum || !kFloats.contains(result.type())) return true;
  return std::ranges::all_of(widen<double>(result),
                             [](double x) { return std::abs(x) < 1e4 || !std::isfinite(x); });
}

}  // namespace sardonyx::random_graphs
