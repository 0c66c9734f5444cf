#pragma once

#include <string>

#include "graph/graph.h"

namespace sardonyx {

/// The bytes of an .onnx file that holds the graph and its weights. Each node is written in the form of its
/// own opset, as it was before parsing. Throws for a graph that would not read back the same.
std::string serialize_model(const Graph& graph);

}  // namespace sardonyx
