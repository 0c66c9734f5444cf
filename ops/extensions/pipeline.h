// What the converters of scikit-learn's pipelines write.
#pragma once

#include <string>

#include "graph/attribute.h"

namespace sardonyx::ops {

/// The distance between each row of one matrix and each row of another, as SciPy's `cdist` has it.
struct CDist {
  /// The input that the attribute `p`, Minkowski's exponent, becomes.
  static constexpr int kExponent = 2;

  enum class Metric { SquaredEuclidean, Euclidean, Cityblock, Chebyshev, Minkowski, Cosine } metric;
};

/// The 32-bit variant for x86, of each element's bytes.
struct MurmurHash3 {
  std::uint32_t seed;
  bool is_unsigned;
};

struct Tokenizer {
  enum class Mode { Characters, Matches, Separators } mode;
  /// In RE2's syntax: the one that tokens match, or the separators, which cut the text one after the other.
  Strings patterns;
  /// Tokens of fewer characters are dropped.
  std::int64_t min_characters;
  /// Puts STX before each string's tokens, and ETX after them.
  bool mark;
  std::string padding;
};

}  // namespace sardonyx::ops
