// Two Transposes in a row become one, or none.
#include <algorithm>

#include "ops/tensor/rearrange.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {

void cancel_transposes(Rewriter& graph) {
  const Pattern x = any(), inner = op("Transpose", {x}), outer = op("Transpose", {inner});
  const auto compose = [&](const Match& m) -> Replacement {
    const auto &first = m.node(inner).op->as<ops::Transpose>(),
               &second = m.node(outer).op->as<ops::Transpose>();
    const auto rank = static_cast<int>(std::max(first.perm.size(), second.perm.size()));
    const Ints before = first.order(rank);
    Ints perm = second.order(rank);
    if (before.size() != perm.size() || (rank != 0 && graph.rank(m[x].value()).value_or(rank) != rank))
      return keep("they are for different ranks");
    for (int64_t& axis : perm) axis = before[axis];
    return std::ranges::is_sorted(perm) ? m[x] : call("Transpose", {m[x]}, {{"perm", perm}});
  };
  // Each sweep halves a longer run of them.
  while (graph.replace(outer, compose)) {
  }
}

}  // namespace sardonyx::passes
