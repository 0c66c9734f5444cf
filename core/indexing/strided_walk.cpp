#include "core/indexing/strided_walk.h"

#include <algorithm>
#include <array>

namespace sardonyx {

StridedWalk::StridedWalk(ShapeView shape, const std::vector<Shape>& strides)
    : size_(element_count(shape)), strides_(strides.size()) {
  for (std::size_t axis = 0; axis < shape.size() && size_ != 0; ++axis) {
    if (shape[axis] == 1) continue;
    bool continues_previous = !shape_.empty();
    for (std::size_t i = 0; i < strides.size() && continues_previous; ++i) {
      continues_previous = strides_[i].back() == strides[i][axis] * shape[axis];
    }
    if (!continues_previous) {
      shape_.push_back(1);
      for (Shape& merged : strides_) merged.push_back(0);
    }
    shape_.back() *= shape[axis];
    for (std::size_t i = 0; i < strides.size(); ++i) strides_[i].back() = strides[i][axis];
  }
  if (shape_.empty()) {
    shape_.push_back(size_);
    for (Shape& merged : strides_) merged.push_back(1);
  }
}

void StridedWalk::for_each_run(int64_t begin, int64_t end, FunctionRef<void(const Run&)> visit) const {
  if (begin >= end) return;
  // Kernels call this on every run, so the usual few operands stay off the heap.
  std::array<int64_t, 8> few{};
  std::vector<int64_t> many(strides_.size() > few.size() ? strides_.size() : 0);
  const std::span<int64_t> offsets(many.empty() ? few.data() : many.data(), strides_.size());
  std::array<int64_t, kMaxRank> index;  // NOLINT(*-member-init): set below, as far as the rank

  const auto move = [&](int64_t axis, int64_t distance) {
    index[axis] += distance;
    for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] += distance * strides_[i][axis];
  };
  const int64_t inner = std::ssize(shape_) - 1;
  for (int64_t axis = inner, rest = begin; axis >= 0; rest /= shape_[axis--]) {
    index[axis] = 0;
    move(axis, rest % shape_[axis]);
  }

  for (int64_t position = begin;;) {
    const int64_t length = std::min(shape_[inner] - index[inner], end - position);
    visit({position, length, offsets});
    position += length;
    if (position == end) return;
    move(inner, -index[inner]);
    int64_t axis = inner - 1;
    for (; index[axis] + 1 == shape_[axis]; --axis) move(axis, -index[axis]);
    move(axis, 1);
  }
}

}  // namespace sardonyx
