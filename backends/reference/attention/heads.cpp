#include "backends/reference/attention/heads.h"

#include <algorithm>

#include "backends/reference/attention/head_rows.h"
#include "core/convert.h"

namespace sardonyx::reference {
namespace {

/// Calls `visit(offset in heads.values, offset in the tensor)` for each row that has elements.
template <class Visit>
void for_each_row(const Heads& heads, const HeadRows& rows, Visit visit) {
  for (int64_t offset = 0; offset < std::ssize(heads.values); offset += heads.size) {
    const int64_t row = offset / heads.size, matrix = row / heads.length;
    visit(offset, rows.offset_of(matrix / heads.heads, matrix % heads.heads, row % heads.length));
  }
}

}  // namespace

Heads::Heads(int64_t batch, int64_t heads, int64_t length, int64_t size)
    : batch(batch),
      heads(heads),
      length(length),
      size(size),
      values(element_count(Shape{batch, heads, length, size})) {}

Heads Heads::read(const Tensor& tensor, std::optional<int64_t> heads) {
  const HeadRows rows = HeadRows::of(tensor, heads.value_or(0));
  Heads result(tensor.shape()[0], rows.heads, rows.length, rows.size);
  for_each_row(result, rows, [&](int64_t own, int64_t stored) {
    widen<double>(tensor, stored, std::span(result.values).subspan(own, result.size));
  });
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
  if (values.empty()) return;
  for_each_row(*this, HeadRows::of(tensor, heads), [&](int64_t own, int64_t stored) {
    narrow<double>(std::span(values).subspan(own, size), tensor, stored);
  });
}

}  // namespace sardonyx::reference
