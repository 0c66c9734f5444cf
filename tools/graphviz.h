#pragma once

#include <string>

namespace sardonyx::tools {

/// Lays out a graph with Graphviz's `dot`, which must be on the PATH.
std::string render_as_svg(const std::string& dot);

}  // namespace sardonyx::tools
