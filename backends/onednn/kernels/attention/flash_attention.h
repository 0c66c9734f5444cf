// Attention tile by tile, with a running softmax, so that its memory does not grow with the number of keys.
//
// The query heads that share a head of keys go through it together. A block of queries visits only the tiles
// that one of them sees. If there are few queries, as for one token, the threads share the keys instead.
#pragma once

#include <limits>
#include <vector>

#include "backends/onednn/kernels/attention/heads.h"

namespace sardonyx::onednn {

/// Added to the scores. It has a column for each key.
struct ScoreBias {
  const float* data;
  int64_t batch_stride, head_stride, query_stride;
  /// A number this low or lower leaves its key no weight beside any that has a higher one.
  float hides_from = std::numeric_limits<float>::lowest() / 10;
};

/// A query sees only the blocks of keys that are listed for its own block.
struct BlockLayouts {
  int64_t block_size = 0;
  /// By layout and block of queries, each sorted. The heads take turns at the layouts.
  std::vector<std::vector<std::vector<int64_t>>> visible;
};

struct FlashAttention {
  Projection queries;
  Heads keys, values, results;
  std::vector<KeySpan> sequences;
  std::vector<ScoreBias> biases;
  /// Empty if attention is dense.
  BlockLayouts layouts;
  float scale = 1;
  /// Scores become `softcap * tanh(score / softcap)`, unless it is 0.
  float softcap = 0;
  /// How many keys a query sees before its own, and how many after. Negative for all.
  int64_t left_window = -1, right_window = -1;
  /// Whatever the right window says.
  bool last_query_sees_all = false;
  /// Whether a query that sees no key gets NaN, and whether one whose scores are NaN gets weights of 0.
  bool hidden_gives_nan = false, nan_gives_zeros = false;
  /// For each head, the score of one more key, whose value is 0.
  std::vector<float> sinks;
};

/// There must be fewer than 2^31 keys.
void attend(const FlashAttention& attention);

}  // namespace sardonyx::onednn
