#include "backends/onednn/bind/movement/copies.h"

#include <algorithm>
#include <numeric>

#include "backends/onednn/kernels/tensor/movement.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

// Longer rows are walked element by element instead, which lets threads share one.
constexpr int64_t kLongestRow = 1024;
constexpr int64_t kBand = 128, kShortRow = 16;

StridedWalk walk_in_target_order(const Shape& shape, const Shape& from, const Shape& to) {
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return to[axis]; });
  const auto sorted = [&](const Shape& values) {
    Shape result;
    for (const int axis : order) result.push_back(values[axis]);
    return result;
  };
  return {sorted(shape), {sorted(from), sorted(to)}};
}

template <class T>
void copy_column(simd::Rows<const T> from, simd::Rows<T> to, int64_t rows) {
#pragma GCC unroll 4
  for (int64_t row = 0; row < rows; ++row) *to.row(row) = *from.row(row);
}

Shape without_last(const Shape& values) { return {values.begin(), values.end() - 1}; }

}  // namespace

void Copies::add(const Shape& shape, const Place& from, const Place& to) {
  const StridedWalk walk = walk_in_target_order(shape, from.array.strides, to.array.strides);
  elements_ += walk.size();
  if (walk.shape().back() > kLongestRow) return copies_.push_back({from, to, walk, 1, 1, 1});
  const StridedWalk rows(without_last(walk.shape()),
                         {without_last(walk.strides(0)), without_last(walk.strides(1))});
  copies_.push_back({from, to, rows, walk.shape().back(), walk.step(0), walk.step(1)});
}

void Copies::operator()(const KernelCall& call) const {
  const int64_t shares = std::clamp<int64_t>(elements_ / kElementsPerTask * 8, 1, 1024);
  parallel_for(shares, 8, [&](int64_t begin, int64_t end) {
    with_element_of(call.output(0), [&]<class T>(T /*type*/) {
      for (const Copy& copy : copies_)
        copy.run<T>(call, copy.rows.size() * begin / shares, copy.rows.size() * end / shares);
    });
  });
}

template <class T>
void Copies::Copy::run(const KernelCall& call, int64_t begin, int64_t end) const {
  const T* input = input_as<T>(call, from.tensor) + from.array.offset;
  T* output = output_as<T>(call, to.tensor) + to.array.offset;
  rows.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
    const simd::Rows<const T> source{input + run.offsets[0], rows.step(0)};
    const simd::Rows<T> target{output + run.offsets[1], rows.step(1)};
    if (columns == 1 && source.stride == 1 && target.stride == 1) {
      std::copy_n(source.data, run.length, target.data);
    } else if (columns > 1 && from_step == 1 && to_step == 1) {
      simd::copy_rows(source, target, run.length, columns);
    } else if (columns > kShortRow) {
      for (int64_t row = 0; row < run.length; ++row)
        copy_column<T>({source.row(row), from_step}, {target.row(row), to_step}, columns);
    } else {
      // Rows are often as short as two elements, so the inner loop runs across a band of them.
      for (int64_t band = 0; band < run.length; band += kBand) {
        const int64_t count = std::min(kBand, run.length - band);
        for (int64_t i = 0; i < columns; ++i)
          copy_column(source.from(band, i * from_step), target.from(band, i * to_step), count);
      }
    }
  });
}

}  // namespace sardonyx::onednn
