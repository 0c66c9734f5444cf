#include "backends/onednn/kernels/attention/flash_attention.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <vector>

#include "backends/onednn/kernels/attention/rows.h"
#include "backends/onednn/kernels/attention/tiles.h"
#include "backends/onednn/kernels/elementwise/elementwise.h"
#include "backends/onednn/kernels/tasks.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "backends/onednn/kernels/thread_local.h"
#include "core/shape.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();
constexpr int64_t kMostQueries = 64;
// A tile's scores, with the queries and their results, stay in the first-level cache.
constexpr int64_t kKeysInTile = 48;
// Fixed, so that the bits do not depend on the number of threads.
constexpr int64_t kMostKeysInChunk = 4 * kKeysInTile;
constexpr int64_t kEnoughTasks = 64;
// Beyond any distance between a query and a key.
constexpr int64_t kMostKeys = int64_t{1} << 48;

struct BlockMemory : GrowingBuffer {};
struct PartialResults : GrowingBuffer {};

/// Some queries of one head of keys. They count token by token, and within a token head by head.
struct QueryBlock {
  int64_t sequence, key_head, first, count;
};

struct Query {
  int64_t head, token;
};

Query query_of(const FlashAttention& attention, const QueryBlock& block, int64_t index) {
  const int64_t group = attention.queries.heads / attention.keys.heads;
  return {block.key_head * group + (block.first + index) % group, (block.first + index) / group};
}

/// What a query has gathered from some keys: its largest score, the sum of its weights, and the weighted
/// values.
struct Partial {
  static constexpr int64_t kStatistics = 2;

  float* data;

  float& largest() const { return data[0]; }
  float& sum() const { return data[1]; }
  float* values() const { return data + kStatistics; }
};

struct KeyRange {
  int64_t first, end;
};

/// The keys that causality, the windows and the sequence's length leave to a query.
KeyRange sight_of(const FlashAttention& attention, int64_t sequence, int64_t token) {
  const KeySpan& keys = attention.sequences[sequence];
  const int64_t own = keys.first_query + token;
  const bool sees_all =
      attention.right_window < 0 || (attention.last_query_sees_all && token + 1 == attention.queries.length);
  const int64_t end =
      sees_all ? keys.end
               : std::clamp<int64_t>(own + 1 + std::min(attention.right_window, kMostKeys), 0, keys.end);
  return {attention.left_window < 0
              ? 0
              : std::clamp<int64_t>(own - std::min(attention.left_window, kMostKeys), 0, end),
          end};
}

/// Those that some query sees. The others are never read.
KeyRange keys_in_sight(const FlashAttention& attention, int64_t sequence) {
  return {sight_of(attention, sequence, 0).first,
          sight_of(attention, sequence, attention.queries.length - 1).end};
}

// Weights of 0 still pass on a value that is not finite.
void weigh_by_zeros(const FlashAttention& attention, int64_t sequence, int64_t head,
                    std::span<float> result) {
  std::ranges::fill(result, 0);
  std::vector<float> row(result.size());
  for (auto [key, end] = keys_in_sight(attention, sequence); key < end; ++key) {
    simd::read_floats(attention.values.type, attention.values.row(sequence, head, key), std::ssize(row),
                      row.data());
    std::ranges::transform(result, row, result.begin(),
                           [](float sum, float value) { return sum + 0 * value; });
  }
}

/// Merges `count` partial results, which are `stride` apart, and stores the query's result.
void finish(const FlashAttention& attention, int64_t sequence, Query query, Partial first, int64_t count,
            int64_t stride) {
  const int64_t size = attention.values.size;
  const float sink = attention.sinks.empty() ? kHidden : attention.sinks[query.head];
  float largest = sink;
  for (int64_t i = 0; i < count; ++i) largest = std::max(largest, Partial{first.data + i * stride}.largest());
  const auto weight_of = [&](float score) {
    return score == kHidden ? 0 : score == largest ? 1 : std::exp(score - largest);
  };
  float sum = weight_of(sink);
  for (int64_t i = 0; i < count; ++i) {
    const Partial part{first.data + i * stride};
    sum += weight_of(part.largest()) * part.sum();
  }
  float* result = first.values();
  for (int64_t i = 0; i < count; ++i) {
    const Partial part{first.data + i * stride};
    const float factor = sum == 0 ? 0 : weight_of(part.largest()) / sum, *values = part.values();
    for (int64_t d = 0; d < size; ++d) result[d] = (i == 0 ? 0 : result[d]) + factor * values[d];
  }
  if (sum == 0 && attention.hidden_gives_nan && attention.sequences[sequence].end > 0)
    std::fill_n(result, size, std::numeric_limits<float>::quiet_NaN());
  if (std::isnan(sum) && attention.nan_gives_zeros)
    weigh_by_zeros(attention, sequence, query.head / (attention.queries.heads / attention.keys.heads),
                   std::span(result, size));
  simd::write_floats(result, size, attention.results.type,
                     attention.results.row(sequence, query.head, query.token));
}

