// A selection of an array's elements that needs no list of them. Slicing, transposing and repeating are each
// a view, which kernels read from a tensor and shape rules from symbolic elements.
//
//   StridedView view({2, 3});   // 0 1 2 3 4 5
//   view.narrow(1, 2, 2, -1);   // 2 1 5 4
//   view.permute({{1, 0}});     // 2 5 1 4
#pragma once

#include <span>
#include <vector>

#include "core/elements.h"
#include "core/shape.h"

namespace sardonyx {

class StridedView {
 public:
  /// The whole of a row-major array.
  explicit StridedView(ShapeView shape);

  const Shape& shape() const { return shape_; }

  /// Keeps `count` positions along `axis`, `step` apart. They must all exist.
  StridedView& narrow(int axis, int64_t first, int64_t count, int64_t step = 1);
  /// Makes axis `i` what axis `order[i]` was.
  StridedView& permute(std::span<const int64_t> order);
  /// Repeats elements as broadcasting does. The view must broadcast to `result`.
  StridedView& broadcast_to(ShapeView result);
  /// Repeats each axis as a whole until it has the size in `result`, of which its own must be a divisor.
  StridedView& tile_to(ShapeView result);

  /// Where each of the view's elements is in the array, in row-major order.
  std::vector<int64_t> offsets() const;
  /// Fills `to`, which has as many elements as the view, from the viewed tensor.
  void read(const Tensor& viewed, Tensor& to) const;
  /// The reverse of `read`.
  void write(const Tensor& from, Tensor& viewed) const;
  /// Copies to a view of the same shape.
  void copy(const Tensor& viewed, const StridedView& target, Tensor& to) const;

 private:
  Shape shape_;
  Strided layout_;
};

}  // namespace sardonyx
