// 8-bit products of two activations, as in attention.
#include "backends/onednn/bind/quantized/int8_routes.h"
#include "backends/onednn/kernels/quantized/int8_matrix.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "backends/onednn/planning/product.h"
#include "core/convert.h"
#include "core/threads/workers.h"
#include "ops/math/quantized_product.h"

namespace sardonyx::onednn {
namespace {

using Op = ops::QuantizedProduct;
using std::uint8_t;

}  // namespace

void claim_int8_batches(Planner& planner, const Node& node) {
  const MatMulShape shape =
      classify_matmul(planner.shape(node.input(Op::kInput)), planner.shape(node.input(Op::kWeights)));
  const int64_t count = element_count(shape.batch), m = shape.rows, k = shape.depth, n = shape.columns;
  const int64_t size = round_up(panels_for<simd::Int8Gemm>(k, n).size(), 64);
  // With fewer products than threads, they share each.
  const int workers = count >= worker_count() ? worker_count() : 1;
  Claim claim = claim_as_it_is(node, int8_gemm_name());
  claim.scratch_bytes = checked_multiply(workers, size);
  claim.run = [=, matrices = MatrixPicker(shape),
               output = Int8Output(claim, planner, node, Layout::RowMajor, n)](const KernelCall& call) {
    const Int8Output::Store store = output.begin(call);
    const simd::Quantization input = input_quantization(call);
    const ElementType type = call.input(Op::kWeights).type();
    Ints given =
        call.has_input(Op::kWeightZeroPoints) ? widen<int64_t>(call.input(Op::kWeightZeroPoints)) : Ints{0};
    given.resize(n, given.front());
    const std::vector zero_points = signed_zero_points(given, type);
    const auto multiply = [&](int worker, int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        const uint8_t* a = input_as<uint8_t>(call, Op::kInput) + matrices.left(index) * m * k;
        const uint8_t* b = input_as<uint8_t>(call, Op::kWeights) + matrices.right(index) * k * n;
        const auto pack_a = [&](int64_t first, int64_t rows, simd::Rows<uint8_t> to) {
          simd::copy_rows({a + first * k, k}, to, rows, k, input.flip);
        };
        const auto store_in_place = [&](simd::IntegerSums sums) {
          sums.block.row += index * m;
          store(sums);
        };
        Int8Matrix({{b, n}}, type == ElementType::Int8, k, n,
                   reinterpret_cast<std::int8_t*>(call.scratch()) + worker * size)
            .multiply({m, pack_a, input.zero_point, zero_points.empty() ? nullptr : zero_points.data(),
                       store_in_place});
      }
    };
    workers == 1 ? multiply(0, 0, count) : parallel_for_workers(workers, count, multiply);
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
