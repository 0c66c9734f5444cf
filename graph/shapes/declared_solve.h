// Solving a graph from what its model declares and what the user pins.
//
// The inputs and the pins are facts, and contradicting them is an error. The other declarations are claims,
// which may be stale. Each is checked against what is known, and one that conflicts is set aside with a
// warning. An output's claim flows back to the inputs. That of any other value only fills gaps.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/shapes/input_symbols.h"
#include "graph/shapes/solver.h"
#include "sardonyx/shape_report.h"

namespace sardonyx {

struct DeclaredSolve {
  /// Both arguments must outlive it.
  DeclaredSolve(const Graph& graph, const ShapeQuery& query)
      : solver(graph, pool, Purpose::Inspection), symbols(pool, query.dims) {}

  DimPool pool;
  Solver solver;
  InputSymbols symbols;
  std::vector<std::string> warnings;
};

std::unique_ptr<DeclaredSolve> solve_declared(const Graph& graph, const ShapeQuery& query);

}  // namespace sardonyx
