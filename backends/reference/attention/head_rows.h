#pragma once

#include "core/shape.h"
#include "sardonyx/tensor.h"

namespace sardonyx::reference {

/// Where [batch, heads, length, size] lies in a tensor.
struct HeadRows {
  /// From [batch, heads, length, size], or else from [batch, length, `heads` * size].
  static HeadRows of(const Tensor& tensor, int64_t heads = 0);

  int64_t offset_of(int64_t sequence, int64_t head, int64_t row) const {
    return offset + sequence * batch_stride + head * head_stride + row * row_stride;
  }

  const Tensor* tensor = nullptr;
  int64_t heads = 0, length = 0, size = 0;
  int64_t batch_stride = 0, head_stride = 0, row_stride = 0, offset = 0;
};

}  // namespace sardonyx::reference
