#pragma once

#include "graph/shapes/declared_solve.h"

namespace sardonyx {

/// Puts a finished solve into words. Names the symbols that have no name yet.
ShapeReport make_report(DeclaredSolve& solve);

}  // namespace sardonyx
