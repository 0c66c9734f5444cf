// Showing a value:
//
//   scores: float32 [1, 10]
//     range    0.0001 to 0.98, mean 0.1
//     values   0.0001 0.002 0.0004 0.98 0.0003 0.006 0.0002 0.001 0.008 0.002
//     largest  index 3 (0.98)
#pragma once

#include <string>

#include "sardonyx/session.h"
#include "tools/sardonyx/support/json.h"

namespace sardonyx::tools {

/// "float32 [1, 10]" or "sequence<float32> of 3".
std::string headline(const Value& value);

/// A few lines for a person, however large the value is.
std::string summarize(const NamedValue& value);

enum class Elements { Include, Omit };

/// The type, the shape and the elements in row-major order, for a script.
Json::Members json_members(const Value& value, Elements elements);
/// The same, after the name.
Json::Members json_members(const NamedValue& value, Elements elements);

}  // namespace sardonyx::tools
