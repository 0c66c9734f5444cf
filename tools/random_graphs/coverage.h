// Which kernels and rewrites the graphs have reached.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "runtime/passes/pass_log.h"
#include "sardonyx/session.h"

namespace sardonyx::random_graphs {

using Features = std::set<std::string>;

/// Every kernel of the fast backend, and every rewrite.
Features all_features();

/// Those that a run of `graph` on the fast backend took, going by its steps and the passes' log.
Features features_of(const Graph& graph, const std::vector<Step>& steps, const passes::PassLog& log);

}  // namespace sardonyx::random_graphs