/// Where it lies, or else as float32 in `spare`.
simd::Rows<const float> read_tile(const Heads& heads, const QueryBlock& block, int64_t first, int64_t count,
                                  float* spare) {
  if (heads.type == ElementType::Float32)
    return {reinterpret_cast<const float*>(heads.row(block.sequence, block.key_head, first)),
            heads.row_stride};
  for (int64_t i = 0; i < count; ++i)
    simd::read_floats(heads.type, heads.row(block.sequence, block.key_head, first + i), heads.size,
                      spare + i * heads.size);
  return {spare, heads.size};
}

/// Passing over a hidden key is exact only if it and its value are finite: a mask is added to the score, and
/// the value multiplied by 0. A tile is read when it is first asked about.
class FiniteTiles {
 public:
  FiniteTiles(const FlashAttention& attention, int64_t keys)
      : attention_(attention),
        tiles_(ceil_div(keys, kKeysInTile)),
        answers_(attention.sequences.size() * attention.keys.heads * tiles_) {}

  /// `spare` has room for a tile.
  bool cover(const QueryBlock& block, KeyRange keys, float* spare) {
    for (int64_t tile = keys.first / kKeysInTile; keys.first < keys.end && tile * kKeysInTile < keys.end;
         ++tile) {
      std::atomic<Answer>& known =
          answers_[(block.sequence * attention_.keys.heads + block.key_head) * tiles_ + tile];
      if (known.load(std::memory_order_relaxed) == Answer::Unknown)
        known.store(is_finite(block, tile * kKeysInTile, spare) ? Answer::Yes : Answer::No,
                    std::memory_order_relaxed);
      if (known.load(std::memory_order_relaxed) == Answer::No) return false;
    }
    return true;
  }

 private:
  enum class Answer : std::uint8_t { Unknown, Yes, No };

  bool is_finite(const QueryBlock& block, int64_t first, float* spare) const {
    const int64_t count = std::min(kKeysInTile, attention_.sequences[block.sequence].end - first);
    return std::ranges::all_of(std::array{&attention_.keys, &attention_.values}, [&](const Heads* heads) {
      return simd::all_finite(read_tile(*heads, block, first, count, spare), count, heads->size);
    });
  }

  const FlashAttention& attention_;
  int64_t tiles_;
  std::vector<std::atomic<Answer>> answers_;
};

/// Takes a block of queries through a range of keys.
class BlockWalk {
 public:
  BlockWalk(const FlashAttention& attention, FiniteTiles& finite_tiles, const QueryBlock& block,
            int64_t first_key, int64_t end_key)
      : attention_(attention),
        finite_tiles_(finite_tiles),
        block_(block),
        has_lanes_(2 * block.count > simd::lanes()),
        width_(has_lanes_ ? simd::query_lanes_for(block.count) : block.count) {
    const int64_t key_size = attention.keys.size, value_size = attention.values.size,
                  widest = std::max(key_size, value_size);
    queries_ = for_this_thread<BlockMemory>().at_least<float>(
        width_ * (key_size + value_size + kKeysInTile) + (kKeysInTile + 2) * widest + Partial::kStatistics);
    results_ = queries_ + width_ * key_size;
    scores_ = results_ + width_ * value_size;
    spare_ = scores_ + width_ * kKeysInTile;
    std::fill(queries_, scores_, 0.F);
    std::fill_n(largest_.begin(), width_, kHidden);
    std::fill_n(sum_.begin(), width_, 0.F);

    const KeyRange in_sight = keys_in_sight(attention, block.sequence);
    first_key = std::max(first_key, in_sight.first);
    end_key = std::max(first_key, std::min(end_key, in_sight.end));
    int64_t first = end_key, end = first_key;
    for (int64_t i = 0; i < width_; ++i) {
      if (i < block.count) take_query(i, first_key, end_key);
      // An idle lane does as the first does.
      if (i >= block.count) std::tie(first_[i], end_[i]) = std::pair(first_[0], end_[0]);
      if (first_[i] < end_[i])
        first = std::min<int64_t>(first, first_[i]), end = std::max<int64_t>(end, end_[i]);
    }
    if (!can_pass_over({first_key, end_key}, {first, end}))
      std::tie(first, end) = std::pair(first_key, end_key);
    for (int64_t key = first; key < end; key += kKeysInTile)
      visit_tile(key, std::min(kKeysInTile, end - key));
  }

