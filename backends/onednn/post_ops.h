// A chain as oneDNN's post-ops.
//
// A primitive that has no fast kernel for some broadcast does not fail: it falls back on a scalar loop. So
// the composer asks the primitive, and ends the chain at the last stage that keeps its kernel.
#pragma once

#include <optional>

#include "backends/onednn/primitive.h"

namespace sardonyx::onednn {

struct Composition {
  dnnl::primitive_desc descriptor;
  /// As far as it is fused.
  Chain chain;
  dnnl::post_ops post_ops;
};

/// Empty if not even the anchor has a fast kernel.
std::optional<Composition> compose(const Planner& planner, Stage anchor, Layout layout,
                                   const Describer& describer);

/// The primitive with the post-ops' operands wired in, and the claim with the chain's nodes and output.
Primitive instantiate(const Planner& planner, const Composition& composition, Layout layout, Claim& claim);

}  // namespace sardonyx::onednn
