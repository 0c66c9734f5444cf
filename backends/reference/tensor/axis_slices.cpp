#include "backends/reference/tensor/axis_slices.h"

#include <algorithm>

#include "core/elements.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

/// Positions along an axis, as an array of [outer, count, inner] both inside its tensor and on its own.
struct AxisRange {
  AxisRange(const Tensor& whole, int axis, int64_t first, int64_t count) {
    const auto [outer, length, inner] = split_at_axis(whole.shape(), axis);
    shape = {outer, count, inner};
    inside = {first * inner, {length * inner, inner, 1}};
    alone = {0, strides_of(shape)};
  }

  Shape shape;
  Strided inside;
  Strided alone;
};

}  // namespace

Shape with_axis(Shape shape, int axis, int64_t size) {
  shape.insert(shape.begin() + axis, size);
  return shape;
}

Tensor copy_range(const Tensor& from, int axis, int64_t first, int64_t count, RunContext& context) {
  Shape shape = from.shape();
  shape[axis] = count;
  Tensor part = context.allocate(from.type(), std::move(shape));
  const AxisRange range(from, axis, first, count);
  copy_strided(range.shape, from, range.inside, part, range.alone);
  return part;
}

Slicer::Slicer(const Tensor& whole, int axis, RunContext& context)
    : whole_(std::make_shared<Tensor>(whole)),
      axis_(axis),
      split_(split_at_axis(whole.shape(), axis)),
      context_(&context) {}

Tensor Slicer::range(int64_t first, int64_t count) const {
  Shape shape = whole_->shape();
  shape[axis_] = count;
  return part(first, count, std::move(shape));
}

Tensor Slicer::slice(int64_t index) const {
  Shape shape = whole_->shape();
  shape.erase(shape.begin() + axis_);
  return part(index, 1, std::move(shape));
}

Tensor Slicer::part(int64_t first, int64_t count, Shape shape) const {
  if (split_.outer != 1)
    return copy_range(*whole_, axis_, first, count, *context_).reshaped(std::move(shape));
  std::byte* start = whole_->mutable_bytes().data() + first * split_.inner * element_size(whole_->type());
  return {whole_->type(), std::move(shape), start, whole_->owns_data() ? whole_ : nullptr};
}

void paste_range(const Tensor& from, Tensor& to, int axis, int64_t first, int64_t count) {
  if (const AxisSplit split = split_at_axis(to.shape(), axis); split.outer == 1)
    return copy_elements(from, 0, to, first * split.inner, count * split.inner);
  const AxisRange range(to, axis, first, count);
  copy_strided(range.shape, from, range.alone, to, range.inside);
}

void TensorStack::push(const Tensor& item) {
  if (empty()) {
    item_shape_ = item.shape();
  } else if (item.type() != type() || item.shape() != item_shape_) {
    invalid_input("a scan output must keep its type and shape, but is {} {} at first and {} {} in step {}",
                  to_string(type()), to_string(item_shape_), to_string(item.type()), to_string(item.shape()),
                  count_);
  }
  characters_.add(2 * character_count(item));  // Here, and again wherever the stack is copied to.
  if (empty() || count_ == buffer_.shape().front()) {
    Tensor larger =
        context_->allocate(item.type(), with_axis(item_shape_, 0, std::max(2 * count_ + 1, expected_)));
    if (!empty()) copy_elements(buffer_, 0, larger, 0, buffer_.size());
    buffer_ = std::move(larger);
  }
  copy_elements(item, 0, buffer_, count_++ * item.size(), item.size());
}

void TensorStack::copy_to(Tensor& to, int axis, bool reversed) const {
  const AxisRange range(to, axis, 0, count_);
  const int64_t item_size = element_count(item_shape_);
  const Strided source{reversed ? (count_ - 1) * item_size : 0,
                       {range.shape[2], reversed ? -item_size : item_size, 1}};
  copy_strided(range.shape, buffer_, source, to, range.inside);
}

}  // namespace sardonyx::reference
