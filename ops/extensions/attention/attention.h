#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/nn/attention.h"

namespace sardonyx::ops {

/// Queries, keys and values are [batch, length, heads * size]. Keys and values may instead be [batch, heads,
/// length, size], or come packed with the input before them: as [batch, length, heads, 2 or 3, size], or for
/// DecoderMaskedMultiHeadAttention side by side on the last axis.
struct MultiHeadAttention {
  static constexpr std::string_view kName = "com.microsoft.MultiHeadAttention";
  /// The same for a single query, with the inputs in another order.
  static constexpr std::string_view kDecoderName = "com.microsoft.DecoderMaskedMultiHeadAttention";

  /// Which input is which. The past values follow the past keys.
  struct Inputs {
    int bias, mask, score_bias, past_key, past_length, beam_width, indirection;
  };

  Inputs inputs;
  std::int64_t heads;
  std::optional<float> scale;
  /// What is added to the score of a masked key.
  float masked_score;
  bool causal;
  bool is_decoder;
  /// The past is a buffer of which `past_length` rows are in use, and the present is that buffer.
  bool shares_buffer;
};

/// What GroupQueryAttention and SparseAttention share. Without keys and values, the first input has them
/// after the queries on its last axis. The past may be longer than what is in use of it.
struct GroupedHeads {
  static constexpr int kPastKey = 3, kPastValue = 4;

  std::int64_t query_heads;
  std::int64_t key_heads;
  std::optional<float> scale;
  bool rotates;
  bool interleaved;
};

/// With keys and values of length 0 it borrows another layer's cache, which has the new tokens already.
struct GroupQueryAttention : GroupedHeads {
  static constexpr std::string_view kName = "com.microsoft.GroupQueryAttention";
  static constexpr int kLastPositions = 5, kTotalLength = 6, kCosines = 7, kSines = 8, kPositions = 9,
                       kScoreBias = 10, kSinks = 11, kKeyScale = 12, kValueScale = 13, kQueryNorm = 14,
                       kKeyNorm = 15, kQueryLengths = 16;

  enum class Scales { None, PerTensor, PerChannel };
  enum class ScoreOutput { None, BeforeSoftmax, AfterSoftmax };

  bool causal = true;
  float softcap = 0;
  /// How many keys a query sees, its own included. Negative for all.
  std::int64_t window = -1;
  /// The cache keeps its length, and evicts keys that have left the window.
  bool slides = false;
  /// Adds 1 to the denominator of the softmax.
  bool smooth = false;
  /// Of a quantised KV cache, or else 0.
  std::int64_t cache_bits = 0;
  Scales key_scales = Scales::None, value_scales = Scales::None;
  float query_epsilon = 0, key_epsilon = 0;
  ScoreOutput score_output = ScoreOutput::None;
};

/// Causal, and a block of queries sees only the blocks of keys that its head's layout lists, in CSR form.
struct SparseAttention : GroupedHeads {
  static constexpr std::string_view kName = "com.microsoft.SparseAttention";
  static constexpr int kRowStarts = 5, kColumns = 6, kTotalLength = 7, kKeyCounts = 8, kCosines = 9,
                       kSines = 10;

  std::int64_t block_size;
};

/// Takes the input, the positions or only the first of them, the cosines and the sines. Its attribute struct
/// is the standard operator's.
inline constexpr std::string_view kRotaryExtension = "com.microsoft.RotaryEmbedding";

/// A token has a position in time, height and width, and each pair that rotates follows one of the three.
struct MultimodalRotaryEmbedding : RotaryEmbedding {
  static constexpr std::string_view kName = "com.microsoft.MRotaryEmbedding";

  /// How many pairs follow each.
  std::array<std::int64_t, 3> sections;
  /// They take turns, instead of lying one after another.
  bool alternates;
  /// Multiplies the cosines and the sines.
  float scale;
};

}  // namespace sardonyx::ops
