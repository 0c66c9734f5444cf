#include "backends/onednn/kernels/gemm/gemm.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "backends/onednn/kernels/gemm/sparse_microkernel.h"
#include "backends/onednn/kernels/tasks.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "core/threads/parallel.h"
#include "core/threads/workers.h"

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

// A range of rows times a range of panels.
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

// Not a `thread_local`, which would be destroyed before the host's exit handlers, and whose first use ends
// the process if memory is short.
simd::NonZeros& non_zeros() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    if (pthread_key_create(&created, [](void* found) { delete static_cast<simd::NonZeros*>(found); }) != 0)
      throw std::bad_alloc();
    return created;
  }();
  if (void* found = pthread_getspecific(key)) return *static_cast<simd::NonZeros*>(found);
  auto found = std::make_unique<simd::NonZeros>();
  if (pthread_setspecific(key, found.get()) != 0) throw std::bad_alloc();
  return *found.release();
}

// Judged by a few rows. An element that is not 0 takes a load beside those of its weights, and finding it
// costs as much as multiplying it by some vectors.
bool has_enough_zeros(const PackedProduct& product, int64_t columns) {
  constexpr int64_t kSamples = 4;
  const int64_t depth = product.panels.depth;
  const int64_t spacing = product.rows / kSamples;
  const simd::Rows<const float> samples{product.left.row(spacing / 2), spacing * product.left.stride};
  const auto found = static_cast<double>(simd::find_non_zeros(samples, kSamples, depth, non_zeros()));
  const auto vectors = [](int64_t floats) { return static_cast<double>(floats) / simd::lanes(); };
  const double loads = 1 + 2 / vectors(product.panels.width * simd::sparse_panels_at_once());
  return found / static_cast<double>(kSamples * depth) * loads + 1.5 / vectors(columns) < 0.9;
}

// Each thread has a share of the product, which is cut into blocks of rows. The last block is cut again, into
// ever smaller pieces, which a thread that finishes early can take over.
class Multiplier {
 public:
  Multiplier(const PackedProduct& product, int threads, FunctionRef<void(const Block&)> on_block)
      : product_(product),
        panels_(product.panels),
        on_block_(on_block),
        panel_groups_(choose_panel_groups(product, threads)),
        row_groups_(threads / panel_groups_) {
    constexpr int64_t kMaxDepth = 768;
    // 32 kB of the widest panel, for the first-level cache, and as many rows as share it well.
    constexpr int64_t kMaxSparseDepth = 128;
    const int64_t sparse_rows = cache_floats() / 8 / kMaxSparseDepth;
    const int64_t rows = ceil_div(product.rows, row_groups_);
    const int64_t columns =
        std::min(ceil_div(panels_.count(), panel_groups_) * panels_.width, panels_.columns);
    weights_stay_cached_ = columns * panels_.depth <= cache_floats() / 2;
    is_sparse_ = product.skips_zeros && has_enough_zeros(product, columns);
    depth_step_ = product.has_integer_pairs
                      ? panels_.depth
                      : even_part(panels_.depth, is_sparse_ ? kMaxSparseDepth : kMaxDepth);
    // Weights that do not stay in the cache should pass through it as seldom as the left operand allows.
    const int64_t dense_rows =
        weights_stay_cached_ ? kRowsToHideReading
                             : std::max<int64_t>(cache_floats() * 3 / 5 / depth_step_, 4 * simd::kTileRows);
    row_step_ = round_up(even_part(rows, is_sparse_ ? sparse_rows : dense_rows), simd::kTileRows);
    row_blocks_ = ceil_div(rows, row_step_);
    pieces_ = threads > 1 ? count_pieces(columns) : 1;
  }

  int64_t tasks_per_thread() const { return row_blocks_ - 1 + pieces_; }

  void run(int64_t task) const {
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
    if (piece.first_row < piece.end_row && piece.first_panel < piece.end_panel) multiply_piece(share, piece);
  }

 private:
  // Each piece goes over the left operand again, which is cheap only while that stays in the cache.
  int64_t count_pieces(int64_t columns) const {
    constexpr int64_t kMaxPieces = 5;
    const int64_t dense_columns = depth_step_ < panels_.depth ? 96 : panels_.width;
    const int64_t fewest_columns =
        std::max(is_sparse_ ? 256 : dense_columns, kMultiplicationsPerThread / (row_step_ * panels_.depth));
    int64_t pieces = 1;
    while (pieces < kMaxPieces && columns >> pieces >= fewest_columns) ++pieces;
    return pieces;
  }

  Share share_of(int64_t thread) const {
    const int64_t row_group = thread / panel_groups_;
    const int64_t panel_group = thread % panel_groups_;
    return {product_.rows * row_group / row_groups_, product_.rows * (row_group + 1) / row_groups_,
            panels_.count() * panel_group / panel_groups_,
            panels_.count() * (panel_group + 1) / panel_groups_};
  }

  int64_t offset_of(int64_t k, int64_t panel) const {
    return panels_.offset_of(panel) + k * panels_.stride_of(panel);
  }

  int64_t panels_at(int64_t panel, const Share& piece) const {
    const int64_t end = panel + (is_sparse_ ? simd::sparse_panels_at_once() : 1);
    return end <= piece.end_panel && end * panels_.width <= panels_.columns ? end - panel : 1;
  }

