#pragma once

#include <optional>
#include <vector>

#include "ops/ml/key_index.h"

namespace sardonyx::ops {

struct Binarizer {
  float threshold;
};

struct CastMap {
  ElementType to;
  /// Set for the sparse form, in which each key is the position of its value.
  std::optional<int64_t> length;
};

/// The keys of DictVectorizer and ZipMap, one for each column.
struct ColumnKeys {
  Tensor keys;
};

struct FeatureVectorizer {
  /// Each input is cut or padded with zeros to its width. Empty when the inputs keep their own.
  Ints widths;
};

struct Imputer {
  Tensor missing;
  /// One for all features, or one for each.
  Tensor replacements;
};

/// Also of CategoryMapper.
struct LabelEncoder {
  struct Mapping {
    KeyIndex keys;
    Tensor values;
    Tensor fallback;
  };
  /// Operators that convert either way have two, and the type of the input chooses.
  std::vector<Mapping> mappings;

  const Mapping& mapping_from(ElementType type) const;
};

struct Normalizer {
  enum class Norm { Max, L1, L2 } norm;
};

struct OneHotEncoder {
  KeyIndex categories;
  bool allows_unknown;
};

/// Each list has one number for all features, or one for each.
struct Scaler {
  Floats offsets;
  Floats scales;
};

}  // namespace sardonyx::ops
