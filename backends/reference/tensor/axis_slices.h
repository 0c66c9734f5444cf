// Cutting a tensor along one axis, and putting pieces together along one.
#pragma once

#include "backends/reference/memory_budget.h"
#include "core/run_context.h"
#include "core/shape.h"

namespace sardonyx::reference {

Shape with_axis(Shape shape, int axis, int64_t size);

/// A copy of the `count` positions from `first` on along `axis`.
Tensor copy_range(const Tensor& from, int axis, int64_t first, int64_t count, RunContext& context);

/// Cuts a tensor many times. A part that lies in one piece is not copied, and owns its memory if the whole
/// does.
class Slicer {
 public:
  Slicer(const Tensor& whole, int axis, RunContext& context);

  Tensor range(int64_t first, int64_t count) const;
  /// One position, without the axis.
  Tensor slice(int64_t index) const;

 private:
  Tensor part(int64_t first, int64_t count, Shape shape) const;

  std::shared_ptr<Tensor> whole_;
  int axis_;
  AxisSplit split_;
  RunContext* context_;
};

/// Writes all of `from` to `count` positions of `to`, from `first` on along `axis`.
void paste_range(const Tensor& from, Tensor& to, int axis, int64_t first, int64_t count);

/// Collects tensors of one type and shape when it is not known how many will come, in linear time.
class TensorStack {
 public:
  /// The first item makes room for `expected`.
  TensorStack(RunContext& context, int64_t expected)
      : context_(&context), characters_(context), expected_(expected) {}

  bool empty() const { return count_ == 0; }
  /// These two need a tensor to have been pushed.
  ElementType type() const { return buffer_.type(); }
  const Shape& item_shape() const { return item_shape_; }
  int64_t count() const { return count_; }

  /// Throws when `item` differs from the first in type or shape.
  void push(const Tensor& item);
  /// Makes the items the positions along `axis` of `to`.
  void copy_to(Tensor& to, int axis, bool reversed) const;

 private:
  RunContext* context_;
  Tally characters_;
  int64_t expected_;
  /// Items along the first axis, with room for more.
  Tensor buffer_;
  Shape item_shape_;
  int64_t count_ = 0;
};

}  // namespace sardonyx::reference
