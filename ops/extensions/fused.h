// For formulas that hand their attributes on to the operator that does the work.
#pragma once

#include "ops/node_parser.h"

namespace sardonyx::ops {

/// Adds to `to` those of `names` that the node has.
template <class T>
void copy_attributes(const NodeParser& node, std::initializer_list<std::string_view> names, Attributes& to) {
  for (const std::string_view name : names) {
    if (std::optional<T> value = node.find<T>(name)) to.emplace(name, std::move(*value));
  }
}

/// Those that convolutions and poolings share.
Attributes window_attributes(const NodeParser& node);

}  // namespace sardonyx::ops
