#include "backends/reference/attention/head_rows.h"

#include <algorithm>
#include <array>

#include "core/convert.h"

namespace sardonyx::reference {

template <class T>
void read_elements(const Tensor& from, int64_t offset, std::span<T> to) {
  if (from.type() == element_type_of<T>) {
    std::copy_n(from.data<T>().begin() + offset, to.size(), to.begin());
    return;
  }
  std::array<double, 128> buffer;
  for (std::size_t done = 0; done < to.size(); done += buffer.size()) {
    const std::span<double> part = std::span(buffer).first(std::min(buffer.size(), to.size() - done));
    widen(from, offset + done, part);
    std::ranges::copy(part, to.begin() + done);
  }
}

template <class T>
void write_elements(std::span<const T> from, Tensor& to, int64_t offset) {
  if constexpr (std::same_as<T, float>) {
    std::ranges::copy(from, to.mutable_data<float>().begin() + offset);
  } else {
    narrow(from, to, offset);
  }
}

HeadRows HeadRows::of(const Tensor& tensor, int64_t heads) {
  const Shape& shape = tensor.shape();
  const Shape strides = strides_of(shape);
  if (tensor.rank() == 4) return {&tensor, shape[1], shape[2], shape[3], strides[0], strides[1], strides[2]};
  return {&tensor, heads, shape[1], shape[2] / heads, strides[0], shape[2] / heads, strides[1]};
}

template void read_elements(const Tensor&, int64_t, std::span<float>);
template void read_elements(const Tensor&, int64_t, std::span<double>);
template void write_elements(std::span<const float>, Tensor&, int64_t);
template void write_elements(std::span<const double>, Tensor&, int64_t);

}  // namespace sardonyx::reference
