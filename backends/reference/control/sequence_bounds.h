#pragma once

#include <algorithm>
#include <utility>

#include "core/convert.h"
#include "core/error.h"
#include "graph/attribute.h"

namespace sardonyx::reference {

/// Where each sequence lies among the tokens of a batch.
class SequenceBounds {
 public:
  static SequenceBounds uniform(int64_t batch, int64_t length) {
    Ints starts(batch + 1);
    for (int64_t b = 0; b <= batch; ++b) starts[b] = b * length;
    return SequenceBounds(std::move(starts));
  }

  static SequenceBounds packed(const Tensor& cumulative_lengths, int64_t tokens) {
    Ints starts = widen<int64_t>(cumulative_lengths);
    if (starts.front() != 0 || starts.back() != tokens || !std::ranges::is_sorted(starts))
      invalid_input("the cumulative lengths must rise from 0 to the number of tokens, which is {}", tokens);
    return SequenceBounds(std::move(starts));
  }

  int64_t batch() const { return std::ssize(starts_) - 1; }
  int64_t tokens() const { return starts_.back(); }
  int64_t start(int64_t sequence) const { return starts_[sequence]; }
  int64_t length(int64_t sequence) const { return starts_[sequence + 1] - starts_[sequence]; }

  /// How many of each sequence's first tokens are captured. `counts` is null if none are asked for.
  Ints captured(const Tensor* counts, int64_t capacity) const {
    Ints result = counts != nullptr ? widen<int64_t>(*counts) : Ints(batch());
    for (int64_t b = 0; b < batch(); ++b)
      result[b] = std::clamp<int64_t>(result[b], 0, std::min(capacity, length(b)));
    return result;
  }

 private:
  explicit SequenceBounds(Ints starts) : starts_(std::move(starts)) {}

  Ints starts_;
};

}  // namespace sardonyx::reference
