#pragma once

#include <optional>

#include "runtime/passes/rewriter.h"

namespace sardonyx::passes {

/// The `axis` of a normalisation over the same axes as this reduction, counted from the end. Empty unless
/// they are the last ones, and stay as axes of size 1.
std::optional<int64_t> first_trailing_axis(Rewriter& graph, const Node& reduction);

}  // namespace sardonyx::passes
