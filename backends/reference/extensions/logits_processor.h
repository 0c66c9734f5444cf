// What a search does to the scores of the next token before it chooses: penalties, bans and the temperature.
#pragma once

#include <span>

#include "backends/kernel_call.h"
#include "core/convert.h"
#include "ops/extensions/generation.h"

namespace sardonyx::reference {

/// The number in an optional input.
template <ComputeType T>
T setting(const KernelCall& call, int input, T fallback) {
  return call.has_input(input) ? scalar_of<T>(call.input(input)) : fallback;
}

/// The tokens that, put after `sequence`, would repeat one of its n-grams of `size`.
Ints repeating_tokens(std::span<const int64_t> sequence, int64_t size, const RunContext& context);

class LogitsProcessor {
 public:
  /// Throws when the node's inputs do not suit the vocabulary.
  LogitsProcessor(const ops::Search& op, const KernelCall& call, int64_t vocabulary_size);

  /// For the token after `sequence`, which continues prompt `batch` and has had `step` tokens added.
  void apply(std::span<float> scores, const Ints& sequence, int64_t batch, int64_t step) const;

 private:
  /// Empty when the input is absent.
  std::span<const std::int32_t> row_of(int input, int64_t row) const;

  const ops::Search& op_;
  const KernelCall& call_;
  int64_t min_length_;
  float repetition_penalty_;
  float temperature_;
  bool has_timestamps_;
};

}  // namespace sardonyx::reference
