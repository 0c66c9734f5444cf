#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "sardonyx/model.h"

namespace sardonyx {

/// What can be said of a model without running it.
struct Inspection {
  /// The version of each imported domain. The default domain is "ai.onnx".
  std::map<std::string, int> opsets;
  /// How many nodes have each operator, those of subgraphs included.
  std::map<std::string, std::int64_t> operators;
  std::set<std::string> unsupported_operators;
  /// The elements of the constants, other than scalars and int64 tensors, which are shapes and indices.
  std::int64_t parameters = 0;
  /// Two for each multiply-add of the top-level graph's convolutions, matrix products, recurrent layers and
  /// Attention nodes. Unknown if one of their shapes is.
  Dimension flops;
  /// Each top-level node's part of `flops`, by the name that `Step::nodes` gives it. Leaves out the nodes
  /// whose count is not a number, and those that share a name.
  std::map<std::string, std::int64_t> node_flops;
  ShapeReport shapes;
};

/// Throws as `Model::infer_shapes` does.
SARDONYX_API Inspection inspect(const Model& model, const ShapeQuery& query = {});

/// The content of an ONNX file, and of the file beside it that it names, if any.
struct ModelFiles {
  std::string model;
  std::filesystem::path data_path;
  std::string data;
};

/// The model at `source` with the shapes filled in, for writing to `target`. External data is left where it
/// is if it can be reached from there, and otherwise copied.
SARDONYX_API ModelFiles with_shapes(const std::filesystem::path& source, const ShapeReport& shapes,
                                    const std::filesystem::path& target);

}  // namespace sardonyx
