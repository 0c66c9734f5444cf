// Runs a single node on the reference backend, outside any plan.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/kernel_call.h"
#include "graph/sizing.h"

namespace sardonyx {

SizedValue sized_constant(const ConstantPtr& constant);

/// Whether the value is certainly a tensor, of a known type and shape.
bool is_sized(const SizedValue& value);

/// Whether the node has nothing to compute, because all its outputs are tensors without elements.
bool yields_nothing(const Node& node, std::span<const SizedValue> outputs);

/// `sized` is what the node's shape rule said of its outputs.
std::vector<Value> run_node(const Node& node, std::span<const Value* const> inputs,
                            std::span<const SizedValue> sized, RunContext& context,
                            SubgraphRunner* subgraphs = nullptr);

/// Makes `outputs` constants if the shape rule knows them already, or if all `inputs` are constants and
/// the result takes no more than `max_bytes`. Returns whether it did.
bool fold_node(const Node& node, std::span<const SizedValue* const> inputs, std::span<SizedValue> outputs,
               std::int64_t max_bytes);

/// The same elements without their owner, so that whoever wants to keep them has to take a copy.
Tensor borrowed(const Tensor& tensor);

}  // namespace sardonyx
