// A chain as oneDNN's post-ops.
//
// A primitive that has no fast kernel for some broadcast does not fail: it falls back on a scalar loop. So
// the composer asks the primitive, and ends the chain at the last stage that keeps its kernel.
//
// oneDNN's activations, minima and maxima turn NaN into a number. The CPU raises its "invalid" flag as they
// do, so finite data costs no more than a look at that flag.
#pragma once

#include <optional>

#include "backends/onednn/primitives/primitive.h"

namespace sardonyx::onednn {

struct Composition {
  Descriptor descriptor;
  /// As far as it is fused.
  PostOpChain chain;
  dnnl::post_ops attached;
};

/// Empty if not even the anchor has a fast kernel.
std::optional<Composition> compose(const Planner& planner, Stage anchor, Layout layout,
                                   const Describer& describer);

/// The primitive with the post-ops' operands wired in, and the claim with the chain's nodes and output.
Primitive instantiate(const Planner& planner, const Composition& composition, Layout layout, Claim& claim);

/// Completes the claim and adds it. Where NaN or an infinity may have misled the primitive, a run is replayed
/// on the reference backend. Input `must_be_finite` always misleads it, unless it is finite.
void add_claim(Planner& planner, const Composition& composition, Primitive primitive, Claim claim,
               std::optional<int> must_be_finite = std::nullopt);

}  // namespace sardonyx::onednn
