// What every kind of attention agrees on about its scores.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

#include "core/convert.h"
#include "core/error.h"

namespace sardonyx::reference {

/// The score of a key that a query does not see.
inline constexpr double kHiddenScore = -std::numeric_limits<double>::infinity();

inline double score_scale(std::optional<float> given, int64_t head_size) {
  return given ? *given : 1 / std::sqrt(static_cast<double>(std::max<int64_t>(head_size, 1)));
}

/// Turns one query's scores into weights. If every key is hidden it attends to nothing: zeros, and not 0/0.
template <class T, class Softmax>
void scores_to_weights(std::span<T> row, Softmax softmax) {
  if (std::ranges::all_of(row, [](T score) { return score == static_cast<T>(kHiddenScore); })) {
    std::ranges::fill(row, 0);
  } else {
    softmax(row);
  }
}

/// For each sequence, how many of its `keys` are not padding.
inline std::vector<int64_t> unpadded_key_counts(const Tensor& given, int64_t keys) {
  std::vector<int64_t> counts = widen<int64_t>(given);
  for (const int64_t count : counts) {
    if (count < 0 || count > keys)
      invalid_input("nonpad_kv_seqlen has {}, but there are {} keys", count, keys);
  }
  return counts;
}

}  // namespace sardonyx::reference
