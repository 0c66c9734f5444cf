#pragma once

#include <span>

#include "backends/onednn/kernels/gemm/weights.h"

namespace sardonyx::onednn {

/// One panel of weights that have fewer bits than their products.
class CompressedPanel {
 public:
  CompressedPanel(const Weights& weights, int64_t panel);

  const simd::BitPanel& bits() const { return std::get<simd::BitPanel>(form_); }
  CompressedPanel without_scales() const;

  // These return the thread's own memory, which the next call overwrites.
  float* expand(int64_t first_k, int64_t k) const;
  /// The whole panel, with zeros up to `padded_k`.
  const std::uint16_t* expand_to_bfloat16(int64_t padded_k) const;

  /// Row by row. The product's result and epilogue start at the panel.
  void multiply_directly(const FloatProduct& product) const;

  /// What to fetch during a step whose offsets are those of `layout`.
  static std::span<const std::byte> after(const PanelStep& step, const Weights& weights,
                                          const Panels& layout);

 private:
  int64_t k_;
  int64_t columns_;
  int64_t width_;
  std::variant<simd::NarrowPanel, simd::BitPanel> form_;
  const std::byte* start_;
  int64_t bits_;
};

/// For products that expand their weights, which takes more rows to pay for than reading them does.
GemmSizes compressed_sizes(const Weights& weights, int64_t m, int64_t most_k = GemmSizes::kWholeK);

}  // namespace sardonyx::onednn
