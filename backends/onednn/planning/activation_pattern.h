// Recognises Gelu, Swish and HardSwish where an exporter has spelt them out, whatever the order of the
// factors.
//
// Each node is evaluated algebraically, as `p(x) + q(x) * f(r(x))` with polynomials p, q, r and one function
// f. Gelu is whatever comes to `x/2 + x/2 * erf(x / sqrt 2)`; with 1.5 for the root of 2 it is something
// else.
#pragma once

#include <optional>
#include <vector>

#include "backends/onednn/kernels/elementwise/elementwise.h"
#include "backends/onednn/planning/planner.h"

namespace sardonyx::onednn {

struct ActivationPattern {
  simd::ElementStep step;
  std::vector<const Node*> nodes;
  ValueId result;
};

/// Free nodes that together compute an activation of `x`, and whose intermediates nothing else needs.
std::optional<ActivationPattern> match_activation(const Planner& planner, ValueId x);

}  // namespace sardonyx::onednn
