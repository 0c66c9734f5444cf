// Images stay channels last between this backend's kernels: [N, C, H, W] is stored as [N, H, W, C].
#pragma once

#include <vector>

#include "backends/backend.h"

namespace sardonyx::onednn {

inline constexpr auto kNhwc = static_cast<Layout>(1);

/// The axes from the slowest in memory to the fastest.
std::vector<int> memory_order(int rank, Layout layout);
/// The sizes in that order.
Shape stored_shape(ShapeView shape, Layout layout);
/// For each axis of `shape`, in its own order.
Shape stored_strides(ShapeView shape, Layout layout);

/// Row-major whenever that is the same order, as with one channel or one pixel. It saves a conversion.
Layout simplest_layout(ShapeView shape, Layout layout);

/// Calls `body` with a value of the type that moves such elements: uint8 for those of one byte, and float for
/// those of four.
template <class Body>
void with_element_of(const Tensor& tensor, const Body& body) {
  element_size(tensor.type()) == 1 ? body(std::uint8_t{}) : body(float{});
}

/// A tensor from one layout to the other.
Claim convert_layout(const Shape& shape, Layout from);

/// Swaps the axes of each of `count` matrices, on all threads.
template <class Element>
void transpose_matrices(const Element* from, Element* to, int64_t count, int64_t rows, int64_t columns);

}  // namespace sardonyx::onednn
