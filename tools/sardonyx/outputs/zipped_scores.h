#pragma once

#include <optional>

#include "sardonyx/value.h"

namespace sardonyx::tools {

/// What went into a ZipMap, with which converted classifiers end.
struct ZippedScores {
  /// [rows, classes].
  Tensor scores;
  /// Strings or int64.
  Tensor keys;
};

/// Empty unless the value is a sequence of maps that all have the same keys.
std::optional<ZippedScores> unzip(const Value& value);

}  // namespace sardonyx::tools
