#include "backends/onednn/kernels/gemm/blocking.h"

#include "backends/onednn/kernels/caches.h"
#include "backends/onednn/kernels/tasks.h"

namespace sardonyx::onednn {
namespace {

// Fewer multiplications than this are over before a second thread has started.
constexpr int64_t kMultiplicationsPerThread = 100'000;

int64_t even_part(int64_t total, int64_t most) { return ceil_div(total, ceil_div(total, most)); }

// A range of rows times a range of panels.
struct Share {
  int64_t first_row;
  int64_t end_row;
  int64_t first_panel;
  int64_t end_panel;
};

// A product of few rows takes as long as reading its weights.
int choose_threads(const GemmSizes& sizes) {
  const int64_t work = std::max<int64_t>(sizes.m, 8) * sizes.panels.size();
  return static_cast<int>(std::clamp<int64_t>(work / kMultiplicationsPerThread, 1, worker_count()));
}

int64_t columns_in_group(const Panels& panels, int groups) {
  return std::min(ceil_div(panels.count(), groups) * panels.width, panels.n);
}

// Between how many threads the panels are split; the rows are split between the rest.
int choose_panel_groups(const GemmSizes& sizes, int threads) {
  // A thread that keeps its rows from layer to layer finds them in its own cache.
  if (sizes.m >= threads * sizes.rows_to_hide_reading) return 1;
  // Reading the weights of its panels, or the inputs of its rows, costs a thread about this many more.
  constexpr int64_t kExtra = 32;
  const auto cost = [&](int groups) {
    return (ceil_div(sizes.m, threads / groups) + kExtra) * (columns_in_group(sizes.panels, groups) + kExtra);
  };
  int best = 1;
  for (int groups = 2; groups <= threads; ++groups) {
    if (threads % groups == 0 && cost(groups) < cost(best)) best = groups;
  }
  return best;
}

int64_t choose_k_step(const GemmSizes& sizes) {
  const int64_t most =
      sizes.sparse_panels > 0 ? caches().l1 / (simd::kWidestPanel * sizes.b_bytes) : sizes.most_k;
  // Whole words, for weights of any number of bits.
  return std::min(round_up(even_part(sizes.panels.k, most), 16), sizes.panels.k);
}

class Blocking {
 public:
  Blocking(const GemmSizes& sizes, int threads)
      : sizes_(sizes),
        panels_(sizes.panels),
        panel_groups_(choose_panel_groups(sizes, threads)),
        row_groups_(threads / panel_groups_),
        k_step_(choose_k_step(sizes)) {
    const int64_t rows = ceil_div(sizes.m, row_groups_);
    const int64_t columns = columns_in_group(panels_, panel_groups_);
    b_stays_cached_ = columns * panels_.k * sizes.b_bytes <= caches().l2 / 2;
    row_step_ = round_up(even_part(rows, most_rows()), sizes.tile_rows);
    row_blocks_ = ceil_div(rows, row_step_);
    pieces_ = threads > 1 ? count_pieces(columns) : 1;
  }

  int64_t tasks_per_thread() const { return row_blocks_ - 1 + pieces_; }

  void run(int worker, int64_t task, FunctionRef<void(const PanelStep&)> multiply,
           FunctionRef<void(const Block&)> on_block) const {
    const Share share = share_of(task / tasks_per_thread());
    const int64_t block = std::min(task % tasks_per_thread(), row_blocks_ - 1);
    Share piece = share;
    piece.first_row += block * row_step_;
    piece.end_row = std::min(piece.first_row + row_step_, share.end_row);
    if (block == row_blocks_ - 1) {
      const int64_t index = task % tasks_per_thread() - block;
      const int64_t panels = share.end_panel - share.first_panel;
      piece.first_panel = share.end_panel - (panels >> index);
      if (index + 1 < pieces_) piece.end_panel -= panels >> (index + 1);
    }
    if (piece.first_row < piece.end_row && piece.first_panel < piece.end_panel)
      run_piece(worker, share, piece, multiply, on_block);
  }

 private:
  int64_t most_rows() const {
    const int64_t rows_in_l2 = caches().l2 / (k_step_ * sizes_.a_bytes);
    if (sizes_.sparse_panels > 0) return std::max<int64_t>(rows_in_l2 / 8, simd::kTileRows);
    // Weights that do not stay in the cache should pass through it as seldom as A allows.
    const int64_t fitting = std::max<int64_t>(rows_in_l2 * 3 / 5, 4 * simd::kTileRows);
    return b_stays_cached_ ? std::min(fitting, sizes_.rows_to_hide_reading) : fitting;
  }

