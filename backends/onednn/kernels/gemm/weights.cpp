#include "backends/onednn/kernels/gemm/weights.h"

#include <array>

#include "backends/onednn/kernels/caches.h"
#include "backends/onednn/kernels/gemm/bfloat16.h"
#include "backends/onednn/kernels/gemm/sparse_gemm.h"
#include "backends/onednn/kernels/thread_local.h"

namespace sardonyx::onednn {
namespace {

using simd::BFloat16Gemm;

struct ExpandedFloats : GrowingBuffer {};
struct ExpandedHalves : GrowingBuffer {};
struct QuantizedElements : GrowingBuffer {};
struct QuantizedStatistics : GrowingBuffer {};

constexpr int64_t kMostDirectRows = 2;
constexpr int64_t kRowsToHideExpanding = 4 * kRowsToHideReading;

// One panel of compressed weights.
class CompressedPanel {
 public:
  CompressedPanel(const Weights& weights, int64_t panel) : panels_(weights.panels) {
    const int64_t column = panel * panels_.width;
    if (const auto* first = std::get_if<simd::NarrowPanel>(&weights.form)) {
      bits_ = 8 * element_size(first->type);
      start_ = first->data + column * panels_.k * bits_ / 8;
      const int64_t scale = first->scales != nullptr ? column : 0;
      form_ = simd::NarrowPanel{start_, first->type, width(panel), first->scales + scale,
                                first->zero_points + scale};
      return;
    }
    simd::BitPanel bits = std::get<simd::BitPanel>(weights.form);
    const int64_t blocks = ceil_div(panels_.k, bits.block_size);
    bits.words += column * blocks * bits.block_size * bits.bits / 32;
    bits.scales += column * blocks;
    if (bits.zero_points != nullptr) bits.zero_points += column * blocks;
    bits.width = width(panel);
    bits_ = bits.bits;
    start_ = reinterpret_cast<const std::byte*>(bits.words);
    form_ = bits;
  }

  const simd::BitPanel& bits() const { return std::get<simd::BitPanel>(form_); }
  const std::byte* row(int64_t index) const { return start_ + bytes_of(index); }
  int64_t bytes_of(int64_t rows) const { return rows * panels_.width * bits_ / 8; }

  float* expand(int64_t first_k, int64_t k) const {
    auto* to = for_this_thread<ExpandedFloats>().at_least<float>(round_up(k, 32) * panels_.width);
    std::visit([&](const auto& panel) { simd::expand_panel(panel, first_k, k, to); }, form_);
    return to;
  }

  void multiply_directly(const FloatProduct& product, int64_t columns) const {
    alignas(kAlignment) std::array<float, simd::kWidestPanel> sums;
    for (int64_t row = 0; row < product.m; ++row) {
      std::visit(
          [&](const auto& panel) { simd::multiply_row(product.a.row(row), panels_.k, panel, sums.data()); },
          form_);
      simd::store_sums({sums.data(), 0}, 1, columns, product.epilogue.from(row, 0), product.c.from(row));
    }
  }

 private:
  int64_t width(int64_t panel) const { return panels_.stride_of(panel); }

