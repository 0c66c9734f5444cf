#include "runtime/passes/rewrites/trailing_axes.h"

#include <algorithm>

#include "ops/math/reduction.h"

namespace sardonyx::passes {

std::optional<int64_t> first_trailing_axis(Rewriter& graph, const Node& reduction) {
  std::optional<Ints> axes = graph.integers(reduction.input(1));
  if (!axes || axes->empty() || !reduction.op->as<ops::Reduce>().keep_dims) return std::nullopt;
  for (int64_t& axis : *axes) {
    if (axis >= 0) axis -= graph.rank(reduction.input(0)).value_or(0);
  }
  std::ranges::sort(*axes);
  int64_t next = -std::ssize(*axes);
  const bool are_last = std::ranges::all_of(*axes, [&](int64_t axis) { return axis == next++; });
  return are_last ? std::optional(axes->front()) : std::nullopt;
}

}  // namespace sardonyx::passes
