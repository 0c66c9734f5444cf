// MatMul in float64, as converted scikit-learn models have it.
#include "backends/onednn/bind/typed/claimers.h"
#include "backends/onednn/kernels/gemm/gemm.h"
#include "backends/onednn/kernels/tasks.h"
#include "core/indexing/broadcast.h"
#include "core/indexing/matmul_shape.h"

namespace sardonyx::onednn {
namespace {

using simd::Float64Gemm;

void pack(const double* matrix, const Panels& panels, double* to) {
  zero_padding(panels, to);
  parallel_for(panels.count(), grain_for(panels.k * panels.width), [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      for (int64_t row = 0; row < panels.k; ++row)
        std::copy_n(matrix + row * panels.n + panel * panels.width, panels.columns_of(panel),
                    to + panels.offset_of(panel, row));
    }
  });
}

int64_t matrix_at(int64_t index, const Shape& batch, const Shape& strides) {
  int64_t offset = 0;
  for (auto axis = std::ssize(batch) - 1; axis >= 0; index /= batch[axis--])
    offset += index % batch[axis] * strides[axis];
  return offset;
}

}  // namespace

bool try_double_product(Planner& planner, const Node& node) {
  if (!node.is("MatMul") || planner.graph()[node.outputs[0]].type.element != ElementType::Float64 ||
      !is_worth_binding(planner, node.inputs[1]) || !planner.has_usable_size(node.outputs[0]))
    return false;
  const MatMulShape shape = classify_matmul(planner.shape(node.inputs[0]), planner.shape(node.inputs[1]));
  if (shape.depth > GemmSizes::kWholeK) return false;
  const Panels panels(shape.depth, shape.columns);
  const int64_t count = element_count(shape.batch);
  const int workers = count >= worker_count() ? worker_count() : 1;
  Claim claim = claim_as_it_is(node, simd::kernel_name("double_product"));
  const double* weights = nullptr;
  if (count == 1 && planner.graph().is_weight(node.inputs[1])) {
    const auto pack_weights = [&](const Tensor& stored, double* to) {
      pack(stored.data<double>().data(), panels, to);
    };
    weights = planner.weights().packed<double>(planner.graph()[node.inputs[1]].constant, "panels of float64",
                                               panels.size(), pack_weights);
    claim.inputs.pop_back();
  } else {
    claim.scratch_bytes = workers * panels.size() * sizeof(double);
  }
  claim.run = [=, left = broadcast_strides(shape.left_batch, shape.batch),
               right = broadcast_strides(shape.right_batch, shape.batch)](const KernelCall& call) {
    run_tasks(workers, count, [&](int worker, int64_t index) {
      const double* b = weights;
      if (b == nullptr) {
        double* packed = reinterpret_cast<double*>(call.scratch()) + worker * panels.size();
        pack(input_as<double>(call, 1) + matrix_at(index, shape.batch, right) * shape.depth * shape.columns,
             panels, packed);
        b = packed;
      }
      const double* a =
          input_as<double>(call, 0) + matrix_at(index, shape.batch, left) * shape.rows * shape.depth;
      Gemm<Float64Gemm> product{{a, shape.depth}, shape.rows, b, panels};
      product.store_in({output_as<double>(call) + index * shape.rows * shape.columns, shape.columns});
      gemm(product);
    });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
