#include "core/indexing/strided_view.h"

#include <numeric>

namespace sardonyx {

StridedView::StridedView(ShapeView shape)
    : shape_(shape.begin(), shape.end()), layout_{.strides = strides_of(shape)} {}

StridedView& StridedView::narrow(int axis, int64_t first, int64_t count, int64_t step) {
  shape_[axis] = count;
  // A position or step that is never used may be large enough to overflow.
  if (count > 0) layout_.offset += first * layout_.strides[axis];
  if (count > 1) layout_.strides[axis] *= step;
  return *this;
}

StridedView& StridedView::permute(std::span<const int64_t> order) {
  const StridedView before = *this;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    shape_[axis] = before.shape_[order[axis]];
    layout_.strides[axis] = before.layout_.strides[order[axis]];
  }
  return *this;
}

StridedView& StridedView::broadcast_to(ShapeView result) {
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == 1) layout_.strides[axis] = 0;
  }
  layout_.strides.insert(layout_.strides.begin(), result.size() - shape_.size(), 0);
  shape_.assign(result.begin(), result.end());
  return *this;
}

StridedView& StridedView::tile_to(ShapeView result) {
  Shape shape;
  Shape strides;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    const int64_t repeats = shape_[axis] == 0 ? 0 : result[axis] / shape_[axis];
    shape.insert(shape.end(), {repeats, shape_[axis]});
    strides.insert(strides.end(), {0, layout_.strides[axis]});
  }
  shape_ = std::move(shape);
  layout_.strides = std::move(strides);
  return *this;
}

std::vector<int64_t> StridedView::offsets() const {
  std::vector<int64_t> offsets(element_count(shape_));
  Shape index(shape_.size());
  for (int64_t& offset : offsets) {
    offset = std::inner_product(index.begin(), index.end(), layout_.strides.begin(), layout_.offset);
    next_index(index, shape_);
  }
  return offsets;
}

void StridedView::read(const Tensor& viewed, Tensor& to) const { copy(viewed, StridedView(shape_), to); }

void StridedView::write(const Tensor& from, Tensor& viewed) const {
  StridedView(shape_).copy(from, *this, viewed);
}

void StridedView::copy(const Tensor& viewed, const StridedView& target, Tensor& to) const {
  copy_strided(shape_, viewed, layout_, to, target.layout_);
}

}  // namespace sardonyx
