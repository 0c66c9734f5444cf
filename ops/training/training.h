// The inputs of an optimiser are the learning rate, the step number, and then groups of equal length: the
// weights, their gradients, and each kind of state. The outputs are the same groups without the gradients.
#pragma once

#include "graph/attribute.h"

namespace sardonyx::ops {

struct Adagrad {
  static constexpr int kStates = 1;
  float norm_coefficient;
  float decay;
  float epsilon;
};

struct Adam {
  static constexpr int kStates = 2;
  float norm_coefficient;
  float norm_coefficient_after;
  float alpha;
  float beta;
  float epsilon;
};

struct Momentum {
  static constexpr int kStates = 1;
  float norm_coefficient;
  float alpha;
  float beta;
  bool nesterov;
};

/// Has no kernel: `expand_gradients` replaces it.
struct Gradient {
  static constexpr std::string_view kName = "ai.onnx.preview.training.Gradient";
  /// The values for which the node's inputs stand in. Output `i` is the gradient for variable `i`.
  Strings variables;
  std::string target;
};

}  // namespace sardonyx::ops
