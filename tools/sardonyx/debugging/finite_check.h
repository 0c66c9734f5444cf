// Where NaN and infinity come from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/sardonyx/debugging/node_walk.h"
#include "tools/sardonyx/support/json.h"

namespace sardonyx::tools {

struct NonFinite {
  double number;
  Shape index;
};

struct FiniteFinding {
  /// Both are empty for an output of the model that no node is to blame for.
  std::string node;
  std::string op_type;
  std::string output;
  NonFinite element;
  /// An input of the node, or a weight, that has such an element already.
  std::optional<std::string> tainted_input;
};

/// Runs the model node by node, up to the first that produces NaN or infinity. Infinity is often meant, as in
/// a mask, so after one it looks on for the first NaN.
std::vector<FiniteFinding> find_non_finite_nodes(const Model& model, const std::vector<NamedValue>& inputs,
                                                 const ModelRunner& runner);

/// For when every node passes: an output may also be an input or a constant, or come from a fused step.
std::vector<FiniteFinding> find_non_finite_outputs(const Outputs& outputs);

std::string finding_text(const FiniteFinding& finding);
Json finding_json(const FiniteFinding& finding);

}  // namespace sardonyx::tools
