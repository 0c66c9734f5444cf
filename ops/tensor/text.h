#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "ops/ml/key_index.h"

namespace sardonyx::ops {

struct RegexFullMatch {
  std::string pattern;
};

struct StringNormalizer {
  enum class Case { Kept, Lower, Upper } output_case;
  Strings stop_words;
  bool case_sensitive;
  /// In Turkish and Azerbaijani, i and I are different letters, and each has a partner of its own.
  bool turkic;
};

struct StringSplit {
  /// Empty for runs of white space.
  std::string delimiter;
  int64_t max_splits;
};

struct TfIdfVectorizer {
  struct Column {
    int64_t index;
    float weight;
  };

  /// A node of the tree that the pool's n-grams form. The first is the root, which has no tokens.
  struct Prefix {
    /// From a token's position in `tokens` to the prefix that ends with it.
    absl::flat_hash_map<int64_t, int64_t> longer;
    /// Set when the prefix is an n-gram to count.
    std::optional<Column> column;
  };

  KeyIndex tokens;
  std::vector<Prefix> prefixes;
  int64_t max_skip;
  /// An n-gram counts once however often it occurs.
  bool presence_only;
  int64_t column_count;
};

}  // namespace sardonyx::ops
