// x * clip(x + 3, 0, 6) / 6, and the same by way of HardSigmoid, become HardSwish.
#include <cmath>

#include "ops/math/activation.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {

void fuse_hard_swish(Rewriter& graph) {
  const Pattern x = any();
  graph.replace(either({x * op("Clip", {x + 3, 0, 6}) / 6, x * op("Clip", {x / 6 + 0.5, 0, 1})}),
                [&](const Match& m) { return call("HardSwish", {m[x]}); });

  const Pattern gate = op("HardSigmoid", {x});
  graph.replace(x * gate, [&](const Match& m) -> Replacement {
    const auto [alpha, beta] = m.node(gate).op->as<ops::Activation>();
    if (!(std::abs(6 * alpha - 1) <= 4e-7) || beta != 0.5) return keep("its gate is not x / 6 + 0.5");
    if (graph.type(m[x].value()) == ElementType::Float64)
      return keep("in float64 its slope is not quite 1 / 6");
    return call("HardSwish", {m[x]});
  });
}

}  // namespace sardonyx::passes
