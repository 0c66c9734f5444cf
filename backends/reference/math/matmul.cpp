#include "ops/math/matmul.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "backends/reference/math/matrix_product.h"
#include "backends/reference/quantization/quantized_product.h"
#include "backends/reference/repeated.h"
#include "core/error.h"
#include "core/indexing/matmul_shape.h"

namespace sardonyx::reference {
namespace {

using ops::Side;

/// Receives elements of a result, and the offset of the first.
template <class T>
using Store = FunctionRef<void(int64_t, std::span<T>)>;

/// Which of an operand's matrices serves the product numbered `index` in `batch`.
int64_t matrix_for(int64_t index, ShapeView batch, ShapeView operand_batch) {
  int64_t matrix = 0, stride = 1;
  for (int64_t axis = std::ssize(batch) - 1; axis >= 0; index /= batch[axis--]) {
    if (operand_batch[axis] != 1) matrix += index % batch[axis] * stride;
    stride *= operand_batch[axis];
  }
  return matrix;
}

template <class T>
void multiply_tensors(const Tensor& a, const Tensor& b, const RunContext& context, Store<T> store) {
  const MatMulShape shape = classify_matmul(a.shape(), b.shape());
  const auto reader = [&](const Tensor& operand, const Shape& batch, int64_t rows, int64_t columns) {
    return [&, rows, columns](MatrixPosition at, std::span<T> to) {
      at.matrix = matrix_for(at.matrix, shape.batch, batch);
      widen(operand, at.offset(rows, columns), to);
    };
  };
  multiply<T>({element_count(shape.batch), shape.rows, shape.depth, shape.columns},
              {reader(a, shape.left_batch, shape.rows, shape.depth)},
              {reader(b, shape.right_batch, shape.depth, shape.columns)},
              [&](const MatrixPosition& at, std::span<T> sums) {
                context.check_cancelled();
                store(at.offset(shape.rows, shape.columns), sums);
              });
}

void multiply_into_output(const Tensor& a, const Tensor& b, const KernelCall& call) {
  Tensor& y = call.output(0);
  with_compute_type(y.type(), [&]<class T>() {
    multiply_tensors<T>(a, b, call.context(),
                        [&](int64_t offset, std::span<T> sums) { narrow<T>(sums, y, offset); });
  });
}

void matmul(const KernelCall& call) { multiply_into_output(call.input(0), call.input(1), call); }

/// The shape in which a scale or zero point broadcasts: a vector runs along the left operand's rows.
Shape parameter_shape(const Tensor* parameter, Side side) {
  if (parameter == nullptr || parameter->size() == 1) return {};
  return side == Side::Left && parameter->rank() == 1 ? Shape{parameter->size(), 1} : parameter->shape();
}

Tensor centred(const Tensor& operand, const Tensor* zero_point, Side side, const KernelCall& call) {
  return without_zero_point(operand, zero_point, parameter_shape(zero_point, side), call.context());
}

void matmul_integer(const KernelCall& call) {
  multiply_into_output(centred(call.input(0), call.optional_input(2), Side::Left, call),
                       centred(call.input(1), call.optional_input(3), Side::Right, call), call);
}

void qlinear_matmul(const KernelCall& call) {
  const Tensor a = centred(call.input(0), &call.input(2), Side::Left, call);
  const Tensor b = centred(call.input(3), &call.input(5), Side::Right, call);
  Tensor& y = call.output(0);
  // The result with the axes that vector operands leave out.
  Shape shape = y.shape();
  if (b.rank() == 1) shape.push_back(1);
  if (a.rank() == 1) shape.insert(shape.end() - 1, 1);
  const Repeated<double> a_scale(call.input(1), parameter_shape(&call.input(1), Side::Left), shape);
  const Repeated<double> b_scale(call.input(4), parameter_shape(&call.input(4), Side::Right), shape);
  const auto store = [&](int64_t offset, auto sums) {
    std::vector<double> values(sums.begin(), sums.end());
    a_scale.apply(offset, std::span(values), std::multiplies());
    b_scale.apply(offset, std::span(values), std::multiplies());
    store_quantized(values, call.input(6), call.input(7), y, offset);
  };
  if (a.type() == ElementType::Float64 || b.type() == ElementType::Float64) {
    multiply_tensors<double>(a, b, call.context(), store);
  } else {
    multiply_tensors<int64_t>(a, b, call.context(), store);
  }
}

bool is_whole(float value) { return std::trunc(value) == value && std::abs(value) < 0x1p63F; }

/// `alpha * product + beta * c` in the compute type `T`, from products summed in the type `Sum`.
template <class Sum, class T>
void gemm_as(const ops::Gemm& op, const KernelCall& call) {
  const Tensor &a = call.input(0), &b = call.input(1);
  Tensor& y = call.output(0);
  const auto factor = [](float value) -> T {
    if constexpr (std::integral<T>) return static_cast<int64_t>(value);
    return value;
  };
  const T alpha = factor(op.alpha), beta = factor(op.beta);
  std::optional<Repeated<T>> c;
  if (call.has_input(2) && op.beta != 0) c.emplace(call.input(2), y.shape());
  const bool transposes_a = op.transpose_a && a.rank() > 1;
  const int64_t a_rows = a.rank() > 1 ? a.shape().end()[-2] : 1, a_columns = a.shape().back();
  ProductSizes sizes{.rows = y.size() / y.shape().back(), .depth = a_columns, .columns = y.shape().back()};
  if (transposes_a) sizes = {sizes.rows / a_columns, a_columns, a_rows, sizes.columns};
  const auto read_b = [&](const MatrixPosition& at, std::span<Sum> to) {
    widen(b, at.row * b.shape()[1] + at.column, to);
  };
  multiply<Sum>(sizes, {row_reader<Sum>(a, a_rows, a_columns), transposes_a}, {read_b, op.transpose_b},
                [&](const MatrixPosition& at, std::span<Sum> sums) {
                  call.context().check_cancelled();
                  const int64_t offset = at.offset(sizes.rows, sizes.columns);
                  std::vector<T> values(sums.begin(), sums.end());
                  for (T& value : values) value = add_product<T>(0, alpha, value);
                  if (c)
                    c->apply(offset, std::span(values),
                             [&](T sum, T term) { return add_product(sum, beta, term); });
                  narrow<T>(values, y, offset);
                });
}

// Integers stay exact, unless a factor is a fraction. Then the result is truncated.
void gemm(const ops::Gemm& op, const KernelCall& call) {
  with_compute_type(call.output(0).type(), [&]<class T>() {
    if (is_whole(op.alpha) && is_whole(op.beta)) return gemm_as<T, T>(op, call);
    gemm_as<T, double>(op, call);
  });
}

void grouped_matmul(const ops::GroupedMatMul& op, const KernelCall& call) {
  const Tensor &x = call.input(0), &weights = call.input(1);
  Tensor& y = call.output(0);
  const Ints groups = widen<int64_t>(call.input(2));
  const int64_t selections = y.shape()[1], depth = x.shape()[1], columns = y.shape()[2];
  for (const int64_t group : groups) {
    if (group < 0 || group >= weights.shape()[0])
      invalid_input("group_indices has {}, but there are {} groups", group, weights.shape()[0]);
  }
  std::optional<Repeated<double>> bias;
  if (call.has_input(3)) bias.emplace(call.input(3), call.input(3).shape());
  // Each selection is a product of one row.
  const auto read_row = [&](const MatrixPosition& at, std::span<double> to) {
    widen(x, at.matrix / selections * depth + at.column, to);
  };
  const auto read_weights = [&](MatrixPosition at, std::span<double> to) {
    at.matrix = groups[at.matrix];
    widen(weights, at.offset(weights.shape()[1], weights.shape()[2]), to);
  };
  multiply<double>({std::ssize(groups), 1, depth, columns}, {read_row}, {read_weights, op.transpose_b},
                   [&](const MatrixPosition& at, std::span<double> sums) {
                     call.context().check_cancelled();
                     if (bias) bias->apply(groups[at.matrix] * columns + at.column, sums, std::plus());
                     narrow<double>(sums, y, at.offset(1, columns));
                   });
}

/// By Gaussian elimination with partial pivoting, which overwrites the matrix.
double determinant(std::span<double> matrix, int64_t size, const RunContext& context) {
  const auto row = [&](int64_t index) { return matrix.subspan(index * size, size); };
  double result = 1;
  for (int64_t k = 0; k < size; ++k) {
    context.check_cancelled();
    int64_t pivot = k;
    for (int64_t i = k + 1; i < size; ++i) {
      if (std::abs(row(i)[k]) > std::abs(row(pivot)[k]) || std::isnan(row(i)[k])) pivot = i;
    }
    if (row(pivot)[k] == 0) return 0;
    if (pivot != k) {
      std::ranges::swap_ranges(row(pivot), row(k));
      result = -result;
    }
    result *= row(k)[k];
    for (int64_t i = k + 1; i < size; ++i) {
      const double ratio = row(i)[k] / row(k)[k];
      for (int64_t j = k + 1; j < size; ++j) row(i)[j] -= ratio * row(k)[j];
    }
  }
  return result;
}

void det(const KernelCall& call) {
  const Tensor& x = call.input(0);
  transform_lanes(x, split_at_axes(x.shape(), x.rank() - 2, x.rank()), nullptr,
                  [&](int64_t index, std::span<double> matrix) {
                    const double result = determinant(matrix, x.shape().back(), call.context());
                    narrow<double>({&result, 1}, call.output(0), index);
                  });
}

}  // namespace

Family matmul_kernels() {
  return {
      {"MatMul", kernel<matmul>},
      {"Gemm", kernel<gemm>},
      {"GroupedMatMul", kernel<grouped_matmul>},
      {"MatMulInteger", kernel<matmul_integer>},
      {"QLinearMatMul", kernel<qlinear_matmul>},
      {"Det", kernel<det>},
  };
}

}  // namespace sardonyx::reference
