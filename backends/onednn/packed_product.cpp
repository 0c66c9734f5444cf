#include "backends/onednn/packed_product.h"

#include <unistd.h>

#include <algorithm>

#include "backends/onednn/simd/movement.h"
#include "backends/onednn/tune.h"
#include "core/parallel.h"
#include "core/workers.h"

namespace sardonyx::onednn {
namespace {

// Fewer multiplications than this are over before a second thread has started.
constexpr int64_t kMultiplicationsPerThread = 100'000;

int64_t even_part(int64_t total, int64_t most) { return ceil_div(total, ceil_div(total, most)); }

// The share of one thread: a range of rows times a range of panels.
struct Share {
  int64_t first_row;
  int64_t end_row;
  int64_t first_panel;
  int64_t end_panel;
};

// Between how many threads the panels are split; the rows are split between the rest. Each thread reads all
// the weights of its panels and all the inputs of its rows, which costs about as much as these extra ones.
int choose_panel_groups(const PackedProduct& product, int threads) {
  const int64_t kExtraRows = tune("XR", 32);
  const int64_t kExtraColumns = tune("XC", 32);
  const auto cost = [&](int groups) {
    const int64_t columns =
        std::min(ceil_div(product.panels.count(), groups) * product.panels.width, product.panels.columns);
    return (ceil_div(product.rows, threads / groups) + kExtraRows) * (columns + kExtraColumns);
  };
  int best = 1;
  for (int groups = 2; groups <= threads; ++groups) {
    if (threads % groups == 0 && cost(groups) < cost(best)) best = groups;
  }
  return best;
}

class ShareMultiplier {
 public:
  ShareMultiplier(const PackedProduct& product, const Share& share, FunctionRef<void(const Block&)> on_block)
      : product_(product), panels_(product.panels), share_(share), on_block_(on_block) {
    const int64_t kMaxDepth = tune("KC", 768);
    const int64_t kFewRows = tune("MS", 48);
    const int64_t kLeftShare = tune("ML", 60);
    const int64_t columns = (share.end_panel - share.first_panel) * panels_.width;
    weights_stay_cached_ = columns * panels_.depth <= cache_floats() / 2;
    depth_step_ = even_part(panels_.depth, kMaxDepth);
    // Weights that do not stay in the cache should pass through it as seldom as the left operand allows.
    const int64_t most_rows =
        weights_stay_cached_ ? kFewRows : std::max(cache_floats() * kLeftShare / 100 / depth_step_, kFewRows);
    row_step_ = even_part(share.end_row - share.first_row, most_rows);
  }

  void run() const {
    for (int64_t row = share_.first_row; row < share_.end_row; row += row_step_) {
      const int64_t rows = std::min(row_step_, share_.end_row - row);
      for (int64_t k = 0; k < panels_.depth; k += depth_step_) {
        for (int64_t panel = share_.first_panel; panel < share_.end_panel; ++panel)
          multiply_part(row, rows, k, panel);
      }
      if (weights_stay_cached_) {
        const int64_t column = share_.first_panel * panels_.width;
        on_block_({row, rows, column, std::min(share_.end_panel * panels_.width, panels_.columns) - column});
      }
    }
  }

 private:
  int64_t offset_of(int64_t k, int64_t panel) const {
    return panels_.offset_of(panel) + k * panels_.stride_of(panel);
  }

  void multiply_part(int64_t row, int64_t rows, int64_t k, int64_t panel) const {
    const int64_t depth = std::min(depth_step_, panels_.depth - k);
    const int64_t column = panel * panels_.width;
    const bool is_last = k + depth == panels_.depth;
    const float* part = product_.right + offset_of(k, panel);
    const bool is_cached = weights_stay_cached_ && row != share_.first_row;
    const float* upcoming = is_cached ? nullptr : part_after(k, panel);
    simd::multiply_panel({.left = product_.left.from(row, k),
                          .panel = part,
                          .result = product_.result.from(row, column),
                          .rows = rows,
                          .depth = depth,
                          .columns = panels_.columns_of(panel),
                          .finish = finish_of_part(row, column, k == 0, is_last),
                          .upcoming = upcoming != nullptr ? upcoming : part,
                          .upcoming_floats = upcoming != nullptr ? depth * panels_.width : 0});
    if (is_last && !weights_stay_cached_) on_block_({row, rows, column, panels_.columns_of(panel)});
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
  bool weights_stay_cached_;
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
    for (int64_t panel = begin; panel < end; ++panel) {
      const simd::Rows<float> rows{packed + panels.offset_of(panel), panels.stride_of(panel)};
      if (rows.stride != panels.columns_of(panel)) std::fill_n(rows.data, panels.depth * rows.stride, 0.F);
      fill(panel * panels.width, panels.columns_of(panel), rows);
    }
  });
}

void pack_matrix(simd::Rows<const float> from, bool is_transposed, const Panels& panels, float* packed) {
  pack_panels(panels, packed, [&](int64_t column, int64_t columns, simd::Rows<float> panel) {
    if (is_transposed) {
      simd::transpose(from.from(column), panel, columns, panels.depth);
    } else {
      simd::copy_rows(from.from(0, column), panel, panels.depth, columns);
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

void multiply_into_output(const KernelCall& call, simd::Rows<const float> left, int64_t first_row,
                          int64_t rows, const float* right, const Panels& panels, const Epilogue& epilogue) {
  const auto result = simd::Rows<float>{output_floats(call), panels.columns}.from(first_row);
  multiply({left, rows, right, panels, result, epilogue.finish(call).from(first_row, 0)},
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
