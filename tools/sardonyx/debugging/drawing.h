#pragma once

#include <string>
#include <vector>

#include "tools/sardonyx/debugging/trace.h"

namespace sardonyx::tools {

/// The main graph in Graphviz's DOT language: a box for each step, and the shapes for `inputs` on the edges.
std::string draw_as_dot(const Trace& trace, const std::vector<NamedValue>& inputs);

}  // namespace sardonyx::tools
