// Bounds in both directions: from symbols to an expression, and from an expression back to its symbols.
// If (height+1)//2 is 5, then height is 9 or 10.
#pragma once

#include <span>
#include <vector>

#include "graph/symbolic/interval.h"
#include "graph/symbolic/polynomial.h"

namespace sardonyx {

struct SymbolBounds {
  Symbol* symbol;
  Interval bounds;
};

/// What `dim.bounds()` would be if the symbols had these bounds as well as their own.
Interval bounds_assuming(Dim dim, std::span<const SymbolBounds> assumed);

/// Like `certainly_at_most`, but leaves out the inequalities between symbols that the solver was told of.
bool at_most_within_bounds(Dim a, Dim b);

/// What follows for the symbols of `dim` if it lies in `target`.
std::vector<SymbolBounds> implied_bounds(Dim dim, Interval target);

}  // namespace sardonyx
