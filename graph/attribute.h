#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/constant.h"
#include "sardonyx/value_info.h"

namespace sardonyx {

struct Graph;

using Ints = std::vector<std::int64_t>;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;
using GraphPtr = std::shared_ptr<Graph>;

/// An attribute as the file has it. A sparse tensor has been made dense, and a type is a nameless
/// `ValueInfo`.
using Attribute =
    std::variant<std::int64_t, float, std::string, ConstantPtr, GraphPtr, ValueInfo, Ints, Floats, Strings>;

using Attributes = std::map<std::string, Attribute, std::less<>>;

}  // namespace sardonyx
