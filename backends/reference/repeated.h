#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "core/convert.h"
#include "core/indexing/broadcast.h"

namespace sardonyx::reference {

/// A parameter, such as a scale per channel, read as if it had been broadcast to the shape of a result.
template <ComputeType T>
class Repeated {
 public:
  /// `values` have the given `shape`, whose last axes line up with those of `result`.
  Repeated(std::vector<T> values, const Shape& shape, ShapeView result)
      : values_(std::move(values)), plan_(result, {shape}) {}
  Repeated(const Tensor& tensor, const Shape& shape, ShapeView result)
      : Repeated(widen<T>(tensor), shape, result) {}
  Repeated(const Tensor& tensor, ShapeView result) : Repeated(tensor, tensor.shape(), result) {}

  /// Replaces each of `elements`, which begin `offset` into the result, by `combine(element, parameter)`.
  template <class Element, class Combine>
  void apply(int64_t offset, std::span<Element> elements, Combine combine) const {
    const int64_t step = plan_.step(0);
    plan_.for_each_run(offset, offset + std::ssize(elements), [&](const StridedWalk::Run& run) {
      Element* const to = elements.data() + (run.position - offset);
      const T* const from = values_.data() + run.offsets[0];
      for (int64_t i = 0; i < run.length; ++i) to[i] = combine(to[i], from[i * step]);
    });
  }

 private:
  std::vector<T> values_;
  BroadcastPlan plan_;
};

/// The shape that lines `count` values up with `axis` of a tensor of the given rank.
inline Shape along_axis(int64_t count, int axis, int rank) { return align_at_axis(Shape{count}, rank, axis); }

}  // namespace sardonyx::reference
