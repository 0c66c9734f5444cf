// Moving runs of elements to and from listed places, for tensors of every type.
#pragma once

#include <span>

#include "core/shape.h"

namespace sardonyx::reference {

/// Sees `from` as [outer, length, inner], and fills `to` as [outer, indices.size(), inner] with the slices at
/// `indices`, each of which must be in [0, length).
void gather_blocks(const Tensor& from, AxisSplit split, std::span<const int64_t> indices, Tensor& to);

/// The same for single elements, wherever they are.
inline void gather_offsets(const Tensor& from, std::span<const int64_t> offsets, Tensor& to) {
  gather_blocks(from, {.outer = 1, .length = from.size(), .inner = 1}, offsets, to);
}

/// Sees both tensors as rows of `block` elements, and writes row `i` of `from` to row `indices[i]` of `to`.
/// Of several writes to one row, the last wins.
void scatter_blocks(const Tensor& from, int64_t block, std::span<const int64_t> indices, Tensor& to);

}  // namespace sardonyx::reference
