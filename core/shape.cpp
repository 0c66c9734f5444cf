#include "core/shape.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"

namespace sardonyx {

void require_rank_within_limit(int64_t rank) {
  if (rank > kMaxRank) fail(ErrorKind::LimitExceeded, "rank {} is above the limit of {}", rank, kMaxRank);
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail(ErrorKind::LimitExceeded, "{} + {} overflows 64 bits", a, b);
  return sum;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(ErrorKind::LimitExceeded, "{} * {} overflows 64 bits", a, b);
  }
  return product;
}

int64_t element_count(ShapeView shape) {
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) invalid_input("shape {} has a negative size", to_string(shape));
    if (size == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(count, size, &count)) {
      fail(ErrorKind::LimitExceeded, "shape {} has too many elements to count in 64 bits", to_string(shape));
    }
  }
  return empty ? 0 : count;
}

int64_t byte_size(ElementType type, ShapeView shape) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(element_count(shape), static_cast<int64_t>(element_size(type)), &bytes)) {
    fail(ErrorKind::LimitExceeded, "shape {} has too many bytes to count in 64 bits", to_string(shape));
  }
  return bytes;
}

Shape strides_of(ShapeView shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = checked_multiply(stride, shape[axis]);
  }
  return strides;
}

bool next_index(std::span<int64_t> index, ShapeView shape) {
  for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

Shape index_at(int64_t offset, ShapeView shape) {
  Shape index(shape.size());
  for (auto axis = std::ssize(shape) - 1; axis >= 0 && offset != 0; --axis) {
    index[axis] = offset % shape[axis];
    offset /= shape[axis];
  }
  return index;
}

AxisSplit split_at_axes(ShapeView shape, int first, int end) {
  return {.outer = element_count(shape.first(first)),
          .length = element_count(shape.subspan(first, end - first)),
          .inner = element_count(shape.subspan(end))};
}

int normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) invalid_model("axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> normalize_axes(std::span<const int64_t> axes, int64_t rank) {
  std::vector<int> normalized;
  for (const int64_t given : axes) {
    const int axis = normalize_axis(given, rank);
    if (std::ranges::find(normalized, axis) != normalized.end()) {
      invalid_model("axes {} name axis {} twice", to_string(axes), axis);
    }
    normalized.push_back(axis);
  }
  return normalized;
}

std::string to_string(ShapeView shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace sardonyx
