// What is done to a graph once, when it is compiled.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/passes/facts.h"
#include "runtime/passes/pass_log.h"

namespace sardonyx::passes {

/// For the reference backend, which checks the other passes: constant folding, and float32 inside the
/// formulas that stand for half-precision operators. The outputs are watched if the model looks for an
/// overflow in them.
void prepare_for_reference(Graph& graph, bool outputs_are_watched);
/// All passes.
void optimize(Graph& graph, bool outputs_are_watched, Facts& facts, PassLog& log);

/// Those that write to the log.
std::vector<std::string_view> pass_names();

}  // namespace sardonyx::passes
