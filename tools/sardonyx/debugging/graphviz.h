#pragma once

#include <string>

#include "tools/sardonyx/support/watchdog.h"

namespace sardonyx::tools {

/// Lays out a graph with Graphviz's `dot`, which must be on the PATH. That can take minutes, so
/// the watchdog may end it.
std::string render_as_svg(const std::string& dot, const Watchdog& watchdog);

}  // namespace sardonyx::tools
