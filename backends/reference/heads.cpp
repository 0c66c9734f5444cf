#include "backends/reference/heads.h"

#include <algorithm>

#include "core/convert.h"

namespace sardonyx::reference {
namespace {

/// Where the row that starts at `offset` in `heads.values` starts in a tensor of the given rank.
int64_t tensor_offset(const Heads& heads, int64_t offset, int rank) {
  if (rank == 4) return offset;
  const int64_t row = offset / heads.size, position = row % heads.length, matrix = row / heads.length;
  return ((matrix / heads.heads * heads.length + position) * heads.heads + matrix % heads.heads) * heads.size;
}

}  // namespace

Heads::Heads(int64_t batch, int64_t heads, int64_t length, int64_t size)
    : batch(batch),
      heads(heads),
      length(length),
      size(size),
      values(element_count(Shape{batch, heads, length, size})) {}

Heads Heads::read(const Tensor& tensor, std::optional<int64_t> heads) {
  const Shape& shape = tensor.shape();
  Heads result = tensor.rank() == 4 ? Heads(shape[0], shape[1], shape[2], shape[3])
                                    : Heads(shape[0], *heads, shape[1], shape[2] / *heads);
  for (int64_t offset = 0; offset < tensor.size(); offset += result.size) {
    widen<double>(tensor, tensor_offset(result, offset, tensor.rank()),
                  std::span(result.values).subspan(offset, result.size));
  }
  return result;
}

Heads Heads::read_after(const Tensor* past, const Tensor& tensor, std::optional<int64_t> heads) {
  Heads recent = read(tensor, heads);
  if (past == nullptr) return recent;
  Heads all(recent.batch, recent.heads, past->shape()[2] + recent.length, recent.size);
  const int64_t earlier = past->shape()[2] * all.size;
  for (int64_t index = 0; index < all.batch * all.heads && !all.values.empty(); ++index) {
    widen<double>(*past, index * earlier, all.matrix(index).first(earlier));
    std::ranges::copy(recent.matrix(index), all.matrix(index).begin() + earlier);
  }
  return all;
}

void Heads::write(Tensor& tensor) const {
  for (int64_t offset = 0; offset < tensor.size(); offset += size) {
    narrow<double>(std::span(values).subspan(offset, size), tensor,
                   tensor_offset(*this, offset, tensor.rank()));
  }
}

}  // namespace sardonyx::reference
