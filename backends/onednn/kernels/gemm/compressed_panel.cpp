#include "backends/onednn/kernels/gemm/compressed_panel.h"

#include <array>

#include "backends/onednn/kernels/gemm/bfloat16.h"
#include "backends/onednn/kernels/thread_local.h"

namespace sardonyx::onednn {
namespace {

struct ExpandedFloats : GrowingBuffer {};
struct ExpandedHalves : GrowingBuffer {};

}  // namespace

CompressedPanel::CompressedPanel(const Weights& weights, int64_t panel)
    : k_(weights.panels.k),
      columns_(weights.panels.columns_of(panel)),
      width_(weights.panels.stride_of(panel)) {
  const int64_t column = panel * weights.panels.width;
  if (const auto* first = std::get_if<simd::NarrowPanel>(&weights.form)) {
    bits_ = 8 * element_size(first->type);
    start_ = first->data + column * k_ * bits_ / 8;
    const int64_t scale = first->scales != nullptr ? column : 0;
    form_ = simd::NarrowPanel{start_, first->type, width_, first->scales + scale, first->zero_points + scale};
    return;
  }
  simd::BitPanel bits = std::get<simd::BitPanel>(weights.form);
  const int64_t blocks = ceil_div(k_, bits.block_size);
  bits.words += column * blocks * bits.block_size * bits.bits / 32;
  bits.scales += column * blocks;
  if (bits.zero_points != nullptr) bits.zero_points += column * blocks;
  bits.width = width_;
  bits_ = bits.bits;
  start_ = reinterpret_cast<const std::byte*>(bits.words);
  form_ = bits;
}

CompressedPanel CompressedPanel::without_scales() const {
  CompressedPanel copy = *this;
  std::get<simd::BitPanel>(copy.form_).scales = nullptr;
  return copy;
}

float* CompressedPanel::expand(int64_t first_k, int64_t k) const {
  auto* to = for_this_thread<ExpandedFloats>().at_least<float>(round_up(k, 64) * width_);
  std::visit([&](const auto& panel) { simd::expand_panel(panel, first_k, k, to); }, form_);
  return to;
}

const std::uint16_t* CompressedPanel::expand_to_bfloat16(int64_t padded_k) const {
  constexpr int64_t kRowsAtOnce = 64;
  auto* to = for_this_thread<ExpandedHalves>().at_least<std::uint16_t>(padded_k * width_);
  for (int64_t row = 0; row < k_; row += kRowsAtOnce) {
    const int64_t given = std::min(kRowsAtOnce, k_ - row), rows = round_up(given, 2);
    const simd::Rows<float> floats{expand(row, given), width_};
    std::fill(floats.row(given), floats.row(rows), 0.F);
    simd::round_panel(floats, rows, to + row * width_);
  }
  std::fill(to + round_up(k_, 2) * width_, to + padded_k * width_, 0);
  return to;
}

void CompressedPanel::multiply_directly(const FloatProduct& product) const {
  alignas(kAlignment) std::array<float, simd::kWidestPanel> sums;
  for (int64_t row = 0; row < product.m; ++row) {
    std::visit([&](const auto& panel) { simd::multiply_row(product.a.row(row), k_, panel, sums.data()); },
               form_);
    simd::store_sums({sums.data(), 0}, 1, columns_, product.epilogue.from(row, 0), product.c.from(row));
  }
}

std::span<const std::byte> CompressedPanel::after(const PanelStep& step, const Weights& weights,
                                                  const Panels& layout) {
  const bool is_wanted = step.prefetch_offset != PanelStep::kCached && step.prefetch_offset < layout.size();
  const int64_t panel = is_wanted ? step.prefetch_offset / (layout.k * layout.width) : 0;
  const CompressedPanel next(weights, panel);
  if (!is_wanted) return {next.start_, 0};
  const int64_t row = (step.prefetch_offset - layout.offset_of(panel)) / next.width_,
                row_bytes = next.width_ * next.bits_ / 8;
  return {next.start_ + row * row_bytes,
          static_cast<std::size_t>(std::min(step.k, next.k_ - row) * row_bytes)};
}

GemmSizes compressed_sizes(const Weights& weights, int64_t m, int64_t most_k) {
  return {.m = m,
          .panels = weights.panels,
          .a_bytes = sizeof(float),
          .b_bytes = 2,
          .most_k = most_k,
          .rows_to_hide_reading = 4 * kRowsToHideReading};
}

}  // namespace sardonyx::onednn
