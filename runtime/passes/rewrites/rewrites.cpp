#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {

Term copy_of(Rewriter& graph, const Node& node, std::vector<ValueId> inputs, std::size_t output) {
  Node copy = node;
  copy.inputs = std::move(inputs);
  for (ValueId& value : copy.outputs) value = graph.add_value({}).value();
  const Term result = graph[copy.outputs[output]];
  copy.sources.clear();
  graph.add_node(std::move(copy));
  return result;
}

Term sizes(const Term& x, int64_t first, int64_t count) {
  return call("Shape", {x}, {{"start", first}, {"end", first + count}});
}

}  // namespace sardonyx::passes
