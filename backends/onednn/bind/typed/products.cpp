// Products in float64, as converted scikit-learn models have them, and of integers.
#include "backends/onednn/bind/typed/claimers.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/kernels/tasks.h"
#include "backends/onednn/kernels/typed/pairwise.h"
#include "backends/onednn/planning/product.h"
#include "core/indexing/broadcast.h"
#include "ops/math/matmul.h"

namespace sardonyx::onednn {
namespace {

using simd::Float64Gemm;

void pack(const double* matrix, bool is_transposed, const Panels& panels, double* to) {
  if (is_transposed)
    return pack_elements<Float64Gemm>(
        panels, to, [&](int64_t row, int64_t column) { return matrix[column * panels.k + row]; });
  zero_padding(panels, to);
  parallel_for(panels.count(), grain_for(panels.k * panels.width), [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      for (int64_t row = 0; row < panels.k; ++row)
        std::copy_n(matrix + row * panels.n + panel * panels.width, panels.columns_of(panel),
                    to + panels.offset_of(panel, row));
    }
  });
}

/// Gemm's `alpha * product + beta * c`, on a block of the product.
void scale_and_add(const ops::Gemm& op, const Shape& c_strides, const KernelCall& call, const Block& block) {
  const simd::Rows<double> result{output_as<double>(call), call.output(0).shape().back()};
  for (int64_t row = block.row; row < block.row + block.rows; ++row) {
    const std::span sums(result.row(row) + block.column, block.columns);
    for (double& sum : sums) sum *= op.alpha;
    if (c_strides.empty()) continue;
    const double* c = input_as<double>(call, 2) + row * c_strides[0] + block.column * c_strides[1];
    for (int64_t i = 0; i < block.columns; ++i) sums[i] += op.beta * c[i * c_strides[1]];
  }
}

bool try_doubles(Planner& planner, const Node& node) {
  const ops::Gemm* gemm_op = node.is("Gemm") ? &node.op->as<ops::Gemm>() : nullptr;
  if (gemm_op != nullptr && (gemm_op->transpose_a || planner.shape(node.inputs[0]).size() != 2)) return false;
  const bool is_transposed = gemm_op != nullptr && gemm_op->transpose_b;
  Shape right = planner.shape(node.inputs[1]);
  if (is_transposed) std::swap(right[0], right[1]);
  const MatMulShape shape = classify_matmul(planner.shape(node.inputs[0]), right);
  if (shape.depth > GemmSizes::kWholeK) return false;
  const Panels panels(shape.depth, shape.columns);
  const int64_t count = element_count(shape.batch);
  const int workers = count >= worker_count() ? worker_count() : 1;
  Claim claim = claim_as_it_is(node, simd::kernel_name("double_product"));
  const double* weights = nullptr;
  if (count == 1 && planner.graph().is_weight(node.inputs[1])) {
    const auto pack_weights = [&](const Tensor& stored, double* to) {
      pack(stored.data<double>().data(), is_transposed, panels, to);
    };
    weights = planner.weights().packed<double>(
        planner.graph()[node.inputs[1]].constant,
        is_transposed ? "transposed panels of float64" : "panels of float64", panels.size(), pack_weights);
    claim.inputs[1] = {kAbsent};
  } else {
    claim.scratch_bytes = workers * panels.size() * sizeof(double);
  }
  const bool adds = node.input(2) != kAbsent && gemm_op->beta != 0;
  claim.run = [=, matrices = MatrixPicker(shape),
               c_strides = adds ? broadcast_strides(planner.shape(node.input(2)), shape.result)
                                : Shape()](const KernelCall& call) {
    run_tasks(workers, count, [&](int worker, int64_t index) {
      const double* b = weights;
      if (b == nullptr) {
        double* packed = reinterpret_cast<double*>(call.scratch()) + worker * panels.size();
        pack(input_as<double>(call, 1) + matrices.right(index) * shape.depth * shape.columns, is_transposed,
             panels, packed);
        b = packed;
      }
      const double* a = input_as<double>(call, 0) + matrices.left(index) * shape.rows * shape.depth;
      Gemm<Float64Gemm> product{{a, shape.depth}, shape.rows, b, panels};
      product.store_in({output_as<double>(call) + index * shape.rows * shape.columns, shape.columns});
      gemm(product, [&](const Block& block) {
        if (gemm_op != nullptr) scale_and_add(*gemm_op, c_strides, call, block);
      });
    });
  };
  planner.add(std::move(claim));
  return true;
}

template <class T>
bool claim_integers(Planner& planner, const Node& node) {
  const MatMulShape shape = classify_matmul(planner.shape(node.inputs[0]), planner.shape(node.inputs[1]));
  Claim claim = claim_as_it_is(node, simd::kernel_name("integer_product"));
  claim.run = [=, matrices = MatrixPicker(shape)](const KernelCall& call) {
    constexpr int64_t kRowsAtOnce = 32;
    const int64_t m = shape.rows, k = shape.depth, n = shape.columns, bands = ceil_div(m, kRowsAtOnce);
    parallel_for(element_count(shape.batch) * bands, grain_for(k * n), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        check_cancelled();
        const int64_t index = task / bands, row = task % bands * kRowsAtOnce;
        simd::sum_products(simd::Pairs<T>{input_as<T>(call, 0) + (matrices.left(index) * m + row) * k,
                                          input_as<T>(call, 1) + matrices.right(index) * k * n,
                                          output_as<T>(call) + (index * m + row) * n,
                                          std::min(kRowsAtOnce, m - row), k, n});
      }
    });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace

bool try_typed_product(Planner& planner, const Node& node) {
  if ((!node.is("MatMul") && !node.is("Gemm")) || !is_worth_binding(planner, node.inputs[1]) ||
      !planner.has_usable_size(node.outputs[0]))
    return false;
  switch (planner.graph()[node.outputs[0]].type.element) {
    case ElementType::Float64: return try_doubles(planner, node);
    case ElementType::Int32: return node.is("MatMul") && claim_integers<std::int32_t>(planner, node);
    case ElementType::Int64: return node.is("MatMul") && claim_integers<int64_t>(planner, node);
    default: return false;
  }
}

}  // namespace sardonyx::onednn
