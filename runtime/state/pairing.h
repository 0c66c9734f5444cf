// Which outputs feed which inputs on the next run, by the names that exporters give them.
#pragma once

#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "sardonyx/session.h"

namespace sardonyx {

bool is_usual_pair(std::string_view output, std::string_view input);

/// In the order of the outputs.
std::vector<StatePair> usual_pairs(const Graph& graph);

}  // namespace sardonyx
