// What a model declares about values other than its inputs. Files are edited and their declarations are not,
// so none is taken on trust.
#pragma once

#include <string>
#include <vector>

#include "graph/shapes/declared_solve.h"

namespace sardonyx {

struct ModelClaim {
  ValueId value;
  bool is_output;
};

/// In the order in which to take them: those that follow unsupported operators, the outputs', and the rest.
std::vector<ModelClaim> claims_of(const Graph& graph);

/// States what the claim adds to the solve, or warns if it conflicts outright. Throws if it conflicts in a
/// way that shows only after part of it was stated.
void take_claim(DeclaredSolve& solve, const ModelClaim& claim);

/// For messages: `output "y" is declared as float32 [1, 10]`.
std::string describe(const Graph& graph, const ModelClaim& claim);

/// The declared type, and for a sequence the numbers in the shape of its tensors.
Fact fact_without_sizes(const ValueInfo& declared);
/// Like `FactStore::unify_shape`, but an integer also replaces an expression that cannot be solved.
void state_sizes(FactStore& facts, ValueId value, const Dims& shape);

}  // namespace sardonyx
