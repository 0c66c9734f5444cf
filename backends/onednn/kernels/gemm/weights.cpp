#include "backends/onednn/kernels/gemm/weights.h"

#include "backends/onednn/kernels/caches.h"
#include "backends/onednn/kernels/gemm/bfloat16.h"
#include "backends/onednn/kernels/gemm/compressed_panel.h"
#include "backends/onednn/kernels/gemm/nbits_gemm.h"
#include "backends/onednn/kernels/gemm/sparse_gemm.h"
#include "backends/onednn/kernels/thread_local.h"

namespace sardonyx::onednn {
namespace {

using simd::BFloat16Gemm;

struct PlainPanel : GrowingBuffer {};

constexpr int64_t kMostDirectRows = 2;
// Fewer rows do not pay for making bfloat16 of compressed weights.
constexpr int64_t kFewestRowsInBFloat16 = 16;

bool is_compressed(const Weights& weights) {
  return std::holds_alternative<simd::NarrowPanel>(weights.form) ||
         std::holds_alternative<simd::BitPanel>(weights.form);
}

template <class Record>
void prefetch(std::span<const std::byte> memory, simd::PanelProduct<Record>& part) {
  part.prefetch = memory.data();
  part.prefetch_bytes = std::ssize(memory);
}

// An expanded part should stay in the first-level cache.
int64_t most_expanded_rows(const Panels& panels) {
  return caches().l1 * 2 / 3 / (panels.width * int64_t{sizeof(float)});
}

/// The product starts at the step's block.
void multiply_expanded(const Weights& weights, const FloatProduct& product, const PanelStep& step) {
  const Panels& panels = weights.panels;
  simd::PanelProduct<simd::Float32Gemm> part{
      .a = product.a.from(0, step.first_k),
      .b = CompressedPanel(weights, step.block.column / panels.width).expand(step.first_k, step.k),
      .c = product.c,
      .m = product.m,
      .k = step.k,
      .n = step.block.columns,
      .epilogue = product.epilogue.of_part(product.c, step.first_k == 0, step.first_k + step.k == panels.k)};
  prefetch(CompressedPanel::after(step, weights, panels), part);
  simd::Float32Gemm::multiply(part);
}

}  // namespace

void round_matrix(const StoredMatrix<float>& from, int64_t k, int64_t n, std::uint16_t* to,
                  std::uint16_t* low_halves) {
  const Panels panels = panels_for<BFloat16Gemm>(k, n);
  parallel_for(panels.count(), grain_for(panels.k * panels.width), [&](int64_t begin, int64_t end) {
    auto* floats = for_this_thread<PlainPanel>().at_least<float>(panels.k * panels.width);
    for (int64_t panel = begin; panel < end; ++panel) {
      const simd::Rows<float> rows{floats, panels.stride_of(panel)};
      read_panel(from, k, panels, panel, floats);
      std::fill(rows.row(k), rows.row(panels.k), 0.F);
      const int64_t offset = panels.offset_of(panel);
      simd::round_panel(rows, panels.k, to + offset, low_halves != nullptr ? low_halves + offset : nullptr);
    }
  });
}

bool Weights::rounds_to_bfloat16(int64_t m) const {
  // Without tiles, bytes are multiplied faster still.
  return std::holds_alternative<RoundedPanels>(form) ||
         (may_round_to_bfloat16 && is_compressed(*this) && m >= kFewestRowsInBFloat16 &&
          (simd::has_amx() || !may_round_to_int8));
}

bool Weights::rounds_to_int8(int64_t m) const { return may_round_to_int8 && !rounds_to_bfloat16(m); }

void Weights::multiply(const FloatProduct& product, FunctionRef<void(const Block&)> on_block) const {
  if (const auto* const* floats = std::get_if<const float*>(&form)) {
    const Gemm<> plain{product.a, product.m, *floats, panels, product.c, product.epilogue};
    return skips_zeros ? gemm_skipping_zeros(plain, on_block) : gemm(plain, on_block);
  }
  if (rounds_to_bfloat16(product.m)) {
    const auto round_a = [&](int64_t first, int64_t rows, simd::Rows<std::uint16_t> to) {
      simd::round_rows(product.a.from(first), to, rows, panels.k);
    };
    return multiply(round_a, product, on_block);
  }
  if (rounds_to_int8(product.m)) return multiply_in_int8(*this, product, on_block);
  if (takes_three_terms && product.m >= kFewestRowsInBFloat16)
    return multiply_in_three_terms(*this, product, on_block);
  const bool is_direct = product.m <= kMostDirectRows;
  const auto multiply_step = [&](const PanelStep& step) {
    const FloatProduct part = product.part(step.block);
    is_direct ? multiply_panel(part, step.block.column / panels.width) : multiply_expanded(*this, part, step);
  };
  for_each_panel_step(
      compressed_sizes(*this, product.m, is_direct ? GemmSizes::kWholeK : most_expanded_rows(panels)),
      multiply_step, on_block);
}

void Weights::multiply(FunctionRef<void(int64_t, int64_t, simd::Rows<std::uint16_t>)> round_a,
                       const FloatProduct& product, FunctionRef<void(const Block&)> on_block) const {
  const Panels padded = panels_for<BFloat16Gemm>(panels.k, panels.n);
  const auto pack_a = [&](int64_t first, int64_t rows, simd::Rows<std::uint16_t> to) {
    round_a(first, rows, to);
    for (int64_t row = 0; row < rows && padded.k > panels.k; ++row)
      std::fill(to.row(row) + panels.k, to.row(row) + padded.k, 0);
  };
  const auto find_b = [&](const PanelStep& step, simd::PanelProduct<BFloat16Gemm>& part) {
    if (const auto* rounded = std::get_if<RoundedPanels>(&form))
      return find_in_panels(rounded->data, padded, step, part);
    part.b = CompressedPanel(*this, step.block.column / panels.width).expand_to_bfloat16(padded.k);
    prefetch(CompressedPanel::after(step, *this, padded), part);
  };
  const auto store = [&](simd::Rows<float> sums, const Block& block, simd::Rows<const std::uint16_t> /*a*/) {
    simd::store_sums(sums, block.rows, block.columns, product.epilogue.from(block.row, block.column),
                     product.c.from(block.row, block.column));
    on_block(block);
  };
  gemm(PackingGemm<BFloat16Gemm>{product.m, padded, pack_a, find_b, store});
}

void Weights::multiply_panel(const FloatProduct& product, int64_t panel) const {
  const int64_t columns = panels.columns_of(panel);
  if (const auto* const* floats = std::get_if<const float*>(&form)) {
    const float* b = *floats + panels.offset_of(panel);
    return simd::Float32Gemm::multiply(
        {product.a, b, product.c, product.m, panels.k, columns, product.epilogue, b});
  }
  if (product.m <= kMostDirectRows) return CompressedPanel(*this, panel).multiply_directly(product);
  const int64_t step = most_expanded_rows(panels) / 16 * 16;
  for (int64_t first_k = 0; first_k < panels.k; first_k += step) {
    multiply_expanded(*this, product,
                      {.block = {0, product.m, panel * panels.width, columns},
                       .first_k = first_k,
                       .k = std::min(step, panels.k - first_k),
                       .prefetch_offset = PanelStep::kCached});
  }
}

}  // namespace sardonyx::onednn
