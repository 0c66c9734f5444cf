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

/// Whether ONNX defines the operator, as against an extension.
bool is_standard_operator(std::string_view name);

/// Throws for a node of an opset that is newer than we know, in which its operator might mean anything. Nodes
/// that custom operators have taken are not ours to judge.
void require_known_opsets(const Graph& graph);

/// Sets `Node::op` in the graph and its subgraphs, and leaves it null for unsupported operators.
/// Throws, naming the node, for a malformed one.
void parse_operations(Graph& graph);

/// Throws, listing every unsupported operator of the graph and its subgraphs, if there are any.
void require_supported(const Graph& graph);

}  // namespace sardonyx::ops
