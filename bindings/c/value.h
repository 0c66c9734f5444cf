#pragma once

#include <optional>

#include "bindings/c/stored_tensor.h"
#include "sardonyx/value.h"

struct OrtValue {
  static OrtValue of(const sardonyx::Value& value, const OrtMemoryInfo& memory);

  /// Throws unless it is one.
  const sardonyx::c_api::StoredTensor& tensor() const;
  sardonyx::Value content() const { return stored ? stored->tensor() : other; }

  std::optional<sardonyx::c_api::StoredTensor> stored;
  OrtMemoryInfo memory;
  /// A sequence, a map, or nothing.
  sardonyx::Value other;
  /// For an optional without content, the type that its content would have.
  sardonyx::ValueType absent;
};
