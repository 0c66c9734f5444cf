// C = A B for the records whose operands are narrower than what they are made from, or than their
// accumulators.
//
// Each thread packs a block of A's rows for itself, which is also where they are rounded or gathered from an
// image. It multiplies a few of them by one panel, and hands on the accumulators while they are in the
// first-level cache.
#pragma once

#include "backends/onednn/kernels/gemm/blocking.h"

namespace sardonyx::onednn {

/// The most K. It bounds what a thread holds of A.
inline constexpr int64_t kLongestPackedRow = 1 << 15;

/// The panels of a [K, N] matrix, with K padded as this CPU's microkernel needs it.
template <class Record>
Panels panels_for(int64_t k, int64_t n);

template <class Record>
struct PackingGemm {
  using A = Record::A;

  int64_t m;
  Panels panels;
  /// `(first row, rows, to)` writes `panels.k` elements of each row. Four bytes after those are its own to
  /// use.
  FunctionRef<void(int64_t, int64_t, simd::Rows<A>)> pack_a;
  /// Sets `b` for a step, and what else the microkernel needs to know of it.
  FunctionRef<void(const PanelStep&, simd::PanelProduct<Record>&)> find_b;
  /// Gets the accumulators of a block, which it may change, and the block's rows of A. Two vectors after each
  /// row of accumulators may be read.
  FunctionRef<void(simd::Rows<typename Record::Accumulator>, const Block&, simd::Rows<const A>)> store;
};

/// For a `find_b` whose panels are in memory as they are needed.
template <class Record>
void find_in_panels(const typename Record::B* b, const Panels& panels, const PanelStep& step,
                    simd::PanelProduct<Record>& product) {
  product.prefetch = product.b = b + step.offset;
  if (step.prefetch_offset == PanelStep::kCached || step.prefetch_offset >= panels.size()) return;
  product.prefetch = b + step.prefetch_offset;
  product.prefetch_bytes = step.k * panels.width * static_cast<int64_t>(sizeof(*b));
}

/// On all threads, unless called from one of them. For `Int8Gemm` and `BFloat16Gemm`.
template <class Record>
void gemm(const PackingGemm<Record>& product);

}  // namespace sardonyx::onednn
