// The recurrence and the convolution behind every form of linear attention.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/kernel_call.h"
#include "backends/reference/control/sequence_bounds.h"
#include "core/function_ref.h"
#include "ops/nn/linear_attention.h"

namespace sardonyx::reference {

/// An operand as [tokens, heads, size].
struct TokenHeads {
  /// From a tensor with a row for each token, beginning at column `first`.
  static TokenHeads read(const Tensor& tensor, int64_t tokens, int64_t heads, int64_t size,
                         int64_t first = 0);

  /// The head that serves `head` out of `count`, which is a multiple of `heads`.
  std::span<const double> serving(int64_t token, int64_t head, int64_t count) const {
    return std::span(values).subspan((token * heads + head / (count / heads)) * size, size);
  }

  int64_t heads, size;
  std::vector<double> values;
};

/// Each head of values has a state of [key size, value size]. A token decays it, and stores the value under
/// the key. The delta rules store only a share, beta, of what the state does not already recall.
struct Recurrence {
  /// What one token has done to one head's state.
  struct Step {
    int64_t sequence, position, head;
    /// The row that was stored under the key.
    std::span<const double> delta;
    std::span<const double> state;
  };

  /// Advances `states`, which is [batch, value heads, key size, value size]. Several threads call `observe`.
  void run(const SequenceBounds& sequences, std::span<double> states, Tensor& output,
           const RunContext& context, FunctionRef<void(const Step&)> observe) const;

  TokenHeads query, key, value;
  /// The logarithm of what is kept, of the whole state or of each row.
  std::optional<TokenHeads> decay;
  std::optional<TokenHeads> beta;
  std::optional<float> scale;
};

/// The pointers may be null.
struct CausalConvTensors {
  const Tensor &input, &weights;
  const Tensor *bias, *past;
  Tensor& output;
  Tensor* present;
  /// Of the input and the output. The operator gives the layout of the states.
  bool channels_last;
};

void convolve_causally(const ops::CausalConvWithState& op, const CausalConvTensors& tensors,
                       const SequenceBounds& sequences, const RunContext& context);

void linear_attention(const ops::LinearAttention& op, const KernelCall& call);
void causal_conv(const ops::CausalConvWithState& op, const KernelCall& call);

}  // namespace sardonyx::reference
