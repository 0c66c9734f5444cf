#pragma once

#include <vector>

#include "tools/options.h"
#include "tools/watchdog.h"

namespace sardonyx::tools {

/// Runs the model node by node, and prints the first node that produces NaN or infinity. Infinity is often
/// meant, as in a mask, so after one it looks on for the first NaN. Returns whether every value was finite.
bool check_finite(const Model& model, const std::vector<NamedValue>& inputs, const Options& options,
                  Watchdog& watchdog);

}  // namespace sardonyx::tools
