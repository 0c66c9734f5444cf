// Euclidean CDist. It subtracts before it squares, since expanding the square would cancel for near
// neighbours.
#include "backends/onednn/bind/typed/claimers.h"
#include "backends/onednn/kernels/typed/pairwise.h"
#include "core/threads/parallel.h"
#include "ops/extensions/pipeline.h"

namespace sardonyx::onednn {
namespace {

template <class T>
void find_distances(bool takes_root, const KernelCall& call) {
  const int64_t m = call.input(0).shape()[0], k = call.input(0).shape()[1], n = call.input(1).shape()[0];
  auto* columns = reinterpret_cast<T*>(call.scratch());
  const T* rows = input_as<T>(call, 1);
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = 0; i < k; ++i) columns[i * n + j] = rows[j * k + i];
  }
  constexpr int64_t kRowsAtOnce = 64;
  parallel_for(m, grain_for(k * n / 8), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += kRowsAtOnce) {
      check_cancelled();
      simd::sum_squared_differences(
          simd::Pairs<T>{input_as<T>(call, 0) + row * k, columns, output_as<T>(call) + row * n,
                         std::min(kRowsAtOnce, end - row), k, n},
          takes_root);
    }
  });
}

}  // namespace

bool try_distances(Planner& planner, const Node& node) {
  if (!node.is("com.microsoft.CDist") || !is_worth_binding(planner, node.inputs[1]) ||
      !planner.has_usable_size(node.outputs[0]))
    return false;
  using enum ops::CDist::Metric;
  const auto metric = node.op->as<ops::CDist>().metric;
  const ElementType type = planner.graph()[node.outputs[0]].type.element;
  if ((metric != Euclidean && metric != SquaredEuclidean) || element_size(type) < sizeof(float)) return false;
  Claim claim = claim_as_it_is(node, simd::kernel_name("distances"));
  claim.scratch_bytes = byte_size(type, planner.shape(node.inputs[1]));
  claim.run = [takes_root = metric == Euclidean,
               kernel = type == ElementType::Float32 ? find_distances<float> : find_distances<double>](
                  const KernelCall& call) { kernel(takes_root, call); };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
