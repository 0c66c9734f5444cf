// Moving elements without looking at them. These serve every type, strings included, and are compiled once
// for each element width.
#pragma once

#include <span>

#include "core/shape.h"
#include "sardonyx/value.h"

namespace sardonyx {

/// All of them, between tensors of one type and size.
void copy_elements(const Tensor& from, Tensor& to);
void copy_elements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count);

/// An array inside a tensor: the element at `index` is `offset + dot(index, strides)` elements into it.
/// A stride of 0 repeats an element and a negative one walks backwards.
struct Strided {
  int64_t offset = 0;
  Shape strides;
};

/// Copies an array of the given shape, on all threads. Transpose, Slice, Concat and Expand are each one call.
void copy_strided(ShapeView shape, const Tensor& from, const Strided& source, Tensor& to,
                  const Strided& target);

/// Sets every element of `to` to the first element of `value`.
void fill_elements(const Tensor& value, Tensor& to);

/// The tensor itself if it keeps its memory alive, else a copy that does.
Tensor owned(const Tensor& tensor);
Value owned(const Value& value);

}  // namespace sardonyx
