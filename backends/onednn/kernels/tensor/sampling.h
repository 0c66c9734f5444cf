// Rows that are picked, or mixed, from other rows: the pixels of a resized or padded image, for instance.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// Row `i` of `to` becomes the `columns` floats at `from + offsets[i]`, or `filler` if that offset is
/// negative.
void pick_rows(const float* from, std::span<const int64_t> offsets, int64_t columns, float filler, float* to);

/// `pick_rows` of single floats, where those of each vector lie within one vector's length, as in padding or
/// upsampling.
struct Shuffles {
  /// Empty if they do not. The source has `length` floats.
  static std::optional<Shuffles> plan(std::span<const int64_t> offsets, int64_t length);

  void apply(const float* from, float filler, float* to) const;

  int64_t count;
  /// For each vector of the result, the last of which overlaps the one before.
  std::vector<int64_t> starts;
  /// For each of their lanes: its distance from the start, or a negative number for the filler.
  std::vector<std::int32_t> distances;
};

struct Term {
  int64_t offset;
  float weight;
};
using Mixture = std::vector<Term>;

/// Row `i` of `to` becomes the weighted sum of the rows that `mixtures[i]` lists.
void mix_rows(const float* from, std::span<const Mixture> mixtures, int64_t columns, float* to);

/// `condition ? if_true : if_false`. An operand's step is 1, or 0 if it is one element repeated.
struct Selection {
  const std::uint8_t* condition;
  const float* if_true;
  const float* if_false;
  int64_t condition_step;
  int64_t true_step;
  int64_t false_step;
};
void select(const Selection& selection, int64_t count, float* to);

}  // namespace sardonyx::onednn::simd
