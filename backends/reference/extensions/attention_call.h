// What one call of an attention operator has to do, with the operator's own conventions left behind.
#pragma once

#include <memory>
#include <optional>

#include "backends/kernel_call.h"
#include "backends/reference/head_rows.h"
#include "backends/reference/rotation.h"
#include "core/function_ref.h"

namespace sardonyx::reference {

struct AttentionCall {
  /// Of MultiHeadAttention, GroupQueryAttention, or the standard Attention without its fourth output.
  static AttentionCall of(const Operation& op, const KernelCall& call);

  /// Queries, keys or values.
  struct Operand : HeadRows {
    /// Where its part of `bias` starts, if it has one.
    std::optional<int64_t> bias_offset;
  };

  struct Sequence {
    /// How many rows of the past come before the new keys.
    int64_t past = 0;
    /// The keys outside these are padding.
    int64_t first_key = 0;
    int64_t end_key = 0;
  };

  struct Mask {
    const Tensor* tensor;
    /// For [batch, heads, queries, keys].
    Shape strides;
    /// It holds 0 for each masked key, and not what to add to its score.
    bool is_flags;
  };

  Operand query, key, value;
  HeadRows past_key, past_value;
  const Tensor* bias = nullptr;
  std::optional<Rotation> rotation;
  std::vector<Sequence> sequences;
  std::vector<Mask> masks;
  double scale = 1;
  double softcap = 0;
  /// For padding and for flagged keys.
  double masked_score = 0;
  bool causal = false;
  int64_t window = -1;
  /// For each head, the score of one more key, whose value is 0.
  std::vector<double> sinks;
};

/// The arithmetic of attention, for one thread. All matrices are dense and row-major.
template <class T>
class HeadArithmetic {
 public:
  virtual ~HeadArithmetic() = default;

  /// Both have `count` rows, and stay as they are until the next call.
  virtual void set_head(std::span<const T> keys, std::span<const T> values, int64_t count) = 0;
  virtual void score(std::span<const T> queries, int64_t rows, std::span<T> scores) = 0;
  virtual void softmax(std::span<T> row) = 0;
  virtual void weigh(std::span<const T> weights, int64_t rows, std::span<T> results) = 0;
};

/// Writes the result and the present keys and values.
template <class T>
void attend(const AttentionCall& attention, const KernelCall& call,
            FunctionRef<std::unique_ptr<HeadArithmetic<T>>()> make_arithmetic);

}  // namespace sardonyx::reference
