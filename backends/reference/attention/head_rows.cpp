#include "backends/reference/attention/head_rows.h"

namespace sardonyx::reference {

HeadRows HeadRows::of(const Tensor& tensor, int64_t heads) {
  const Shape& shape = tensor.shape();
  const Shape strides = strides_of(shape);
  if (tensor.rank() == 4) return {&tensor, shape[1], shape[2], shape[3], strides[0], strides[1], strides[2]};
  return {&tensor, heads, shape[1], shape[2] / heads, strides[0], shape[2] / heads, strides[1]};
}

}  // namespace sardonyx::reference
