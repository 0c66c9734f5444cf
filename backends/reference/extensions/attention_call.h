// What one call of an attention operator has to do, with the operator's own conventions left behind.
#pragma once

#include <optional>

#include "backends/kernel_call.h"
#include "backends/reference/attention/head_rows.h"
#include "backends/reference/attention/rotation.h"
#include "backends/reference/extensions/quantized_cache.h"
#include "ops/extensions/attention/attention.h"

namespace sardonyx::reference {

struct AttentionCall {
  /// Of any of ONNX Runtime's operators.
  static AttentionCall of(const Operation& op, const KernelCall& call);

  /// Queries, keys or values.
  struct Operand : HeadRows {
    /// Where its part of `bias` starts, if it has one.
    std::optional<int64_t> bias_offset;
    /// Those of an RMS normalisation of each row, before it rotates. Empty for none.
    std::vector<double> norm_weights;
    double norm_epsilon = 0;
    /// For keys or values whose cache is quantised.
    std::optional<QuantizedCache> quantization;
  };

  struct Sequence {
    /// How many rows of the past come before the new keys.
    int64_t past = 0;
    /// The keys outside these are padding.
    int64_t first_key = 0;
    int64_t end_key = 0;
    /// The first query's own key is this far after the first new one.
    int64_t query_shift = 0;
    /// How many of the last new tokens are neither cached nor answered.
    int64_t idle_tokens = 0;
    /// How many of the sequence's first keys a sliding cache lacks, before and after the call.
    int64_t evicted_before = 0;
    int64_t evicted_after = 0;
  };

  struct Mask {
    const Tensor* tensor;
    /// For [batch, heads, queries, keys].
    Shape strides;
    /// It holds 0 for each masked key, and not what to add to its score.
    bool is_flags;
    /// Of the first query's row.
    int64_t offset = 0;
  };

  /// For one layout of a block-sparse mask: the blocks of keys that each block of queries sees.
  using BlockLayout = std::vector<Ints>;

  /// How the scores go into the fourth output.
  struct ScoreOutput {
    bool is_after_softmax = false;
    /// Stands for the score of a key that the query does not see.
    double hidden = 0;
  };

  /// Sets `past_key`, `past_value` and `sequences`, for a past that is all in use.
  void take_past(const KernelCall& call, int past_key_input);
  /// `shape` is the tensor's, with its axes in the places of [batch, heads, queries, keys].
  void add_mask(const Tensor& mask, const Shape& shape, bool is_flags);
  /// For [batch or 1, heads or 1, queries, `keys`]. A shape rule cannot always check that, since it can size
  /// the result without knowing how many keys there are.
  void add_score_bias(const Tensor& score_bias, int64_t keys);
  /// For queries, keys and values that lie side by side on the last axis of one tensor.
  void take_side_by_side(const Tensor& tensor, int64_t query_heads, int64_t key_heads);

  Operand query, key, value;
  HeadRows past_key, past_value;
  /// The present is the past with the new rows written into it. Otherwise its unused rows are zeros.
  bool shares_buffer = false;
  /// In a beam search, for each sequence and each row of its past, the sequence whose cache has that row.
  std::vector<Ints> ancestors;
  const Tensor* bias = nullptr;
  std::optional<Rotation> rotation;
  std::vector<Sequence> sequences;
  std::vector<Mask> masks;
  double scale = 1;
  double softcap = 0;
  /// For padding and for flagged keys.
  double masked_score = 0;
  bool causal = false;
  /// Even where causal attention would hide some keys from it.
  bool last_query_sees_all = false;
  /// How many keys a query sees up to its own. Negative for all.
  int64_t window = -1;
  /// The heads take them in turn.
  std::vector<BlockLayout> layouts;
  int64_t block_size = 0;
  /// For each head, the score of one more key, whose value is 0.
  std::vector<double> sinks;
  ScoreOutput score_output;
};

AttentionCall describe_call(const ops::GroupQueryAttention& op, const KernelCall& call);
AttentionCall describe_call(const ops::SparseAttention& op, const KernelCall& call);

/// Writes the result, the present keys and values, and the scores.
void attend(const AttentionCall& attention, const KernelCall& call);

}  // namespace sardonyx::reference
