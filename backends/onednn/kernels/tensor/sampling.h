// Rows that are picked, or mixed, from other rows: the pixels of a resized or padded image, for instance.
#pragma once

#include <span>
#include <vector>

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// Row `i` of `to` becomes the `columns` floats at `from + offsets[i]`, or `filler` if that offset is
/// negative.
void pick_rows(const float* from, std::span<const int64_t> offsets, int64_t columns, float filler, float* to);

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
