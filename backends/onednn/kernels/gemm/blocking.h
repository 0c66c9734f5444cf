// How a product is cut up for the threads and the caches, whatever its types.
//
// Each thread has a share of it, which is cut into blocks of rows. The last block is cut again, into ever
// smaller pieces, which a thread that finishes early can take over.
#pragma once

#include "backends/onednn/kernels/block.h"
#include "backends/onednn/kernels/gemm/panels.h"

namespace sardonyx::onednn {

/// Reading weights from memory takes about as long as multiplying this many rows by them.
inline constexpr int64_t kRowsToHideReading = 48;

struct GemmSizes {
  int64_t m;
  const Panels& panels;
  /// Of an element.
  int64_t a_bytes;
  int64_t b_bytes;
  /// The most of K for one step, where C can hold partial sums. `kWholeK` where it cannot.
  int64_t most_k;
  /// For a microkernel that reads a row of the panel for each product, so that the panel must be in the
  /// first-level cache: how many it takes at once. Otherwise 0.
  int sparse_panels = 0;
  /// Blocks of rows are multiples of this.
  int64_t tile_rows = simd::kTileRows;
  /// How many rows it takes to hide what a panel costs before it is multiplied.
  int64_t rows_to_hide_reading = kRowsToHideReading;

  static constexpr int64_t kWholeK = std::numeric_limits<int32_t>::max();
};

/// One call of a microkernel.
struct PanelStep {
  Block block;
  int64_t first_k;
  int64_t k;
  int worker;
  /// Whether the step before had other rows of A, or another part of K. Then it may have been another
  /// thread's.
  bool has_new_a;
  /// Whether the next step may be another thread's.
  bool ends_task;
  /// Into B, in elements.
  int64_t offset;
  /// Of the part of B that is needed next. `kCached` if that needs no fetching, and past B's end for the next
  /// product's.
  int64_t prefetch_offset;

  static constexpr int64_t kCached = -1;
};

/// For a microkernel whose tile of A should stay in the first-level cache, beside the rows of the panel that
/// pass through it.
int64_t most_k_in_l1();

/// The columns that each thread would multiply.
int64_t columns_for_each_thread(const GemmSizes& sizes);

/// On all threads, unless called from one of them. `on_block` gets each part of C as it is finished.
void for_each_panel_step(const GemmSizes& sizes, FunctionRef<void(const PanelStep&)> multiply,
                         FunctionRef<void(const Block&)> on_block);

}  // namespace sardonyx::onednn