  // Each piece goes over A again, which is cheap only while that stays in the cache.
  int64_t count_pieces(int64_t columns) const {
    constexpr int64_t kMaxPieces = 5;
    const int64_t dense_columns = k_step_ < panels_.k ? 96 : panels_.width;
    const int64_t fewest_columns = std::max(sizes_.sparse_panels > 0 ? 256 : dense_columns,
                                            kMultiplicationsPerThread / (row_step_ * panels_.k));
    int64_t pieces = 1;
    while (pieces < kMaxPieces && columns >> pieces >= fewest_columns) ++pieces;
    return pieces;
  }

  Share share_of(int64_t thread) const {
    const int64_t row_group = thread / panel_groups_;
    const int64_t panel_group = thread % panel_groups_;
    // The caller's thread starts first, so an odd panel is its.
    return {sizes_.m * row_group / row_groups_, sizes_.m * (row_group + 1) / row_groups_,
            ceil_div(panels_.count() * panel_group, panel_groups_),
            ceil_div(panels_.count() * (panel_group + 1), panel_groups_)};
  }

  int64_t panels_at(int64_t panel, const Share& piece) const {
    const int64_t end = panel + std::max(sizes_.sparse_panels, 1);
    return end <= piece.end_panel && end * panels_.width <= panels_.n ? end - panel : 1;
  }

  void run_piece(int worker, const Share& share, const Share& piece,
                 FunctionRef<void(const PanelStep&)> multiply,
                 FunctionRef<void(const Block&)> on_block) const {
    const int64_t row = piece.first_row, rows = piece.end_row - row;
    const bool is_cached = b_stays_cached_ && row != share.first_row;
    for (int64_t first_k = 0; first_k < panels_.k; first_k += k_step_) {
      const int64_t k = std::min(k_step_, panels_.k - first_k);
      check_cancelled();
      for (int64_t panel = piece.first_panel, count = 0; panel < piece.end_panel; panel += count) {
        count = panels_at(panel, piece);
        const Block block{row, rows, panel * panels_.width, count * panels_.columns_of(panel)};
        const bool is_last = first_k + k == panels_.k && panel + count == piece.end_panel;
        multiply({block, first_k, k, worker, panel == piece.first_panel, is_last,
                  panels_.offset_of(panel, first_k),
                  is_cached ? PanelStep::kCached : offset_after(share, piece, first_k, panel + count)});
        if (first_k + k == panels_.k && !b_stays_cached_) on_block(block);
      }
    }
    const int64_t column = piece.first_panel * panels_.width;
    if (b_stays_cached_)
      on_block({row, rows, column, std::min(piece.end_panel * panels_.width, panels_.n) - column});
  }

  int64_t offset_after(const Share& share, const Share& piece, int64_t first_k, int64_t next_panel) const {
    if (next_panel < piece.end_panel) return panels_.offset_of(next_panel, first_k);
    if (first_k + k_step_ < panels_.k) return panels_.offset_of(piece.first_panel, first_k + k_step_);
    if (next_panel < share.end_panel) return panels_.offset_of(next_panel);
    return panels_.offset_of(share.first_panel) + (piece.end_row < share.end_row ? 0 : panels_.size());
  }

  const GemmSizes& sizes_;
  const Panels& panels_;
  int panel_groups_;
  int row_groups_;
  int64_t k_step_;
  bool b_stays_cached_;
  int64_t row_step_;
  int64_t row_blocks_;
  int64_t pieces_;
};

}  // namespace

int64_t most_k_in_l1() { return caches().l1 * 9 / 16 / (simd::kTileRows * int64_t{sizeof(float)}); }

int64_t columns_for_each_thread(const GemmSizes& sizes) {
  return columns_in_group(sizes.panels, choose_panel_groups(sizes, choose_threads(sizes)));
}

void for_each_panel_step(const GemmSizes& sizes, FunctionRef<void(const PanelStep&)> multiply,
                         FunctionRef<void(const Block&)> on_block) {
  const int threads = choose_threads(sizes);
  const Blocking blocking(sizes, threads);
  run_tasks(threads, threads * blocking.tasks_per_thread(),
            [&](int worker, int64_t task) { blocking.run(worker, task, multiply, on_block); });
}

}  // namespace sardonyx::onednn
