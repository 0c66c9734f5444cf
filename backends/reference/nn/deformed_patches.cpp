#include "backends/reference/nn/deformed_patches.h"

#include <cmath>

#include "core/convert.h"

namespace sardonyx::reference {

DeformedPatches::DeformedPatches(const ops::DeformConv& op, const ops::Window& window, const KernelCall& call)
    : window_(window), channels_per_group_(call.input(0).shape()[1] / op.offset_group) {
  call.context().require_memory((call.input(0).size() + 2 * call.input(2).size()) * sizeof(double));
  image_ = widen<double>(call.input(0));
  offsets_ = widen<double>(call.input(2));
  if (call.has_input(4)) mask_ = widen<double>(call.input(4));
}

void DeformedPatches::read(int64_t plane, int64_t tap, int64_t first, std::span<double> to) const {
  const int rank = window_.rank();
  const int64_t positions = element_count(window_.output);
  // The mask is [batch, offset group, tap, position], and the offsets have the axis before the position.
  const int64_t row = plane / channels_per_group_ * element_count(window_.kernel) + tap;
  const Shape tap_index = index_at(tap, window_.kernel);
  Shape position = index_at(first, window_.output);
  std::vector<double> point(rank);
  for (int64_t i = 0; i < std::ssize(to); ++i, next_index(position, window_.output)) {
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t cell = position[axis] * window_.strides[axis] +
                           tap_index[axis] * window_.dilations[axis] - window_.pads_begin[axis];
      point[axis] = static_cast<double>(cell) + offsets_[(row * rank + axis) * positions + first + i];
    }
    to[i] = interpolate(point, 0, plane) * (mask_.empty() ? 1 : mask_[row * positions + first + i]);
  }
}

double DeformedPatches::interpolate(std::span<const double> point, int axis, int64_t offset) const {
  // The other axes of an empty image can have any number of corners between them.
  if (image_.empty()) return 0;
  if (axis == window_.rank()) return image_[offset];
  if (std::isnan(point[axis])) return point[axis];
  const int64_t size = window_.input[axis];
  const double below = std::floor(point[axis]);
  double sum = 0;
  for (const double cell : {below, below + 1}) {
    const double weight = 1 - std::abs(point[axis] - cell);
    if (cell < 0 || cell >= static_cast<double>(size) || weight == 0) continue;
    sum += weight * interpolate(point, axis + 1, offset * size + static_cast<int64_t>(cell));
  }
  return sum;
}

}  // namespace sardonyx::reference
