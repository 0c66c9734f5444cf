// These operators take [batch, heads, length, size], or [batch, length, heads * size] with the number of
// heads as an attribute. Consecutive query heads may share one head of keys and values.
#pragma once

#include <memory>
#include <optional>

#include "core/shape.h"
#include "graph/attribute.h"
#include "graph/operation.h"

namespace sardonyx::ops {

struct Attention {
  static constexpr int kMask = 3, kPastKey = 4, kPastValue = 5, kKeyCounts = 6;

  /// After which step the fourth output takes the scores.
  enum class Stage { Product, Softcap, Mask, Softmax };

  /// What becomes of a query's weights where a plain softmax gives NaN.
  enum class UndefinedWeights { ZerosIfAllHidden, Zeros, Stay };

  std::optional<int64_t> query_heads;
  std::optional<int64_t> key_heads;
  std::optional<float> scale;
  float softcap;
  bool causal;
  /// How many keys before its own position a query sees, and how many after. Negative for all.
  int64_t left_window;
  int64_t right_window;
  /// A mask with too few columns hides the remaining keys. Otherwise it must broadcast.
  bool pads_mask;
  Stage stage;

  // Only a pass sets these.
  /// A mask's columns past the keys are passed over.
  bool crops_mask = false;
  /// A past of length 0 may have any other sizes, as a part of a Concat may.
  bool skips_empty_past = false;
  /// Where it is not that of the queries.
  std::optional<ElementType> result_type;
  UndefinedWeights undefined_weights = UndefinedWeights::ZerosIfAllHidden;
};

std::shared_ptr<const Operation> make_operation(const Attention& attention);

struct FlexAttention {
  std::optional<float> scale;
  std::optional<ElementType> softmax_type;
  /// Either may be null.
  GraphPtr score_modifier;
  GraphPtr probability_modifier;
};

struct RotaryEmbedding {
  std::optional<int64_t> heads;
  /// How many of a head's first elements rotate. 0 is all of them.
  int64_t rotated_size;
  /// The pairs that rotate together are neighbours, not half of `rotated_size` apart.
  bool interleaved;
};

}  // namespace sardonyx::ops
