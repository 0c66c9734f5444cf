// Runs a single node on the reference backend, outside any plan.
#pragma once

#include <span>
#include <vector>

#include "backends/kernel_call.h"
#include "core/function_ref.h"
#include "graph/shapes/sizing.h"

namespace sardonyx {

SizedValue sized_constant(const ConstantPtr& constant);

/// Whether the value is certainly a tensor, of a known type and shape.
bool is_sized(const SizedValue& value);

/// Whether `holds` for each output that the node does not leave out.
bool all_present(const Node& node, std::span<const SizedValue> outputs,
                 FunctionRef<bool(const SizedValue&)> holds);

/// `sized` is what the node's shape rule said of its outputs. `spent` is as in `KernelCall`.
std::vector<Value> run_node(const Node& node, std::span<const Value* const> inputs,
                            std::span<const SizedValue> sized, RunContext& context,
                            SubgraphRunner* subgraphs = nullptr, std::span<Value* const> spent = {});

/// The same, with the shape rule applied to the inputs' content.
std::vector<Value> run_unsized_node(const Node& node, std::span<const Value* const> inputs, Sizer& sizer,
                                    RunContext& context, SubgraphRunner* subgraphs);

/// Whether the body of a Loop or Scan might never run. Only the shape rule can then size the scan outputs.
bool may_be_idle(const Node& node, std::span<const Value* const> inputs);

/// The same elements without their owner, so that whoever wants to keep them has to take a copy.
Tensor borrowed(const Tensor& tensor);

}  // namespace sardonyx
