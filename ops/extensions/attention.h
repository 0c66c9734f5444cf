#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sardonyx::ops {

/// Queries, keys and values are [batch, length, heads * size]. Keys and values may instead be [batch, heads,
/// length, size], or come packed with the input before them as [batch, length, heads, 2 or 3, size].
struct MultiHeadAttention {
  static constexpr std::string_view kName = "com.microsoft.MultiHeadAttention";
  static constexpr int kBias = 3, kMask = 4, kScoreBias = 5, kPastKey = 6, kPastValue = 7;

  std::int64_t heads;
  std::optional<float> scale;
  /// What is added to the score of a masked key.
  float masked_score;
  bool causal;
};

/// Always causal. Without keys and values, the first input has them after the queries on its last axis. The
/// past may be longer than what is in use of it, which each sequence's last position tells.
struct GroupQueryAttention {
  static constexpr std::string_view kName = "com.microsoft.GroupQueryAttention";
  static constexpr int kPastKey = 3, kPastValue = 4, kLastPositions = 5, kTotalLength = 6, kCosines = 7,
                       kSines = 8, kPositions = 9, kScoreBias = 10, kSinks = 11;

  std::int64_t query_heads;
  std::int64_t key_heads;
  std::optional<float> scale;
  float softcap;
  /// How many keys a query sees, its own included. Negative for all.
  std::int64_t window;
  bool rotates;
  bool interleaved;
  /// Adds 1 to the denominator of the softmax.
  bool smooth;
};

/// Takes the input, the positions or only the first of them, the cosines and the sines. Its attribute struct
/// is the standard operator's.
inline constexpr std::string_view kRotaryExtension = "com.microsoft.RotaryEmbedding";

}  // namespace sardonyx::ops
