// The arithmetic of attention on one tile of keys. Neither form packs keys or values, so a KV cache is read
// where it lies.
#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

// For many queries. Each has a lane, so that the softmax needs no sum across lanes. Queries, scores and
// results are transposed: their rows are `width` wide.

/// The least `width` for so many queries, or else the greatest.
int64_t query_lanes_for(int64_t queries);

/// `scores[key] = sum(keys[key][d] * queries[d])`.
void score_lanes(Rows<const float> keys, int64_t count, int64_t size, const float* queries, int64_t width,
                 float* scores);

/// Of each query, over the keys so far.
struct RunningSoftmax {
  float* largest;
  float* sum;
  /// What the earlier results must be multiplied by, now that `largest` has risen.
  float* correction;
};

/// Gives minus infinity to each key, counted from `first_key`, that is outside its query's range.
void hide_lanes(float* scores, int64_t count, int64_t width, std::int32_t first_key,
                const std::int32_t* first, const std::int32_t* end);
/// Turns the scores into weights, which are not yet divided by their sum.
void exponentiate_lanes(float* scores, int64_t count, int64_t width, const RunningSoftmax& running);
/// `results[d] = results[d] * correction + sum(values[key][d] * weights[key])`.
void weigh_lanes(Rows<const float> values, int64_t count, int64_t size, const float* weights, int64_t width,
                 const float* correction, float* results);

// The same for a few queries, with a row for each. They fetch as many rows `upcoming` as they read.

void score_rows(Rows<const float> keys, int64_t count, int64_t size, Rows<const float> queries, int64_t rows,
                Rows<float> scores, Rows<const float> upcoming);
void exponentiate_rows(Rows<float> scores, int64_t count, int64_t rows, const RunningSoftmax& running);
/// Without a `correction` it overwrites the results.
void weigh_rows(Rows<const float> values, int64_t count, int64_t size, Rows<const float> weights,
                int64_t rows, const float* correction, Rows<float> results, Rows<const float> upcoming);

/// The part of a row of an additive mask outside which every key is hidden.
struct MaskSpan {
  int64_t first;
  int64_t end;
  /// Inside, so that nothing needs adding.
  bool is_zero;
};
/// If every key is hidden, the span is the whole.
MaskSpan visible_span(const float* mask, int64_t count, float hides_from);

}  // namespace sardonyx::onednn::simd
