#pragma once

#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "ops/definition.h"

namespace sardonyx::ops {

/// Every operator, sorted by name.
const std::vector<Definition>& definitions();

/// Null when there is none of that name, which starts with the domain unless that is the default.
const Definition* find_definition(std::string_view name);

/// Sets `Node::op` in the graph and its subgraphs, and leaves it null for unsupported operators.
/// Throws, naming the node, for a malformed one.
void parse_operations(Graph& graph);

/// Throws, listing every unsupported operator of the graph and its subgraphs, if there are any.
void require_supported(const Graph& graph);

}  // namespace sardonyx::ops
