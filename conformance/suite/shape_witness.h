#pragma once

#include <map>
#include <string>

#include "conformance/suite/compare.h"
#include "graph/shapes/solver.h"

namespace sardonyx::conformance {

/// What a run computed, by name.
using RealValues = std::map<std::string, Value>;

/// The first type, size, element, bound or condition of a solve that the run proves wrong. A symbol takes its
/// value from wherever it stands alone.
Difference first_contradiction(const Solver& solver, const RealValues& real);

}  // namespace sardonyx::conformance
