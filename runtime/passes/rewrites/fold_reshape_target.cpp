// x.view(x.shape[0], x.shape[1], 12, 64) becomes Reshape(x, [0, 0, 12, 64]), in which a 0 copies the input's
// size. Otherwise every new input shape would compute each such target again.
#include <algorithm>

#include "core/convert.h"
#include "ops/tensor/reshape.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

/// Whether `part` of a target is x.shape[axis].
bool is_size_of(const Rewriter& graph, ValueId part, ValueId x, int64_t axis) {
  const Node* gather = graph.producer(part);
  if (gather != nullptr && gather->is("Unsqueeze")) gather = graph.producer(gather->input(0));
  if (gather == nullptr || !gather->is("Gather")) return false;
  const Node* shape = graph.producer(gather->input(0));
  const ConstantPtr index = graph.constant(gather->input(1), ElementType::Int64);
  return shape != nullptr && shape->is("Shape") && shape->input(0) == x &&
         shape->op->as<ops::ShapeOf>().start == 0 && index && index->size() == 1 &&
         widen<int64_t>(index->tensor()).front() == axis;
}

std::optional<Ints> constant_target(const Rewriter& graph, const Node& reshape) {
  const Node* concat = graph.producer(reshape.input(1));
  if (concat == nullptr || !concat->is("Concat")) return std::nullopt;
  Ints target;
  for (const ValueId part : concat->inputs) {
    if (const std::optional<Ints> sizes = graph.integers(part)) {
      if (reshape.op->as<ops::Reshape>().allow_zero && std::ranges::count(*sizes, 0) != 0)
        return std::nullopt;
      target.insert(target.end(), sizes->begin(), sizes->end());
    } else if (is_size_of(graph, part, reshape.input(0), std::ssize(target))) {
      target.push_back(0);
    } else {
      return std::nullopt;
    }
  }
  return target;
}

}  // namespace

void fold_reshape_target(Rewriter& graph) {
  graph.for_each_node([&](const Node& node) {
    if (const std::optional<Ints> target = node.is("Reshape") ? constant_target(graph, node) : std::nullopt)
      graph.replace({&node}, node.outputs, [&] { return call("Reshape", {graph[node.input(0)], *target}); });
  });
}

}  // namespace sardonyx::passes
