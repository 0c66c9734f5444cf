// The recurrence of linear attention. Each column of a head's state goes through the tokens by itself, so a
// few at a time stay in the first-level cache from the first token to the last.
#pragma once

#include "backends/onednn/kernels/target.h"

namespace sardonyx::onednn::simd {

/// Each operand has a row for each token.
struct RecurrentHead {
  int64_t tokens, key_size, value_size;
  /// So many heads of queries read the state. They are neighbours, and so are their results.
  int64_t readers;
  float scale;
  Rows<const float> queries, keys, values;
  /// Null, or what is kept of the state: of each of its rows if `kept_step` is 1, and of the whole if it is
  /// 0.
  Rows<const float> kept;
  int64_t kept_step;
  /// Null without the delta rule.
  Rows<const float> beta;
  Rows<float> results;
  /// [key size, value size].
  float* state;
};

/// The columns that one call of `advance` takes.
int64_t recurrent_columns();
/// `spare` has room for that many columns of the state.
void advance(const RecurrentHead& head, int64_t first_column, float* spare);

}  // namespace sardonyx::onednn::simd
