#include "backends/onednn/planning/layout.h"

#include <algorithm>
#include <numeric>

#include "backends/onednn/kernels/tensor/movement.h"
#include "backends/onednn/planning/planner.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {

std::vector<int> memory_order(int rank, Layout layout) {
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (layout == kNhwc && rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Shape stored_shape(ShapeView shape, Layout layout) {
  Shape stored(shape.begin(), shape.end());
  if (layout == kNhwc && shape.size() > 2) std::rotate(stored.begin() + 1, stored.begin() + 2, stored.end());
  return stored;
}

Shape stored_strides(ShapeView shape, Layout layout) {
  Shape strides = strides_of(stored_shape(shape, layout));
  if (layout == kNhwc && shape.size() > 2) std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

Layout simplest_layout(ShapeView shape, Layout layout) {
  return shape.size() < 3 || shape[1] == 1 || element_count(shape.subspan(2)) == 1 ? Layout::RowMajor
                                                                                   : layout;
}

Claim convert_layout(const Shape& shape, Layout from) {
  auto [images, rows, columns] = split_at_axis(shape, 1);
  if (from == kNhwc) std::swap(rows, columns);
  return {.run =
              [images, rows, columns](const KernelCall& call) {
                with_element_of(call.input(0), [&]<class T>(T /*type*/) {
                  transpose_matrices(input_as<T>(call, 0), output_as<T>(call), images, rows, columns);
                });
              },
          .kernel = simd::kernel_name(from == kNhwc ? "to_row_major" : "to_channels_last")};
}

template <class Element>
void transpose_matrices(const Element* from, Element* to, int64_t count, int64_t rows, int64_t columns) {
  constexpr int64_t kSide = 256;
  const int64_t bands = ceil_div(rows, kSide);
  const int64_t pieces = bands * ceil_div(columns, kSide);
  const int64_t grain = grain_for(std::min(rows, kSide) * std::min(columns, kSide));
  parallel_for(count * pieces, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t matrix = task / pieces * rows * columns;
      const int64_t row = task % pieces % bands * kSide;
      const int64_t column = task % pieces / bands * kSide;
      simd::transpose({from + matrix + row * columns + column, columns},
                      {to + matrix + column * rows + row, rows}, std::min(kSide, rows - row),
                      std::min(kSide, columns - column));
    }
  });
}

template void transpose_matrices(const float*, float*, int64_t, int64_t, int64_t);
template void transpose_matrices(const std::uint16_t*, std::uint16_t*, int64_t, int64_t, int64_t);
template void transpose_matrices(const std::uint8_t*, std::uint8_t*, int64_t, int64_t, int64_t);

}  // namespace sardonyx::onednn
