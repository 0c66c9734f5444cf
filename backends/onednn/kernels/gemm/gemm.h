// C = A B for any record of microkernel.h, with B packed into panels.
//
// Unlike a oneDNN primitive, this takes any M without generating code, and fetches the next part of B from
// memory while it multiplies by the present one.
#pragma once

#include "backends/onednn/kernels/gemm/blocking.h"

namespace sardonyx::onednn {

template <class Record = simd::Float32Gemm>
struct Gemm {
  simd::Rows<const typename Record::A> a;
  int64_t m;
  const Record::B* b;
  Panels panels;
  simd::Rows<float> c;
  simd::TileEpilogue epilogue;
  /// B of the next product, of the same size, if that is known.
  const Record::B* next_b = nullptr;
  /// As in `PanelProduct`.
  simd::Rows<typename Record::Accumulator> accumulators{};

  void store_in(simd::Rows<typename Record::Accumulator> result) {
    if constexpr (std::is_same_v<Record, simd::Float32Gemm>) {
      c = result;
    } else {
      accumulators = result;
    }
  }

  GemmSizes sizes() const {
    return {m, panels, sizeof(*a.data), sizeof(*b), c.data != nullptr ? most_k_in_l1() : GemmSizes::kWholeK};
  }

  simd::PanelProduct<Record> part(const PanelStep& step) const {
    const auto [row, rows, column, columns] = step.block;
    const simd::Rows<float> result = c.data != nullptr ? c.from(row, column) : c;
    const bool is_in_next = step.prefetch_offset >= panels.size();
    const bool prefetches = step.prefetch_offset != PanelStep::kCached && (!is_in_next || next_b != nullptr);
    return {
        .a = a.from(row, step.first_k),
        .b = b + step.offset,
        .c = result,
        .m = rows,
        .k = step.k,
        .n = columns,
        .epilogue =
            epilogue.from(row, column).of_part(result, step.first_k == 0, step.first_k + step.k == panels.k),
        .prefetch = !prefetches  ? b + step.offset
                    : is_in_next ? next_b + (step.prefetch_offset - panels.size())
                                 : b + step.prefetch_offset,
        .prefetch_bytes = prefetches ? step.k * panels.width * static_cast<int64_t>(sizeof(*b)) : 0,
        .accumulators = accumulators.data != nullptr ? accumulators.from(row, column) : accumulators};
  }
};

/// On all threads, unless called from one of them. `on_block` gets each part of the result as it is finished.
template <class Record = simd::Float32Gemm>
void gemm(const Gemm<Record>& product, FunctionRef<void(const Block&)> on_block) {
  for_each_panel_step(
      product.sizes(), [&](const PanelStep& step) { Record::multiply(product.part(step)); }, on_block);
}

template <class Record = simd::Float32Gemm>
void gemm(const Gemm<Record>& product) {
  gemm(product, [](const Block&) {});
}

}  // namespace sardonyx::onednn
