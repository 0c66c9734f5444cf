#pragma once

#include <filesystem>
#include <vector>

#include "conformance/suite/compare.h"
#include "graph/graph.h"
#include "sardonyx/session.h"

namespace sardonyx::tools {

struct SavedCase {
  Graph graph;
  /// Both in the graph's order.
  std::vector<NamedValue> inputs;
  std::vector<NamedValue> outputs;
  conformance::Tolerance tolerance;
};

/// Throws unless there is nothing at the path, or an empty folder.
void require_vacant(const std::filesystem::path& folder);

/// Writes it in ONNX's test-data layout, with the tolerance in data.json. The folder appears whole or not at
/// all.
void save_case(const SavedCase& saved, const std::filesystem::path& folder);

}  // namespace sardonyx::tools
