#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/element_type.h"

namespace sardonyx {

enum class ValueKind : std::uint8_t { Unknown, Tensor, Sequence, Map };

struct ValueType {
  ValueKind kind = ValueKind::Unknown;
  /// Of the tensor, of a sequence's tensors, or of a map's values.
  ElementType element = ElementType::Undefined;
  /// Set for a map and for a sequence of maps.
  ElementType key = ElementType::Undefined;
  /// The value may be empty.
  bool optional = false;

  friend bool operator==(const ValueType&, const ValueType&) = default;
};

/// "float32", "sequence<float32>", "optional<map<int64, float32>>" and so on.
SARDONYX_API std::string to_string(const ValueType& type);

/// The size of one axis: a number, else a symbol or an expression over symbols, else unknown.
struct Dimension {
  std::optional<std::int64_t> size;
  std::string expression;
};

/// What is known about a value before a run.
struct ValueInfo {
  std::string name;
  ValueType type;
  /// Of the tensor, or of each tensor of a sequence. Absent when even the rank is unknown.
  std::optional<std::vector<Dimension>> shape;
};

/// "[batch, 3, ?]".
SARDONYX_API std::string to_string(const std::vector<Dimension>& shape);

}  // namespace sardonyx
