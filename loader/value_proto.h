// Values as ONNX's own messages, which is what a .pb file holds.
#pragma once

#include <filesystem>
#include <string>

#include "sardonyx/session.h"

namespace sardonyx {

/// The bytes do not say whether they are a TensorProto, SequenceProto, MapProto or OptionalProto, so
/// `expected` does; an unknown kind means a tensor. The name is empty if the message has none.
NamedValue read_value_proto(const std::filesystem::path& path, const ValueType& expected);

/// An OptionalProto if `declared.optional` or the value is empty, else the message for the value's kind.
std::string serialize_value_proto(const NamedValue& value, const ValueType& declared);

}  // namespace sardonyx
