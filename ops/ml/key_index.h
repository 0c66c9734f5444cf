#pragma once

#include <memory>

#include "core/shape.h"
#include "graph/attribute.h"

namespace sardonyx::ops {

/// Integers that are equal exactly when the numbers are, or are both NaN.
Ints equality_codes(const Tensor& numbers);

/// Finds strings or numbers in a list. In {"b", "a", "b"}, {"a", "b", "c"} are at {1, 2, kMissing}: of equal
/// keys the last counts. Floats compare by value, except that NaN finds NaN.
class KeyIndex {
 public:
  static constexpr int64_t kMissing = -1;

  explicit KeyIndex(const Tensor& keys);

  ElementType type() const { return type_; }
  int64_t size() const { return size_; }

  /// The position of each element. Against integer keys, floats are truncated first.
  Ints find(const Tensor& elements) const;

 private:
  struct Positions;

  ElementType type_;
  int64_t size_;
  std::shared_ptr<const Positions> positions_;
};

}  // namespace sardonyx::ops