  Partial copy_partial(int64_t query, Partial to) const {
    const int64_t size = attention_.values.size;
    to.largest() = largest_[query];
    to.sum() = sum_[query];
    for (int64_t d = 0; d < size; ++d) to.values()[d] = results_[at(query, d, size)];
    return to;
  }

  Partial partial(int64_t query) const { return copy_partial(query, {spare_}); }

 private:
  /// In a matrix that has `size` elements for each query.
  int64_t at(int64_t query, int64_t element, int64_t size) const {
    return has_lanes_ ? element * width_ + query : query * size + element;
  }

  /// Over the keys of `all` that are not `kept`.
  bool can_pass_over(KeyRange all, KeyRange kept) {
    return finite_tiles_.cover(block_, {all.first, kept.first}, spare_) &&
           finite_tiles_.cover(block_, {kept.end, all.end}, spare_);
  }

  const float* bias_row(const ScoreBias& bias, int64_t index) const {
    const Query query = query_of(attention_, block_, index);
    return bias.data + block_.sequence * bias.batch_stride + query.head * bias.head_stride +
           query.token * bias.query_stride;
  }

  void take_query(int64_t index, int64_t first_key, int64_t end_key) {
    const auto [head, token] = query_of(attention_, block_, index);
    const int64_t size = attention_.keys.size;
    attention_.queries.read(block_.sequence, head, token, spare_);
    for (int64_t d = 0; d < size; ++d) queries_[at(index, d, size)] = spare_[d] * attention_.scale;

    const KeyRange sight = sight_of(attention_, block_.sequence, token);
    int64_t end = std::clamp(sight.end, first_key, end_key), first = std::clamp(sight.first, first_key, end);
    is_biased_[index] = !attention_.biases.empty();
    // Of two biases, one might lift what the other hides.
    if (attention_.biases.size() == 1) {
      const simd::MaskSpan span = simd::visible_span(bias_row(attention_.biases[0], index) + first,
                                                     end - first, attention_.biases[0].hides_from);
      if (span.end - span.first == end - first ||
          (simd::all_finite({spare_, 0}, 1, size) &&
           can_pass_over({first, end}, {first + span.first, first + span.end}))) {
        end = first + span.end;
        first += span.first;
        is_biased_[index] = !span.is_zero;
      }
    }
    first_[index] = static_cast<std::int32_t>(first);
    end_[index] = static_cast<std::int32_t>(end);
  }

  simd::Rows<const float> tile_of(const Heads& heads, int64_t first, int64_t count) const {
    return read_tile(heads, block_, first, count, spare_);
  }

  /// Only for prefetching, so it may lie past the end.
  simd::Rows<const float> upcoming(const Heads& heads, int64_t first) const {
    return {reinterpret_cast<const float*>(heads.row(block_.sequence, block_.key_head, first)),
            heads.row_stride * heads.element_bytes() / 4};
  }

  void hide_unlisted_blocks(int64_t index, int64_t first, int64_t count) {
    const auto& [size, visible] = attention_.layouts;
    const auto [head, token] = query_of(attention_, block_, index);
    const auto& listed = visible[head % std::ssize(visible)]
                                [(attention_.sequences[block_.sequence].first_query + token) / size];
    for (int64_t block = first / size, key = 0; key < count; ++block) {
      const int64_t end = std::min((block + 1) * size - first, count);
      if (std::ranges::binary_search(listed, block)) key = end;
      for (; key < end; ++key) scores_[at(index, key, kKeysInTile)] = kHidden;
    }
  }

  void adjust_scores(int64_t first, int64_t count) {
    if (attention_.softcap != 0) {
      const simd::Rows<float> all{scores_, has_lanes_ ? width_ : kKeysInTile};
      const int64_t rows = has_lanes_ ? count : width_, columns = has_lanes_ ? width_ : count;
      const simd::BroadcastRows cap{{&attention_.softcap, 0}, true};
      for (const auto op : {simd::ElementOp::Div, simd::ElementOp::Tanh, simd::ElementOp::Mul})
        simd::apply({op}, all, rows, columns, cap);
    }
    bool is_whole = true;
    for (int64_t i = 0; i < block_.count; ++i) {
      is_whole = is_whole && first_[i] <= first && first + count <= end_[i];
      if (!attention_.layouts.visible.empty()) hide_unlisted_blocks(i, first, count);
      if (!is_biased_[i]) continue;
      for (const ScoreBias& bias : attention_.biases) {
        const float* terms = bias_row(bias, i) + first;
        for (int64_t key = 0; key < count; ++key) scores_[at(i, key, kKeysInTile)] += terms[key];
      }
    }
    if (is_whole) return;
    if (has_lanes_)
      return simd::hide_lanes(scores_, count, width_, static_cast<std::int32_t>(first), first_.data(),
                              end_.data());
    for (int64_t i = 0; i < width_; ++i) {
      for (int64_t key = 0; key < count; ++key) {
        if (first + key < first_[i] || first + key >= end_[i]) scores_[at(i, key, kKeysInTile)] = kHidden;
      }
    }
  }

