// The patch matrix of an image has a row for each channel and tap of a window, and a column for each position
// of the window. It holds the cell that the tap covers there, or 0 in the padding. A convolution is its
// weights times that matrix. For the image [a, b, c], a kernel of 2 and a pad at the beginning:
//
//   tap 0:  0 a b
//   tap 1:  a b c
#pragma once

#include <span>

#include "core/convert.h"
#include "ops/nn/window.h"

namespace sardonyx::reference {

/// Reads the row for `tap` from column `first` on, for the channel that begins `offset` elements into
/// `image`.
template <ComputeType T>
void read_patches(const ops::Window& window, const Tensor& image, int64_t offset, int64_t tap, int64_t first,
                  std::span<T> to);

/// The other way: adds each element of one channel's `patches` to the cell of `plane` that it stands for.
template <ComputeType T>
void fold_patches(const ops::Window& window, std::span<const T> patches, std::span<T> plane);

}  // namespace sardonyx::reference
