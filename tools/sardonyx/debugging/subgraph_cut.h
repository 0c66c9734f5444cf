#pragma once

#include <optional>

#include "tools/sardonyx/debugging/model_cut.h"

namespace sardonyx::tools {

/// The first subgraph that the node at `position` runs, as a model with the inputs that it gets: the branch
/// that an If takes, or the first trip of a Loop or Scan. Empty if it runs none. `known` is indexed by value.
std::optional<ModelCut> cut_out_subgraph(const Model& model, std::size_t position,
                                         std::span<const KnownValue> known);

}  // namespace sardonyx::tools