  const Panels& panels_;
  std::variant<simd::NarrowPanel, simd::BitPanel> form_;
  const std::byte* start_;
  int64_t bits_;
};

bool is_compressed(const Weights& weights) {
  return std::holds_alternative<simd::NarrowPanel>(weights.form) ||
         std::holds_alternative<simd::BitPanel>(weights.form);
}

/// `layout` is that of the step's offsets.
template <class Record>
void prefetch_compressed(const Weights& weights, const Panels& layout, const PanelStep& step,
                         simd::PanelProduct<Record>& part) {
  part.prefetch = part.b;
  if (step.prefetch_offset == PanelStep::kCached || step.prefetch_offset >= layout.size()) return;
  const int64_t panel = step.prefetch_offset / (layout.k * layout.width);
  const CompressedPanel next(weights, panel);
  part.prefetch = next.row((step.prefetch_offset - layout.offset_of(panel)) / layout.width);
  part.prefetch_bytes = next.bytes_of(step.k);
}

FloatProduct part_of(const FloatProduct& product, const Block& block) {
  return {product.a.from(block.row), block.rows, product.c.from(block.row, block.column),
          product.epilogue.from(block.row, block.column)};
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
  prefetch_compressed(weights, panels, step, part);
  simd::Float32Gemm::multiply(part);
}

GemmSizes compressed_sizes(const Weights& weights, int64_t m, int64_t most_k) {
  return {.m = m,
          .panels = weights.panels,
          .a_bytes = sizeof(float),
          .b_bytes = 2,
          .most_k = most_k,
          .rows_to_hide_reading = kRowsToHideExpanding};
}

void multiply_in_int8(const Weights& weights, const FloatProduct& product,
                      FunctionRef<void(const Block&)> on_block) {
  constexpr int64_t kRowsAtOnce = 32;
  const int64_t k = weights.panels.k, block_size = std::get<simd::BitPanel>(weights.form).block_size;
  const int64_t blocks = ceil_div(k, block_size),
                stride = (ceil_div(blocks * block_size, kAlignment) | 1) * kAlignment;
  // For each worker: its rows, and whether they could be quantised.
  std::vector<std::pair<int64_t, bool>> packed(worker_count(), {-1, false});
  const auto multiply = [&](const PanelStep& step) {
    const FloatProduct part = part_of(product, step.block);
    const simd::QuantizedRows a{
        {for_this_thread<QuantizedElements>().at_least<std::int8_t>(part.m * stride), stride},
        {for_this_thread<QuantizedStatistics>().at_least<float>(part.m * 2 * blocks), 2 * blocks},
        blocks};
    auto& [first_row, is_finite] = packed[step.worker];
    if (first_row != step.block.row) {
      first_row = step.block.row;
      is_finite = simd::quantize_blocks(part.a, part.m, k, block_size, a);
    }
    const int64_t index = step.block.column / weights.panels.width;
    if (!is_finite) return weights.multiply_panel(part, index);
    const CompressedPanel panel(weights, index);
    alignas(kAlignment) std::array<float, kRowsAtOnce * simd::kWidestPanel> buffer;
    const simd::Rows<float> sums{buffer.data(), weights.panels.width};
    for (int64_t row = 0; row < part.m; row += kRowsAtOnce) {
      const int64_t rows = std::min(kRowsAtOnce, part.m - row);
      simd::multiply_quantized({a.elements.from(row), a.statistics.from(row), blocks}, rows, panel.bits(),
                               sums);
      simd::store_sums(sums, rows, step.block.columns, part.epilogue.from(row, 0), part.c.from(row));
    }
  };
  for_each_panel_step(compressed_sizes(weights, product.m, GemmSizes::kWholeK), multiply, on_block);
}

const std::uint16_t* expand_to_bfloat16(const Weights& weights, int64_t index, int64_t padded_k) {
  constexpr int64_t kRowsAtOnce = 64;
  const CompressedPanel panel(weights, index);
  const int64_t width = weights.panels.stride_of(index);
  auto* to = for_this_thread<ExpandedHalves>().at_least<std::uint16_t>(padded_k * width);
  for (int64_t row = 0; row < padded_k; row += kRowsAtOnce) {
    const int64_t rows = std::min(kRowsAtOnce, padded_k - row),
                  given = std::min(rows, weights.panels.k - row);
    const simd::Rows<float> floats{panel.expand(row, given), width};
    std::fill(floats.row(given), floats.row(rows), 0.F);
    simd::round_panel(floats, rows, to + row * width);
  }
  return to;
}

}  // namespace

void round_matrix(const StoredMatrix<float>& from, int64_t k, int64_t n, std::uint16_t* to,
                  std::uint16_t* low_halves) {
  const Panels panels = panels_for<BFloat16Gemm>(k, n);
  parallel_for(panels.count(), grain_for(panels.k * panels.width), [&](int64_t begin, int64_t end) {
    auto* floats = for_this_thread<ExpandedFloats>().at_least<float>(panels.k * panels.width);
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
  constexpr int64_t kRowsToPayForRounding = 16;
  // Without tiles, bytes are multiplied faster still.
  return std::holds_alternative<RoundedPanels>(form) ||
         (may_round_to_bfloat16 && is_compressed(*this) && m >= kRowsToPayForRounding &&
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
  const bool is_direct = product.m <= kMostDirectRows;
  const auto multiply_step = [&](const PanelStep& step) {
    const FloatProduct part = part_of(product, step.block);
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
    part.b = expand_to_bfloat16(*this, step.block.column / panels.width, padded.k);
    prefetch_compressed(*this, padded, step, part);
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
  if (product.m <= kMostDirectRows) return CompressedPanel(*this, panel).multiply_directly(product, columns);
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
