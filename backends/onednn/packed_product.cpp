#include "backends/onednn/packed_product.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/onednn/simd/movement.h"
#include "backends/onednn/simd/reduce.h"
#include "backends/onednn/simd/sparse_panel.h"
#include "core/parallel.h"
#include "core/workers.h"

namespace sardonyx::onednn {
namespace {

// Fewer multiplications than this are over before a second thread has started.
constexpr int64_t kMultiplicationsPerThread = 100'000;

int64_t even_part(int64_t total, int64_t most) { return ceil_div(total, ceil_div(total, most)); }

simd::Rows<float> rows_of(const Panels& panels, float* packed, int64_t panel) {
  return {packed + panels.offset_of(panel), panels.stride_of(panel)};
}

// No result is made from the padding, but a subnormal there would slow the multiplications down.
void zero_padding(const Panels& panels, float* packed) {
  if (panels.columns % simd::lanes() == 0) return;
  std::fill(packed + panels.offset_of(panels.count() - 1), packed + panels.floats(), 0.F);
}

// The share of one thread: a range of rows times a range of panels.
struct Share {
  int64_t first_row;
  int64_t end_row;
  int64_t first_panel;
  int64_t end_panel;
};

// Between how many threads the panels are split; the rows are split between the rest.
int choose_panel_groups(const PackedProduct& product, int threads) {
  // A thread that keeps its rows from layer to layer finds them in its own cache.
  if (product.rows >= threads * kRowsToHideReading) return 1;
  // Reading the weights of its panels, or the inputs of its rows, costs a thread about this many more.
  constexpr int64_t kExtra = 32;
  const auto cost = [&](int groups) {
    const int64_t columns =
        std::min(ceil_div(product.panels.count(), groups) * product.panels.width, product.panels.columns);
    return (ceil_div(product.rows, threads / groups) + kExtra) * (columns + kExtra);
  };
  int best = 1;
  for (int groups = 2; groups <= threads; ++groups) {
    if (threads % groups == 0 && cost(groups) < cost(best)) best = groups;
  }
  return best;
}

simd::NonZeros& non_zeros() {
  thread_local simd::NonZeros found;
  return found;
}

class ShareMultiplier {
 public:
  ShareMultiplier(const PackedProduct& product, const Share& share, FunctionRef<void(const Block&)> on_block)
      : product_(product),
        panels_(product.panels),
        share_(share),
        on_block_(on_block),
        columns_(std::min(share.end_panel * panels_.width, panels_.columns) -
                 share.first_panel * panels_.width),
        weights_stay_cached_(columns_ * panels_.depth <= cache_floats() / 2),
        is_sparse_(product.skips_zeros && has_enough_zeros()) {
    constexpr int64_t kMaxDepth = 768;
    // 32 kB of the widest panel, for the first-level cache, and as many rows as share it well.
    constexpr int64_t kMaxSparseDepth = 128;
    constexpr int64_t kMaxSparseRows = 256;
    depth_step_ = even_part(panels_.depth, is_sparse_ ? kMaxSparseDepth : kMaxDepth);
    // Weights that do not stay in the cache should pass through it as seldom as the left operand allows.
    const int64_t dense_rows =
        weights_stay_cached_ ? kRowsToHideReading : cache_floats() * 3 / 5 / depth_step_;
    row_step_ = round_up(even_part(share.end_row - share.first_row, is_sparse_ ? kMaxSparseRows : dense_rows), simd::kTileRows);
  }

  void run() const {
    for (int64_t row = share_.first_row; row < share_.end_row; row += row_step_) {
      const int64_t rows = std::min(row_step_, share_.end_row - row);
      for (int64_t k = 0; k < panels_.depth; k += depth_step_) {
        const int64_t depth = std::min(depth_step_, panels_.depth - k);
        if (is_sparse_) simd::find_non_zeros(product_.left.from(row, k), rows, depth, non_zeros());
        for (int64_t panel = share_.first_panel; panel < share_.end_panel; ++panel)
          multiply_part(row, rows, k, depth, panel);
      }
      if (weights_stay_cached_) on_block_({row, rows, share_.first_panel * panels_.width, columns_});
    }
  }

