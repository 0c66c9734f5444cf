#pragma once

#include <span>

#include "ops/term.h"

namespace sardonyx::ops {

/// Makes the tape's nodes compute `outputs`, which are values of the graph, in place of `results`. A result
/// that is not the tape's own, or that comes twice, gets an Identity.
void deliver(Tape& tape, std::span<const Term> results, std::span<const ValueId> outputs);

}  // namespace sardonyx::ops
