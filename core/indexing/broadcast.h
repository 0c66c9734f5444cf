// Broadcasting of concrete shapes, for every kernel and backend. Shape rules have their symbolic twin in
// `ShapeContext`.
//
// Each of ONNX's modes is a way of lining an operand's axes up with the result's. Once that is done, as an
// "aligned" shape of the result's rank, they are all alike: a size of 1 repeats. [3] against [2, 3, 4] aligns
// to [1, 1, 3] in NumPy's way, which fails, and to [1, 3, 1] at axis 1.
#pragma once

#include <bitset>
#include <span>
#include <string_view>
#include <vector>

#include "core/indexing/strided_walk.h"
#include "core/shape.h"

namespace sardonyx {

/// Multidirectional, as in NumPy and Expand: either side may repeat. Throws with both shapes if neither can.
Shape broadcast_shapes(ShapeView a, ShapeView b);

/// Unidirectional: whether `operand` can repeat to fill `result` without enlarging it.
bool broadcasts_to(ShapeView operand, ShapeView result);

/// Lines the last axes up, as both modes above do.
Shape align_trailing(ShapeView operand, int rank);
/// Puts the operand's first axis at `axis`, as opset 6 and earlier do.
Shape align_at_axis(ShapeView operand, int rank, int axis);
/// Puts the operand's axis `i` at `axes[i]`, which must increase. A per-channel scale has `axes` {1}.
Shape align_to_axes(ShapeView operand, int rank, std::span<const int> axes);

using AxisSet = std::bitset<kMaxRank>;

/// Strides for reading `operand` as if it had the shape `result`: 0 where it repeats.
Shape broadcast_strides(ShapeView operand, ShapeView result);

/// How an operand covers the result, from the cheapest to walk to the dearest. The examples are for [2, 3,
/// 4].
enum class BroadcastKind {
  SameShape,      // [2, 3, 4]
  Scalar,         // [1]
  RepeatedOuter,  // [4] or [3, 4]: one row, used for every row of the result
  RepeatedInner,  // [2, 1, 1] or [2, 3, 1]: one number for each row of the result
  General,        // [3, 1] or [2, 1, 4]
};

std::string_view to_string(BroadcastKind kind);

/// A walk over a result and its operands. Within a run each operand either advances or stands still:
/// `step(operand)` is 1 or 0.
class BroadcastPlan : public StridedWalk {
 public:
  /// Operands of a lower rank are aligned to the last axes. Throws unless each broadcasts to `result`.
  BroadcastPlan(ShapeView result, const std::vector<Shape>& operands);

  BroadcastKind kind(int operand) const;
  /// The dearest kind among the operands.
  BroadcastKind kind() const;

 private:
  int operand_count_;
};

}  // namespace sardonyx
