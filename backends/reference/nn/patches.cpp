#include "backends/reference/nn/patches.h"

#include <algorithm>

#include "backends/reference/math/matrix_product.h"

namespace sardonyx::reference {
namespace {

/// Neighbouring positions along the last axis at which a tap falls on the input.
struct TapRun {
  int64_t position;
  /// What the tap covers at `position`. Each further position is one stride on.
  int64_t cell;
  int64_t length;
};

/// Visits the runs of `tap` among the positions from `begin` up to but not including `end`.
template <class Visit>
void for_each_run(const ops::Window& window, int64_t tap, int64_t begin, int64_t end, Visit visit) {
  const int last = window.rank() - 1;
  // The cell that the tap covers at position 0.
  int64_t origin[kMaxRank];
  for (int axis = last; axis >= 0; tap /= window.kernel[axis--]) {
    origin[axis] = tap % window.kernel[axis] * window.dilations[axis] - window.pads_begin[axis];
  }
  const int64_t width = window.output[last], stride = window.strides[last];
  const auto positions_before = [&](int64_t cell) {
    return std::min(ceil_div(std::max<int64_t>(cell - origin[last], 0), stride), width);
  };
  const int64_t inside_begin = positions_before(0), inside_end = positions_before(window.input[last]);

  for (int64_t line = begin / width; line * width < end; ++line) {
    const int64_t first = std::max(inside_begin, begin - line * width);
    const int64_t length = std::min(inside_end, end - line * width) - first;
    int64_t cell = origin[last] + first * stride, pitch = window.input[last], rest = line;
    bool inside = length > 0;
    for (int axis = last - 1; axis >= 0 && inside; rest /= window.output[axis--]) {
      const int64_t index = origin[axis] + rest % window.output[axis] * window.strides[axis];
      inside = index >= 0 && index < window.input[axis];
      if (inside) cell += index * pitch;
      pitch *= window.input[axis];
    }
    if (inside) visit(TapRun{line * width + first, cell, length});
  }
}

template <class T>
void widen_strided(const Tensor& from, int64_t offset, int64_t stride, std::span<T> to) {
  if (stride == 1) return widen(from, offset, to);
  constexpr int64_t kSpan = 512;
  T dense[kSpan];
  const int64_t most = ceil_div(kSpan, stride);
  for (int64_t done = 0; done < std::ssize(to); done += most) {
    const int64_t count = std::min(most, std::ssize(to) - done);
    widen(from, offset + done * stride, std::span<T>(dense, (count - 1) * stride + 1));
    for (int64_t i = 0; i < count; ++i) to[done + i] = dense[i * stride];
  }
}

/// Whether the patch matrix is the image itself.
bool is_pointwise(const ops::Window& window) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    if (window.kernel[axis] != 1 || window.strides[axis] != 1 || window.input[axis] != window.output[axis])
      return false;
  }
  return true;
}

}  // namespace

template <ComputeType T>
void read_patches(const ops::Window& window, const Tensor& image, int64_t offset, int64_t tap, int64_t first,
                  std::span<T> to) {
  if (is_pointwise(window)) return widen(image, offset + first, to);
  std::ranges::fill(to, T{});
  for_each_run(window, tap, first, first + std::ssize(to), [&](const TapRun& run) {
    widen_strided(image, offset + run.cell, window.strides.back(),
                  to.subspan(run.position - first, run.length));
  });
}

template <ComputeType T>
void fold_patches(const ops::Window& window, std::span<const T> patches, std::span<T> plane) {
  const int64_t positions = element_count(window.output), stride = window.strides.back();
  for (int64_t tap = 0; tap * positions < std::ssize(patches); ++tap) {
    for_each_run(window, tap, 0, positions, [&](const TapRun& run) {
      for (int64_t i = 0; i < run.length; ++i) {
        T& cell = plane[run.cell + i * stride];
        cell = add_product<T>(cell, patches[tap * positions + run.position + i], 1);
      }
    });
  }
}

template void read_patches(const ops::Window&, const Tensor&, int64_t, int64_t, int64_t, std::span<double>);
template void read_patches(const ops::Window&, const Tensor&, int64_t, int64_t, int64_t, std::span<int64_t>);
template void fold_patches(const ops::Window&, std::span<const double>, std::span<double>);
template void fold_patches(const ops::Window&, std::span<const int64_t>, std::span<int64_t>);
template void fold_patches(const ops::Window&, std::span<const uint64_t>, std::span<uint64_t>);

}  // namespace sardonyx::reference
