// x * sigmoid(alpha x) becomes Swish. With an alpha of 1 it is SiLU, and with 1.702 QuickGelu.
#include <cmath>

#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {

void fuse_swish(Rewriter& graph) {
  const Pattern x = any(), alpha = coefficient();
  graph.replace(x * op("Sigmoid", {alpha * x}), [&](const Match& m) -> Replacement {
    const auto slope = static_cast<float>(m.number(alpha));
    if (!std::isnormal(slope)) return keep("its slope is {}", slope);
    return call("Swish", {m[x]}, {{"alpha", slope}});
  });
}

}  // namespace sardonyx::passes
