#pragma once

#include "graph/solver.h"

namespace sardonyx {

/// Implements `Inspection::flops`, once the symbols have their names.
Dimension count_flops(const Solver& solver);

}  // namespace sardonyx
