// Queries, keys and values where they lie, and what is done to a row before it is used.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sardonyx/element_type.h"

namespace sardonyx::onednn {

using std::int64_t;

/// [batch, heads, length, size] of float32, float16 or bfloat16. Strides are in elements.
struct Heads {
  std::byte* data = nullptr;
  ElementType type = ElementType::Float32;
  int64_t heads = 0, length = 0, size = 0;
  int64_t batch_stride = 0, head_stride = 0, row_stride = 0;

  int64_t element_bytes() const { return type == ElementType::Float32 ? 4 : 2; }
  std::byte* row(int64_t sequence, int64_t head, int64_t index) const {
    return data + (sequence * batch_stride + head * head_stride + index * row_stride) * element_bytes();
  }
};

/// For rotary position embedding.
struct Angles {
  /// Tables of the rows' type, with `stride` elements for each position.
  const std::byte *cosines = nullptr, *sines = nullptr;
  int64_t stride = 0;
  int64_t pairs = 0;
  bool interleaved = false;
  /// Of each token of each sequence.
  std::vector<int64_t> positions;
};

/// Rows as the model gives them. Each gets its bias, is normalised and rotates, where those are set.
struct Projection : Heads {
  /// For all heads, of the rows' type.
  const std::byte* bias = nullptr;
  /// Of an RMS normalisation, for one head.
  const std::byte* gain = nullptr;
  float epsilon = 0;
  const Angles* angles = nullptr;

  bool is_plain() const { return bias == nullptr && gain == nullptr && angles == nullptr; }
  /// `to` takes the row, and has as much room again to work in.
  void read(int64_t sequence, int64_t head, int64_t index, float* to) const;
};

/// Which rows of one sequence's keys are which.
struct KeySpan {
  /// How many come before the new ones.
  int64_t past;
  /// Those from here on are padding.
  int64_t end;
  /// The first query's own key.
  int64_t first_query;
};

/// Writes `fresh` into `present`, after each sequence's past. Unless `past` is null, as it is where the two
/// are one, it also copies `past`: all its rows if `keeps_unused`, and else those in use, with zeros after
/// them.
void append_rows(const Heads* past, const Projection& fresh, std::span<const KeySpan> sequences,
                 const Heads& present, bool keeps_unused);

}  // namespace sardonyx::onednn
