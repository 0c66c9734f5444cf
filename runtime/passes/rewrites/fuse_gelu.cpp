// x/2 * (1 + erf(x / sqrt 2)), and its approximation by tanh, become Gelu.
#include <cmath>
#include <numbers>

#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {

void fuse_gelu(Rewriter& graph) {
  const Pattern x = any();
  const auto fuse = [&](const Pattern& gate, const std::string& approximation) {
    graph.replace(either({0.5 * x * (1 + gate), x * (0.5 + 0.5 * gate)}),
                  [&](const Match& m) { return call("Gelu", {m[x]}, {{"approximate", approximation}}); });
  };
  fuse(op("Erf", {x / std::numbers::sqrt2}), "none");

  const double a = std::sqrt(2 / std::numbers::pi), b = 0.044715;
  const Pattern cubic = either({a * (x + b * x * x * x), a * x * (1 + b * x * x), x * (a + a * b * x * x)});
  fuse(op("Tanh", {cubic}), "tanh");
}

}  // namespace sardonyx::passes