  void visit_tile(int64_t first, int64_t count) {
    const Heads &keys = attention_.keys, &values = attention_.values;
    const simd::RunningSoftmax running{largest_.data(), sum_.data(), correction_.data()};
    if (has_lanes_) {
      simd::score_lanes(tile_of(keys, first, count), count, keys.size, queries_, width_, scores_);
      adjust_scores(first, count);
      simd::exponentiate_lanes(scores_, count, width_, running);
      simd::weigh_lanes(tile_of(values, first, count), count, values.size, scores_, width_,
                        running.correction, results_);
    } else {
      const simd::Rows<float> scores{scores_, kKeysInTile};
      simd::score_rows(tile_of(keys, first, count), count, keys.size, {queries_, keys.size}, width_, scores,
                       upcoming(values, first));
      adjust_scores(first, count);
      simd::exponentiate_rows(scores, count, width_, running);
      simd::weigh_rows(tile_of(values, first, count), count, values.size, scores, width_, running.correction,
                       {results_, values.size}, upcoming(keys, first + count));
    }
  }

  const FlashAttention& attention_;
  FiniteTiles& finite_tiles_;
  QueryBlock block_;
  /// Whether each query has a lane, and not a row.
  bool has_lanes_;
  int64_t width_;
  float *queries_, *results_, *scores_, *spare_;
  std::array<float, kMostQueries> largest_, sum_, correction_;
  /// The keys that each query sees.
  std::array<std::int32_t, kMostQueries> first_, end_;
  std::array<bool, kMostQueries> is_biased_;
};

int workers_for(int64_t tasks, int64_t elements_in_all) {
  return static_cast<int>(
      std::clamp<int64_t>(std::min(tasks, elements_in_all / kElementsPerTask), 1, worker_count()));
}

}  // namespace

void attend(const FlashAttention& attention) {
  const int64_t key_heads = attention.keys.heads, size = attention.values.size;
  const int64_t queries = attention.queries.heads / key_heads * attention.queries.length;
  if (attention.sequences.empty() || queries == 0 || size == 0) return;
  const int64_t keys = std::ranges::max(attention.sequences, {}, &KeySpan::end).end;
  const int64_t at_once = simd::query_lanes_for(kMostQueries), per_head = ceil_div(queries, at_once);
  const int64_t blocks = std::ssize(attention.sequences) * key_heads * per_head;
  const auto block_at = [&](int64_t index) {
    const int64_t head = index / per_head, first = index % per_head * at_once;
    return QueryBlock{head / key_heads, head % key_heads, first, std::min(at_once, queries - first)};
  };
  // At least two, so that an odd number of heads divides between two threads.
  const int64_t chunk = std::clamp(ceil_div(keys, 2), kKeysInTile, kMostKeysInChunk);
  const int64_t chunks =
      per_head == 1 && blocks < kEnoughTasks ? std::max<int64_t>(ceil_div(keys, chunk), 1) : 1;
  const int workers = workers_for(blocks * chunks, blocks * (keys + 1) * size * std::min(queries, at_once));
  FiniteTiles finite_tiles(attention, keys);

  if (chunks == 1) {
    return run_tasks(workers, blocks, [&](int /*worker*/, int64_t index) {
      const QueryBlock block = block_at(index);
      const BlockWalk walk(attention, finite_tiles, block, 0, keys);
      for (int64_t i = 0; i < block.count; ++i)
        finish(attention, block.sequence, query_of(attention, block, i), walk.partial(i), 1, 0);
    });
  }

  const int64_t stride = Partial::kStatistics + size, task_stride = round_up(queries * stride, 16);
  auto* partials = for_this_thread<PartialResults>().at_least<float>(blocks * chunks * task_stride);
  run_tasks(workers, blocks * chunks, [&](int /*worker*/, int64_t task) {
    const int64_t first = task % chunks * chunk;
    const BlockWalk walk(attention, finite_tiles, block_at(task / chunks), first,
                         std::min(keys, first + chunk));
    for (int64_t i = 0; i < queries; ++i) walk.copy_partial(i, {partials + task * task_stride + i * stride});
  });
  parallel_for(blocks, grain_for(chunks * task_stride), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const QueryBlock block = block_at(index);
      for (int64_t i = 0; i < queries; ++i) {
        finish(attention, block.sequence, query_of(attention, block, i),
               {partials + index * chunks * task_stride + i * stride}, chunks, task_stride);
      }
    }
  });
}

}  // namespace sardonyx::onednn
