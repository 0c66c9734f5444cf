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
    double across[kLanesAtOnce];
    for (int64_t i = 0; i < split.length; ++i) {
      widen(from, offset + i * split.inner, std::span<double>(across, width));
      for (int64_t lane = 0; lane < width; ++lane) lanes[lane * split.length + i] = across[lane];
    }
  }

  void store(std::span<const double> lanes, Tensor& to) const {
    double across[kLanesAtOnce];
    for (int64_t i = 0; i < split.length; ++i) {
      for (int64_t lane = 0; lane < width; ++lane) across[lane] = lanes[lane * split.length + i];
      narrow(std::span<const double>(across, width), to, offset + i * split.inner);
    }
  }
};

/// Lanes that follow each other are moved together too.
void transform_rows(const Tensor& from, int64_t rows, int64_t length, Tensor* to,
                    FunctionRef<void(int64_t, std::span<double>)> transform) {
  constexpr int64_t kElementsAtOnce = 1024;
  const int64_t at_once = std::min(kElementsAtOnce / (length + 1) + 1, rows);
  parallel_for(rows, grain_for(length), [&](int64_t begin, int64_t end) {
    std::vector<double> buffer(at_once * length);
    for (int64_t first = begin; first < end; first += at_once) {
      const int64_t count = std::min(at_once, end - first);
      const std::span<double> lanes(buffer.data(), count * length);
      widen(from, first * length, lanes);
      for (int64_t i = 0; i < count; ++i) transform(first + i, lanes.subspan(i * length, length));
      if (to != nullptr) narrow<double>(lanes, *to, first * length);
    }
  });
}

}  // namespace

void transform_lanes(const Tensor& from, AxisSplit split, Tensor* to,
                     FunctionRef<void(int64_t, std::span<double>)> transform) {
  if (split.inner == 1) return transform_rows(from, split.outer, split.length, to, transform);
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