 private:
  // Judged by a few rows. An element that is not 0 takes two loads beside those of its weights, and finding
  // it costs as much as multiplying it by some 24 columns.
  bool has_enough_zeros() const {
    constexpr int64_t kSamples = 4;
    const int64_t spacing = (share_.end_row - share_.first_row) / kSamples;
    const simd::Rows<const float> samples{product_.left.row(share_.first_row + spacing / 2),
                                          spacing * product_.left.stride};
    const auto found =
        static_cast<double>(simd::find_non_zeros(samples, kSamples, panels_.depth, non_zeros()));
    const double loads = 1 + 2. * simd::lanes() / static_cast<double>(panels_.width);
    return found / static_cast<double>(kSamples * panels_.depth) * loads +
               24. / static_cast<double>(columns_) <
           0.88;
  }

  int64_t offset_of(int64_t k, int64_t panel) const {
    return panels_.offset_of(panel) + k * panels_.stride_of(panel);
  }

  void multiply_part(int64_t row, int64_t rows, int64_t k, int64_t depth, int64_t panel) const {
    const int64_t column = panel * panels_.width;
    const bool is_last = k + depth == panels_.depth;
    const float* weights = product_.right + offset_of(k, panel);
    const bool is_cached = weights_stay_cached_ && row != share_.first_row;
    const float* upcoming = is_cached ? nullptr : part_after(k, panel);
    const simd::PanelProduct part{.left = product_.left.from(row, k),
                                  .panel = weights,
                                  .result = product_.result.from(row, column),
                                  .rows = rows,
                                  .depth = depth,
                                  .columns = panels_.columns_of(panel),
                                  .finish = finish_of_part(row, column, k == 0, is_last),
                                  .upcoming = upcoming != nullptr ? upcoming : weights,
                                  .upcoming_floats = upcoming != nullptr ? depth * panels_.width : 0};
    is_sparse_ ? simd::multiply_sparse_panel(non_zeros(), part) : simd::multiply_panel(part);
    if (is_last && !weights_stay_cached_) on_block_({row, rows, column, part.columns});
  }

  // Later parts of the depth add to what the earlier ones stored.
  simd::Finish finish_of_part(int64_t row, int64_t column, bool is_first, bool is_last) const {
    const simd::Finish whole = product_.finish.from(row, column);
    simd::Finish part{.addend = product_.result.from(row, column)};
    if (is_first) part = {whole.bias, whole.addend};
    if (is_last) part = {part.bias, part.addend, whole.low, whole.high};
    return part;
  }

  const float* part_after(int64_t k, int64_t panel) const {
    if (panel + 1 < share_.end_panel) return product_.right + offset_of(k, panel + 1);
    if (k + depth_step_ < panels_.depth)
      return product_.right + offset_of(k + depth_step_, share_.first_panel);
    return product_.next_right != nullptr ? product_.next_right + offset_of(0, share_.first_panel) : nullptr;
  }

