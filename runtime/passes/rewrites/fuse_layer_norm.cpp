// The RMS normalisation of x - mean(x) becomes LayerNormalization.
#include "ops/nn/normalization.h"
#include "runtime/passes/rewrites/rewrites.h"
#include "runtime/passes/rewrites/trailing_axes.h"

namespace sardonyx::passes {

void fuse_layer_norm(Rewriter& graph) {
  const Pattern x = any(), gain = scalar();
  const Pattern mean = op("ReduceMean", {x});
  const Pattern norm = op("RMSNormalization", {x - mean, gain});
  graph.replace(norm, [&](const Match& m) -> Replacement {
    const auto& rms = m.node(norm).op->as<ops::LayerNormalization>();
    if (first_trailing_axis(graph, m.node(mean)) != rms.axis)
      return keep("the two means are over different axes");
    if (graph.type(m.value(x)) != ElementType::Float32) return keep("it is not on float32");
    return call("LayerNormalization", {m[x], m[gain]}, {{"axis", rms.axis}, {"epsilon", rms.epsilon}});
  });
}

}  // namespace sardonyx::passes
