// Walks several strided arrays of one shape in step, handing out runs along the innermost axis.
//
// Axes of size 1 are dropped and neighbours that behave alike are merged, so the runs are as long as they can
// be: [2, 3, 4] with strides {12, 4, 1} and {0, 4, 1} is walked as [2, 12], in two runs of twelve.
#pragma once

#include <span>
#include <vector>

#include "core/function_ref.h"
#include "core/shape.h"

namespace sardonyx {

class StridedWalk {
 public:
  struct Run {
    /// Of the run's first element in row-major order, which is its offset in a dense result.
    int64_t position;
    int64_t length;
    /// Of the run's first element in each operand.
    std::span<const int64_t> offsets;
  };

  /// `strides` has one entry for each operand, of the rank of `shape`.
  StridedWalk(ShapeView shape, const std::vector<Shape>& strides);

  int64_t size() const { return size_; }
  /// After merging. Never of rank 0.
  const Shape& shape() const { return shape_; }
  const Shape& strides(int operand) const { return strides_[operand]; }
  /// The operand's stride within a run.
  int64_t step(int operand) const { return strides_[operand].back(); }

  /// Covers the positions from `begin` up to but not including `end`, in order.
  void for_each_run(int64_t begin, int64_t end, FunctionRef<void(const Run&)> visit) const;

 private:
  int64_t size_;
  Shape shape_;
  std::vector<Shape> strides_;
};

}  // namespace sardonyx
