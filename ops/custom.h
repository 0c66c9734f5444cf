// The operators that a program brings with it.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "graph/graph.h"
#include "sardonyx/custom_operator.h"

namespace sardonyx::ops {

/// The `Operation::name` of them all, so that no backend takes one for a standard operator of its name.
inline constexpr std::string_view kCustom = "Custom";

struct Custom {
  std::shared_ptr<const CustomOperator> definition;
  CustomAttributes attributes;
};

/// Sets `Node::op` for the nodes of these operators, in the graph and its subgraphs.
void bind_custom_operators(Graph& graph, std::span<const CustomOperator> operators);

}  // namespace sardonyx::ops
