#pragma once

#include <algorithm>
#include <utility>

#include "core/shape.h"

namespace sardonyx::onednn {

/// A window on a height and a width. One spatial axis is seen as a height of 1.
struct PlaneWindow {
  struct Axis {
    int64_t input = 1;
    int64_t kernel = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t pad = 0;
    int64_t output = 1;

    /// The cell under the first tap at `position`, which may be in the padding.
    int64_t start(int64_t position) const { return position * stride - pad; }
    /// The taps at `position` that are not in the padding: from the first up to but not including the second.
    std::pair<int64_t, int64_t> taps_inside(int64_t position) const {
      const auto taps_before = [&](int64_t cell) {
        const int64_t distance = std::max<int64_t>(cell - start(position), 0);
        return std::min(dilation == 1 ? distance : ceil_div(distance, dilation), kernel);
      };
      return {taps_before(0), taps_before(input)};
    }
  };

  Axis y;
  Axis x;
};

}  // namespace sardonyx::onednn
