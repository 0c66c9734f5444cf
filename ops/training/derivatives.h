// How a gradient passes backwards through each operator that can be differentiated.
#pragma once

#include <string_view>
#include <vector>

#include "ops/definition.h"
#include "ops/term.h"

namespace sardonyx::ops {

/// The way back from the output `y` of a node, whose gradient is `dy`, to its input `x`.
struct BackwardStep {
  Tape& tape;
  const Node& node;
  /// Of `x` among the inputs.
  int index;
  Term x;
  Term y;
  Term dy;

  bool has_input(int i) const { return node.input(i) != kAbsent; }
  Term input(int i) const { return {tape, node.input(i)}; }
  template <class Parsed>
  const Parsed& op() const {
    return node.op->as<Parsed>();
  }
};

struct Derivative {
  std::string_view name;
  /// Gives the gradient of `x`.
  Term (*backward)(const BackwardStep&);
  /// The inputs that have a gradient. The others are conditions, indices or sizes.
  int input_count = 1;
  int first_input = 0;
};

std::vector<Derivative> elementwise_derivatives();
/// Products, reductions, Softmax, and operators that move elements.
std::vector<Derivative> tensor_derivatives();

}  // namespace sardonyx::ops