  void multiply_piece(const Share& share, const Share& piece) const {
    const int64_t row = piece.first_row;
    const int64_t rows = piece.end_row - row;
    const bool is_cached = weights_stay_cached_ && row != share.first_row;
    for (int64_t k = 0; k < panels_.depth; k += depth_step_) {
      const int64_t depth = std::min(depth_step_, panels_.depth - k);
      const bool is_last = k + depth == panels_.depth;
      check_cancelled();
      if (is_sparse_) simd::find_non_zeros(product_.left.from(row, k), rows, depth, non_zeros());
      for (int64_t panel = piece.first_panel, count = 0; panel < piece.end_panel; panel += count) {
        count = panels_at(panel, piece);
        const int64_t column = panel * panels_.width;
        const float* weights = product_.right + offset_of(k, panel);
        const float* prefetch = is_cached ? nullptr : weights_after(share, piece, k, panel + count);
        const simd::PanelProduct part{
            .left = product_.left.from(row, k),
            .panel = weights,
            .result = product_.result.from(row, column),
            .rows = rows,
            .depth = depth,
            .columns = count * panels_.columns_of(panel),
            .finish =
                product_.finish.from(row, column).of_part(product_.result.from(row, column), k == 0, is_last),
            .prefetch = prefetch != nullptr ? prefetch : weights,
            .prefetch_floats = prefetch != nullptr ? depth * panels_.width : 0};
        multiply_part(part);
        if (is_last && !weights_stay_cached_) on_block_({row, rows, column, part.columns});
      }
    }
    const int64_t column = piece.first_panel * panels_.width;
    if (weights_stay_cached_)
      on_block_({row, rows, column, std::min(piece.end_panel * panels_.width, panels_.columns) - column});
  }

  void multiply_part(const simd::PanelProduct& part) const {
    if (is_sparse_) return simd::multiply_sparse_panels(non_zeros(), part, panels_.offset_of(1));
    product_.has_integer_pairs ? simd::multiply_integer_panel(part) : simd::multiply_panel(part);
  }

  const float* weights_after(const Share& share, const Share& piece, int64_t k, int64_t next_panel) const {
    if (next_panel < piece.end_panel) return product_.right + offset_of(k, next_panel);
    if (k + depth_step_ < panels_.depth)
      return product_.right + offset_of(k + depth_step_, piece.first_panel);
    if (next_panel < share.end_panel) return product_.right + offset_of(0, next_panel);
    const float* right = piece.end_row < share.end_row ? product_.right : product_.next_right;
    return right != nullptr ? right + offset_of(0, share.first_panel) : nullptr;
  }

  const PackedProduct& product_;
  const Panels& panels_;
  FunctionRef<void(const Block&)> on_block_;
  int panel_groups_;
  int row_groups_;
  bool weights_stay_cached_;
  bool is_sparse_;
  int64_t depth_step_;
  int64_t row_step_;
  int64_t row_blocks_;
  int64_t pieces_;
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

const float* packed_matrices(Planner& planner, ValueId weights, bool is_transposed, const Panels& panels) {
  const ConstantPtr& constant = planner.graph()[weights].constant;
  const int64_t size = panels.depth * panels.columns;
  // By bytes, since levels of a few bits are packed a word at a time.
  const int64_t count = static_cast<int64_t>(constant->byte_size() / sizeof(float)) / size;
  const auto pack = [=](const float* from, float* to) {
    for (int64_t i = 0; i < count; ++i) {
      pack_matrix({from + i * size, is_transposed ? panels.depth : panels.columns}, is_transposed, panels,
                  to + i * panels.floats());
    }
  };
  const std::string format =
      fmt::format("{} by {} in panels{}", panels.depth, panels.columns, is_transposed ? ", transposed" : "");
  return planner.weights().rearranged(constant, format, count * panels.floats(), pack);
}

void multiply(const PackedProduct& product, FunctionRef<void(const Block&)> on_block) {
  // A product of few rows takes as long as reading its weights.
  const int64_t work = std::max<int64_t>(product.rows, 8) * product.panels.floats();
  const auto threads =
      static_cast<int>(std::clamp<int64_t>(work / kMultiplicationsPerThread, 1, worker_count()));
  const Multiplier multiplier(product, threads, on_block);
  run_tasks(threads, threads * multiplier.tasks_per_thread(),
            [&](int /*worker*/, int64_t task) { multiplier.run(task); });
}

void multiply(const PackedProduct& product) {
  multiply(product, [](const Block&) {});
}

PackedWeights& PackedWeights::skip_zeros_of(Planner& planner, ValueId input, ValueId weights, int64_t rows) {
  // Finding the zeros, and bringing a panel into the first-level cache, must be shared by enough work.
  const Node* producer = planner.graph()[input].producer;
  if (producer == nullptr || !producer->is("Relu") || rows < 16 || panels.columns < 128 || panels.depth < 64)
    return *this;
  skips_zeros = planner.weights().is_finite(planner.graph()[weights].constant);
  return *this;
}

void multiply_into_output(const KernelCall& call, simd::Rows<const float> left, int64_t first_row,
                          int64_t rows, const PackedWeights& weights, const Epilogue& epilogue) {
  const auto result = simd::Rows<float>{output_floats(call), weights.panels.columns}.from(first_row);
  const simd::TileEpilogue finish = epilogue.tile_epilogue(call).from(first_row, 0);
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
