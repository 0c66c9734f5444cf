// What the readers of the attention operators share. The shape rule has not seen the inputs that grow with
// the KV cache, so these check them.
#pragma once

#include <optional>

#include "backends/kernel_call.h"
#include "backends/onednn/kernels/attention/flash_attention.h"

namespace sardonyx::onednn {

/// [batch, heads, length, size] or, with the number of `heads`, [batch, length, heads * size].
Heads heads_of(const Tensor& tensor, int64_t heads = 0);

/// For each token of each sequence: from [batch or 1, length or 1], or counting up from the first element.
Ints positions_of(const Tensor& given, int64_t batch, int64_t length, bool counts_up);
/// Each must be one of the tables' rows.
void require_positions(const Ints& positions, int64_t rows);

/// One call of any of the operators, with that operator's conventions left behind.
struct AttentionOperands {
  explicit AttentionOperands(const KernelCall& kernel_call)
      : call(kernel_call), batch(call.input(0).shape()[0]) {}
  AttentionOperands(const AttentionOperands&) = delete;
  AttentionOperands& operator=(const AttentionOperands&) = delete;

  /// For when the queries, keys and values are set. Takes all of the past to be in use.
  void take_past(int past_key_input, std::optional<float> scale, bool skips_empty_past = false);
  /// `shape` has the axes of [batch, heads, queries, keys]. Each element of a boolean or, with a
  /// `masked_score`, of any tensor says whether its key is seen. Columns past the keys are passed over.
  void add_bias(const Tensor& tensor, const Shape& shape, int64_t key_count,
                std::optional<float> masked_score = {});
  /// The same for [batch or 1, heads or 1, queries or 1, `key_count`], which is checked.
  void add_score_bias(const Tensor& tensor, int64_t key_count);
  /// Memory for a bias that no input holds as it is needed.
  std::span<float> make_bias(const Shape& shape);

  const KernelCall& call;
  int64_t batch;
  /// Its keys and values are not yet set.
  FlashAttention attention;
  Projection keys, values;
  Angles angles;
  const Tensor *past_keys = nullptr, *past_values = nullptr;
  int64_t past_length = 0, present_length = 0;
  /// The rows of the past that are not in use stay as they are. Otherwise a copy has zeros there.
  bool keeps_unused_rows = false;

 private:
  void add_dense_bias(const float* data, const Shape& shape);

  std::vector<Tensor> biases_;
};

void read_attention(const Operation& op, AttentionOperands& operands);
void read_multi_head_attention(const Operation& op, AttentionOperands& operands);
void read_group_query_attention(const Operation& op, AttentionOperands& operands);
void read_sparse_attention(const Operation& op, AttentionOperands& operands);

}  // namespace sardonyx::onednn
