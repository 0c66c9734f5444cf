// x / sqrt(mean(x^2) + epsilon) becomes RMSNormalization. The gain that follows is left to become a post-op.
#include "runtime/passes/rewrites/rewrites.h"
#include "runtime/passes/rewrites/trailing_axes.h"

namespace sardonyx::passes {

void fuse_rms_norm(Rewriter& graph) {
  const Pattern x = any(), epsilon = scalar();
  const Pattern mean = op("ReduceMean", {x * x});
  const Pattern root = op("Sqrt", {mean + epsilon});
  const Pattern reciprocal = either({op("Reciprocal", {root}), 1 / root, op("Pow", {mean + epsilon, -0.5})});
  graph.replace(either({x / root, x * reciprocal}), [&](const Match& m) -> Replacement {
    const std::optional<int64_t> axis = first_trailing_axis(graph, m.node(mean));
    if (!axis) return keep("the mean is not over the last axes");
    const Term gain = graph.add_constant(make_constant(Tensor({}, Floats{1})));
    return call("RMSNormalization", {m[x], gain},
                {{"axis", *axis}, {"epsilon", static_cast<float>(m.number(epsilon))}});
  });
}

}  // namespace sardonyx::passes
