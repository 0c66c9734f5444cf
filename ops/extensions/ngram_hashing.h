#pragma once

#include <cstdint>

namespace sardonyx::ops {

/// Engram's hashes of the 2-gram, the 3-gram and so on that end at each token. Both forms of the operator are
/// parsed into the inputs of VarlenNGramHashMapping. Without cumulative lengths the ids are [batch, length].
struct NGramHashMapping {
  static constexpr int kMultipliers = 1, kVocabularySizes = 2, kCumulativeLengths = 3, kPastIds = 4,
                       kHeadOffsets = 5, kEos = 6, kSegments = 7, kPastSegments = 8, kCaptureCount = 9;
  static constexpr int kPresentIds = 1, kPresentSegments = 2, kStateUpdate = 3;

  /// How many earlier tokens the longest n-gram has.
  int64_t history;
  int64_t heads_per_ngram;
  int64_t pad_id;
  bool resets_on_eos;
  int64_t capture_capacity = 0;
};

}  // namespace sardonyx::ops
