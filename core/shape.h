// Arithmetic on concrete shapes. Whatever could overflow is checked.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sardonyx/tensor.h"

namespace sardonyx {

using std::int64_t;
using std::uint64_t;

using ShapeView = std::span<const int64_t>;

inline constexpr int kMaxRank = 64;
void require_rank_within_limit(int64_t rank);

int64_t checked_add(int64_t a, int64_t b);
int64_t checked_multiply(int64_t a, int64_t b);

/// For a numerator that is not negative and a positive denominator.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// Throws for a negative size, and when the product of the other sizes overflows even though one is 0.
int64_t element_count(ShapeView shape);
int64_t byte_size(ElementType type, ShapeView shape);

/// Distances in elements between neighbours along each axis of a row-major array.
Shape strides_of(ShapeView shape);

/// Steps `index` to the next position in row-major order. After the last, returns false with all zeros.
bool next_index(std::span<int64_t> index, ShapeView shape);
/// The position of the element that is `offset` elements into a row-major array.
Shape index_at(int64_t offset, ShapeView shape);

/// An array seen as [outer, length, inner] around some of its axes.
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;
};
/// Around the axes from `first` up to but not including `end`.
AxisSplit split_at_axes(ShapeView shape, int first, int end);
inline AxisSplit split_at_axis(ShapeView shape, int axis) { return split_at_axes(shape, axis, axis + 1); }

/// Counts a negative axis from the end. Throws unless it is in [-rank, rank).
int normalize_axis(int64_t axis, int64_t rank);
/// The same for several axes, in their order. Also throws when one is repeated.
std::vector<int> normalize_axes(std::span<const int64_t> axes, int64_t rank);

/// "[1, 3, 224, 224]".
std::string to_string(ShapeView shape);

}  // namespace sardonyx
