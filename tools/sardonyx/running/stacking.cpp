#include "tools/sardonyx/running/stacking.h"

#include "core/elements.h"
#include "core/memory.h"

namespace sardonyx::tools {
namespace {

Value slice_rows(const Value& value, int64_t first, int64_t count) {
  if (value.is_sequence()) {
    const auto start = value.sequence().items.begin() + first;
    return Sequence{value.sequence().element, {start, start + count}};
  }
  Shape shape = value.shape();
  shape.front() = count;
  Tensor rows = uninitialized_tensor(value.tensor().type(), shape);
  copy_elements(value.tensor(), first * element_count(std::span(shape).subspan(1)), rows, 0, rows.size());
  return rows;
}

}  // namespace

Tensor stack(std::span<const Tensor> tensors) {
  Shape shape = tensors.front().shape();
  for (const Tensor& tensor : tensors.subspan(1)) shape.front() += tensor.shape().front();
  Tensor all = uninitialized_tensor(tensors.front().type(), shape);
  int64_t offset = 0;
  for (const Tensor& tensor : tensors) {
    copy_elements(tensor, 0, all, offset, tensor.size());
    offset += tensor.size();
  }
  return all;
}

Outputs slice_rows(const Outputs& outputs, int64_t first, int64_t count) {
  std::vector<NamedValue> rows;
  for (const auto& [name, value] : outputs) rows.push_back({name, slice_rows(value, first, count)});
  return Outputs(std::move(rows));
}

}  // namespace sardonyx::tools