  const PackedProduct& product_;
  const Panels& panels_;
  Share share_;
  FunctionRef<void(const Block&)> on_block_;
  int64_t columns_;
  bool weights_stay_cached_;
  bool is_sparse_;
  int64_t depth_step_;
  int64_t row_step_;
};

}  // namespace

Panels::Panels(int64_t depth, int64_t columns)
    : depth(depth),
      columns(columns),
      width(even_part(ceil_div(columns, simd::lanes()), simd::max_panel_vectors()) * simd::lanes()) {}

void pack_panels(const Panels& panels, float* packed,
                 FunctionRef<void(int64_t, int64_t, simd::Rows<float>)> fill) {
  parallel_for(panels.count(), grain_for(panels.depth * panels.width), [&](int64_t begin, int64_t end) {
    if (end == panels.count()) zero_padding(panels, packed);
    for (int64_t panel = begin; panel < end; ++panel) {
      fill(panel * panels.width, panels.columns_of(panel), rows_of(panels, packed, panel));
    }
  });
}

void pack_matrix(simd::Rows<const float> from, bool is_transposed, const Panels& panels, float* packed) {
  if (is_transposed) {
    return pack_panels(panels, packed, [&](int64_t column, int64_t columns, simd::Rows<float> panel) {
      simd::transpose(from.from(column), panel, columns, panels.depth);
    });
  }
  // A band of rows at a time, so that the source is read nearly in order.
  constexpr int64_t kBand = 8;
  parallel_for(panels.count(), grain_for(panels.depth * panels.width), [&](int64_t begin, int64_t end) {
    if (end == panels.count()) zero_padding(panels, packed);
    for (int64_t k = 0; k < panels.depth; k += kBand) {
      for (int64_t panel = begin; panel < end; ++panel) {
        simd::copy_rows(from.from(k, panel * panels.width), rows_of(panels, packed, panel).from(k),
                        std::min(kBand, panels.depth - k), panels.columns_of(panel));
      }
    }
  });
}

void multiply(const PackedProduct& product, FunctionRef<void(const Block&)> on_block) {
  // A product of few rows takes as long as reading its weights.
  const int64_t work = std::max<int64_t>(product.rows, 8) * product.panels.floats();
  const auto threads =
      static_cast<int>(std::clamp<int64_t>(work / kMultiplicationsPerThread, 1, worker_count()));
  const int panel_groups = choose_panel_groups(product, threads);
  const int row_groups = threads / panel_groups;
  const int64_t panels = product.panels.count();
  parallel_for(threads, 1, [&](int64_t begin, int64_t end) {
    for (int64_t thread = begin; thread < end; ++thread) {
      const int64_t row_group = thread / panel_groups;
      const int64_t panel_group = thread % panel_groups;
      const Share share{product.rows * row_group / row_groups, product.rows * (row_group + 1) / row_groups,
                        panels * panel_group / panel_groups, panels * (panel_group + 1) / panel_groups};
      if (share.first_row == share.end_row || share.first_panel == share.end_panel) continue;
      ShareMultiplier(product, share, on_block).run();
    }
  });
}

void multiply(const PackedProduct& product) {
  multiply(product, [](const Block&) {});
}

PackedWeights& PackedWeights::skip_zeros_of(Planner& planner, ValueId input, ValueId weights, int64_t rows) {
  // Finding the zeros, and bringing a panel into the first-level cache, must be shared by enough work.
  const Node* producer = planner.graph()[input].producer;
  if (producer == nullptr || !producer->is("Relu") || rows < 16 || panels.columns < 128 || panels.depth < 64)
    return *this;
  const auto add_up = [&](const float* /*from*/, float* sum) {
    std::vector<float> sums(panels.depth);
    const int64_t length = panels.floats() / panels.depth;
    parallel_for(panels.depth, grain_for(length), [&](int64_t begin, int64_t end) {
      simd::reduce_along_rows(simd::Reduction::Sum, {data + begin * length, length}, end - begin, length, 1,
                              &sums[begin]);
    });
    *sum = std::reduce(sums.begin(), sums.end());
  };
  skips_zeros = std::isfinite(*planner.weights().packed(planner.graph()[weights].constant, "sum", 1, add_up));
  return *this;
}

void multiply_into_output(const KernelCall& call, simd::Rows<const float> left, int64_t first_row,
                          int64_t rows, const PackedWeights& weights, const Epilogue& epilogue) {
  const auto result = simd::Rows<float>{output_floats(call), weights.panels.columns}.from(first_row);
  const simd::Finish finish = epilogue.finish(call).from(first_row, 0);
  multiply({left, rows, weights.data, weights.panels, result, finish, nullptr, weights.skips_zeros},
           [&](const Block& block) {
             epilogue.apply(call, result.from(block.row, block.column),
                            {first_row + block.row, block.rows, block.column, block.columns});
           });
}

int64_t cache_floats() {
  static const int64_t bytes = std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10, 2 << 20);
  return bytes / static_cast<int64_t>(sizeof(float));
}

}  // namespace sardonyx::onednn
