#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace sardonyx::ops {

/// Each pair is for the height, then the width.
struct Crop {
  std::array<std::int64_t, 2> before;
  std::array<std::int64_t, 2> after;
  /// If set, it takes the place of `after`.
  std::optional<std::array<std::int64_t, 2>> size;
};

struct ImageScaler {
  float scale;
  /// One for each channel, or none.
  std::vector<float> bias;
};

}  // namespace sardonyx::ops
