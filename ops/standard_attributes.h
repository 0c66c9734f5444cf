#pragma once

#include <string_view>

#include "graph/attribute.h"

namespace sardonyx::ops {

/// Throws, naming them all, for attributes that a standard operator does not have in that opset. So a parser
/// may read the attributes of all versions, and gets its defaults for those of the others.
void require_standard_attributes(std::string_view op, int opset, const Attributes& attributes);

/// ONNX leaves the names that start with two underscores to tools, for notes of their own.
inline bool is_annotation(std::string_view attribute) { return attribute.starts_with("__"); }

}  // namespace sardonyx::ops
