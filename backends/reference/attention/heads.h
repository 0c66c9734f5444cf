#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/shape.h"
#include "sardonyx/tensor.h"

namespace sardonyx::reference {

/// An operand of attention as [batch, heads, length, size], whichever layout its tensor has.
struct Heads {
  /// Zeros.
  Heads(int64_t batch, int64_t heads, int64_t length, int64_t size);
  /// `heads` is for a tensor of [batch, length, heads * size].
  static Heads read(const Tensor& tensor, std::optional<int64_t> heads = std::nullopt);
  /// The same, with the rows of each head after those that `past` has, unless that is null.
  static Heads read_after(const Tensor* past, const Tensor& tensor, std::optional<int64_t> heads);
  void write(Tensor& tensor) const;

  /// `index` runs through the batch and the heads together.
  std::span<double> matrix(int64_t index) {
    return std::span(values).subspan(index * length * size, length * size);
  }
  std::span<double> row(int64_t index, int64_t position) {
    return matrix(index).subspan(position * size, size);
  }

  int64_t batch, heads, length, size;
  std::vector<double> values;
};

}  // namespace sardonyx::reference
