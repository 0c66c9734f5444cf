#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "sardonyx/value.h"
#include "sardonyx/value_info.h"

namespace sardonyx {

using CustomAttribute = std::variant<std::int64_t, float, std::string, Tensor, std::vector<std::int64_t>,
                                     std::vector<float>, std::vector<std::string>>;
using CustomAttributes = std::map<std::string, CustomAttribute>;

/// An operator of your own. It takes the place of any of ours that has its domain and name.
/// Sessions call both functions from their own threads, perhaps at the same time.
struct CustomOperator {
  /// Empty for the default domain.
  std::string domain;
  std::string name;

  /// Returns one value for each of the node's outputs. An input that the node leaves out is an empty `Value`.
  /// The inputs' elements are valid only during the call, and must not be changed.
  std::function<std::vector<Value>(std::span<const Value> inputs, const CustomAttributes&)> kernel;

  /// Optional. Returns the type and shape of each output, once each input's type and rank are known. A size
  /// may be a number, a copy of an input's `Dimension`, or unknown. Without a rule, shapes are not inferred
  /// past the node, and the nodes after it are planned only when it has run.
  std::function<std::vector<ValueInfo>(std::span<const ValueInfo> inputs, const CustomAttributes&)>
      shape_rule;
};

}  // namespace sardonyx
