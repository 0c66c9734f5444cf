#include "backends/reference/lanes.h"

#include <algorithm>
#include <vector>

#include "core/convert.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

/// Lanes that lie side by side are moved together, so that memory is visited in runs.
constexpr int64_t kLanesAtOnce = 32;

/// `width` neighbouring lanes, the first of which begins `offset` elements into a tensor.
struct Bundle {
  AxisSplit split;
  int64_t offset;
  int64_t width;

  void load(const Tensor& from, std::span<double> lanes) const {
    if (split.inner == 1) return widen(from, offset, lanes);
    double across[kLanesAtOnce];
    for (int64_t i = 0; i < split.length; ++i) {
      widen(from, offset + i * split.inner, std::span<double>(across, width));
      for (int64_t lane = 0; lane < width; ++lane) lanes[lane * split.length + i] = across[lane];
    }
  }

  void store(std::span<const double> lanes, Tensor& to) const {
    if (split.inner == 1) return narrow(lanes, to, offset);
    double across[kLanesAtOnce];
    for (int64_t i = 0; i < split.length; ++i) {
      for (int64_t lane = 0; lane < width; ++lane) across[lane] = lanes[lane * split.length + i];
      narrow(std::span<const double>(across, width), to, offset + i * split.inner);
    }
  }
};

}  // namespace

void transform_lanes(const Tensor& from, AxisSplit split, Tensor* to,
                     FunctionRef<void(int64_t, std::span<double>)> transform) {
  const int64_t bundles_each = ceil_div(split.inner, kLanesAtOnce);
  const int64_t bundle_size = std::min(split.inner, kLanesAtOnce) * split.length;
  parallel_for(split.outer * bundles_each, grain_for(bundle_size), [&](int64_t begin, int64_t end) {
    std::vector<double> buffer(bundle_size);
    for (int64_t index = begin; index < end; ++index) {
      const int64_t outer = index / bundles_each, first = index % bundles_each * kLanesAtOnce;
      const Bundle bundle{split, outer * split.length * split.inner + first,
                          std::min(kLanesAtOnce, split.inner - first)};
      const std::span<double> lanes(buffer);
      bundle.load(from, lanes);
      for (int64_t lane = 0; lane < bundle.width; ++lane) {
        transform(outer * split.inner + first + lane, lanes.subspan(lane * split.length, split.length));
      }
      if (to != nullptr) bundle.store(lanes, *to);
    }
  });
}

}  // namespace sardonyx::reference
