#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sardonyx/value_info.h"

namespace sardonyx {

/// Sizes to assume beside those that the model declares.
struct ShapeQuery {
  /// By the name of an input or output.
  std::map<std::string, std::vector<Dimension>> shapes;
  /// By the name of a symbol.
  std::map<std::string, std::int64_t> dims;
};

struct ShapeReport {
  /// Every named value of the top-level graph.
  std::vector<ValueInfo> values;
  /// What the inputs must satisfy, such as "seq <= 512".
  std::vector<std::string> conditions;
  /// The bounds of the sizes that depend on data, such as "?1 <= batch*seq".
  std::vector<std::string> data_bounds;
  /// Why a value's shape is not fully known, by the value's name.
  std::map<std::string, std::string> unknown_because;
  /// Where the model declares shapes that its operators contradict.
  std::vector<std::string> warnings;
};

}  // namespace sardonyx
