#include "core/indexing/broadcast.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace sardonyx {
namespace {

std::vector<Shape> strides_of_all(ShapeView result, const std::vector<Shape>& operands) {
  std::vector<Shape> strides;
  strides.reserve(operands.size());
  for (const Shape& operand : operands) strides.push_back(broadcast_strides(operand, result));
  return strides;
}

Shape aligned_to_result(ShapeView operand, ShapeView result) {
  if (!broadcasts_to(operand, result)) {
    invalid_input("cannot broadcast {} to {}", to_string(operand), to_string(result));
  }
  return align_trailing(operand, static_cast<int>(result.size()));
}

}  // namespace

Shape broadcast_shapes(ShapeView a, ShapeView b) {
  const auto rank = static_cast<int>(std::max(a.size(), b.size()));
  Shape result = align_trailing(a, rank);
  const Shape other = align_trailing(b, rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (result[axis] == 1) {
      result[axis] = other[axis];
    } else if (other[axis] != 1 && other[axis] != result[axis]) {
      invalid_input("cannot broadcast {} with {}", to_string(a), to_string(b));
    }
  }
  return result;
}

bool broadcasts_to(ShapeView operand, ShapeView result) {
  return operand.size() <= result.size() &&
         std::ranges::equal(operand, result.last(operand.size()),
                            [](int64_t from, int64_t to) { return from == 1 || from == to; });
}

Shape align_trailing(ShapeView operand, int rank) {
  return align_at_axis(operand, rank, rank - static_cast<int>(operand.size()));
}

Shape align_at_axis(ShapeView operand, int rank, int axis) {
  std::vector<int> axes(operand.size());
  std::iota(axes.begin(), axes.end(), axis);
  return align_to_axes(operand, rank, axes);
}

Shape align_to_axes(ShapeView operand, int rank, std::span<const int> axes) {
  const bool increasing = std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end();
  const bool inside = axes.empty() || (axes.front() >= 0 && axes.back() < rank);
  if (axes.size() != operand.size() || !increasing || !inside) {
    invalid_input("cannot place {} at axes {} of a result of rank {}", to_string(operand),
                  to_string(Shape(axes.begin(), axes.end())), rank);
  }
  Shape aligned(rank, 1);
  for (std::size_t i = 0; i < axes.size(); ++i) aligned[axes[i]] = operand[i];
  return aligned;
}

Shape broadcast_strides(ShapeView operand, ShapeView result) {
  const Shape aligned = aligned_to_result(operand, result);
  Shape strides = strides_of(aligned);
  for (std::size_t axis = 0; axis < result.size(); ++axis) {
    if (aligned[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

std::string_view to_string(BroadcastKind kind) {
  switch (kind) {
    case BroadcastKind::SameShape: return "same shape";
    case BroadcastKind::Scalar: return "scalar";
    case BroadcastKind::RepeatedOuter: return "repeated along the outer axes";
    case BroadcastKind::RepeatedInner: return "repeated along the inner axes";
    case BroadcastKind::General: break;
  }
  return "general";
}

BroadcastPlan::BroadcastPlan(ShapeView result, const std::vector<Shape>& operands)
    : StridedWalk(result, strides_of_all(result, operands)),
      operand_count_(static_cast<int>(operands.size())) {}

BroadcastKind BroadcastPlan::kind(int operand) const {
  const Shape& steps = strides(operand);
  const auto repeats = [](int64_t stride) { return stride == 0; };
  if (std::ranges::none_of(steps, repeats)) return BroadcastKind::SameShape;
  if (std::ranges::all_of(steps, repeats)) return BroadcastKind::Scalar;
  if (std::ranges::is_partitioned(steps, repeats)) return BroadcastKind::RepeatedOuter;
  if (std::is_partitioned(steps.rbegin(), steps.rend(), repeats)) return BroadcastKind::RepeatedInner;
  return BroadcastKind::General;
}

BroadcastKind BroadcastPlan::kind() const {
  BroadcastKind dearest = BroadcastKind::SameShape;
  for (int operand = 0; operand < operand_count_; ++operand) dearest = std::max(dearest, kind(operand));
  return dearest;
}

}  // namespace sardonyx
