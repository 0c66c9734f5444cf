// Models made of parts of another. They share its weights.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/pruning.h"
#include "loader/loader.h"
#include "sardonyx/model.h"

namespace sardonyx::tools {

const Graph& graph_of(const Model& model);

/// `model.with_outputs(names)`, or without names the model itself. It keeps all inputs, so that files fill
/// the same ones as ever. A mistyped name gets a suggestion.
Model with_fetched(const Model& model, const std::vector<std::string>& names);

/// Whether `with_outputs` found no use for the input. A run may leave it out.
bool is_ignored(const ValueInfo& input);

/// Files may repeat a name or leave it out. In the result, each node of the main graph and each value that it
/// computes has a name of its own, such as "conv#2", so that a step tells which nodes it stands for.
Model with_unique_names(const Model& model);

/// What is declared of a value that is exactly like `value`.
ValueInfo info_of(const std::string& name, const Value& value, const ValueType& declared);

/// What a run knows of one of the graph's values. It holds one of the two, or neither.
struct KnownValue {
  ConstantPtr constant;
  Value value;
};

struct ModelCut {
  Model model;
  std::vector<NamedValue> inputs;
};

/// The nodes at `positions`, which ascend, as a model that computes `outputs`. Of what they read from other
/// nodes, constants stay constants and the rest become inputs. `known` is indexed by value.
ModelCut cut_out(const Model& model, std::span<const std::size_t> positions, std::span<const ValueId> outputs,
                 std::span<const KnownValue> known);

}  // namespace sardonyx::tools
