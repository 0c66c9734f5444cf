#include "ops/tensor/generator.h"

#include <algorithm>
#include <utility>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/scalar_arithmetic.h"
#include "backends/reference/memory_budget.h"
#include "core/convert.h"
#include "core/elements.h"
#include "core/type_set.h"

namespace sardonyx::reference {
namespace {

void constant(const ops::Literal& op, const KernelCall& call) { call.set_output(0, op.value->tensor()); }

void constant_of_shape(const ops::ConstantOfShape& op, const KernelCall& call) {
  call.context().require_memory(checked_multiply(character_count(op.value->tensor()), call.output(0).size()));
  fill_elements(op.value->tensor(), call.output(0));
}

template <ComputeType T>
void fill_range(T start, T delta, Tensor& y) {
  compute_blocks<T>(y, [=](int64_t first, std::span<T> block) {
    // Floats would drift if they were added up.
    for (T next = start + static_cast<T>(first) * delta; T& value : block)
      value = std::exchange(
          next, std::integral<T> ? scalar::add(next, delta) : start + static_cast<T>(++first) * delta);
  });
}

void range(const KernelCall& call) {
  Tensor& y = call.output(0);
  with_compute_type(
      y.type(), [&]<class T>() { fill_range(scalar_of<T>(call.input(0)), scalar_of<T>(call.input(2)), y); });
}

void eye_like(const ops::EyeLike& op, const KernelCall& call) {
  Tensor& y = call.output(0);
  const int64_t rows = y.shape()[0], columns = y.shape()[1];
  const Tensor zero_and_one = make_tensor<int64_t>(y.type(), {2}, Ints{0, 1});
  fill_elements(zero_and_one, y);
  const int64_t diagonal = std::clamp(op.diagonal, -rows, columns);
  for (int64_t row = std::max<int64_t>(0, -diagonal); row < std::min(rows, columns - diagonal); ++row) {
    copy_elements(zero_and_one, 1, y, row * columns + row + diagonal, 1);
  }
}

void one_hot(const ops::OneHot& op, const KernelCall& call) {
  const Tensor& off_and_on = call.input(2);
  Tensor& y = call.output(0);
  const auto [outer, depth, inner] = split_at_axis(y.shape(), normalize_axis(op.axis, y.rank()));
  // The largest unsigned indices look negative once widened.
  const bool wraps = op.negative_counts_from_end && !kUnsignedIntegers.contains(call.input(0).type());
  const Ints indices = widen<int64_t>(call.input(0));
  fill_elements(off_and_on, y);
  for (int64_t i = 0; i < outer * inner; ++i) {
    const int64_t index = wraps && indices[i] < 0 ? indices[i] + depth : indices[i];
    if (index < 0 || index >= depth) continue;
    copy_elements(off_and_on, 1, y, (i / inner * depth + index) * inner + i % inner, 1);
  }
}

}  // namespace

Family generator_kernels() {
  return {
      {"Constant", kernel<constant>}, {"ConstantOfShape", kernel<constant_of_shape>},
      {"EyeLike", kernel<eye_like>},  {"OneHot", repeating_kernel<one_hot>},
      {"Range", kernel<range>},
  };
}

}  // namespace sardonyx::reference
