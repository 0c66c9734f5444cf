// Proving that each row of a model's outputs depends on that row of its inputs alone, so that any batching of
// the rows gives the same results.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/model.h"

namespace sardonyx::tools {

/// `row_shapes` has the inputs that hold the rows along their first axis, whose size does not matter.
/// `shared` has the others. Returns what stands in the way of the proof, as in `node "mean" (ReduceMean,
/// opset 18) may mix rows`.
std::optional<std::string> find_row_dependence(const Model& model,
                                               const std::map<std::string, Shape>& row_shapes,
                                               const std::vector<NamedValue>& shared);

}  // namespace sardonyx::tools
