#include "backends/onednn/kernels/gemm/sparse_gemm.h"

#include "backends/onednn/kernels/gemm/sparse_microkernel.h"
#include "backends/onednn/kernels/thread_local.h"

namespace sardonyx::onednn {
namespace {

simd::NonZeros& non_zeros() { return for_this_thread<simd::NonZeros>(); }

// Judged by a few rows. An element that is not 0 takes a load beside those of its weights, and finding it
// costs as much as multiplying it by some vectors.
bool has_enough_zeros(const Gemm<>& product, int64_t columns) {
  constexpr int64_t kSamples = 4;
  const int64_t k = product.panels.k;
  const int64_t spacing = product.m / kSamples;
  const simd::Rows<const float> samples{product.a.row(spacing / 2), spacing * product.a.stride};
  const auto found = static_cast<double>(simd::find_non_zeros(samples, kSamples, k, non_zeros()));
  const auto vectors = [](int64_t floats) { return static_cast<double>(floats) / simd::lanes(); };
  const double loads = 1 + 2 / vectors(product.panels.width * simd::sparse_panels_at_once());
  return found / static_cast<double>(kSamples * k) * loads + 1.5 / vectors(columns) < 0.9;
}

}  // namespace

void gemm_skipping_zeros(const Gemm<>& product, FunctionRef<void(const Block&)> on_block) {
  GemmSizes sizes = product.sizes();
  if (!has_enough_zeros(product, columns_for_each_thread(sizes))) return gemm(product, on_block);
  sizes.sparse_panels = simd::sparse_panels_at_once();
  const auto multiply = [&](const PanelStep& step) {
    const simd::PanelProduct part = product.part(step);
    if (step.has_new_a) simd::find_non_zeros(part.a, part.m, part.k, non_zeros());
    simd::multiply_sparse_panels(non_zeros(), part, product.panels.offset_of(1));
  };
  for_each_panel_step(sizes, multiply, on_block);
}

}  // namespace sardonyx::onednn
