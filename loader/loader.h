// ONNX bytes to `Graph`. No ONNX or Protobuf type leaves this folder.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "sardonyx/model.h"

namespace sardonyx {

struct LoadedModel {
  /// What messages call the model: its path as the user gave it.
  std::string source;
  /// Sorted, with local functions inlined and operations parsed.
  Graph graph;
  /// The version of each imported domain. The default domain is "".
  std::map<std::string, int> opsets;
  std::vector<std::string> warnings;
  Metadata metadata;
};

/// Errors start with the path. Unless `copy_weights` is set, the graph's constants may still be in their
/// files.
LoadedModel load_model(const std::filesystem::path& path, const LoadOptions& options = {});
LoadedModel load_model(std::span<const std::byte> bytes, const LoadOptions& options = {});

}  // namespace sardonyx
