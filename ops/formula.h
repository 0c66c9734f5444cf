// An operator that only abbreviates others is a formula. It is replaced at load by the nodes that it stands
// for, and so shares their shape rules and their kernels on both backends:
//
//   Formula parse_bias_gelu(NodeParser&) {
//     return {[](const Operands& in) { return Results{{0, call("Gelu", {in[0] + in[1]})}}; }};
//   }
//
// Between those nodes float16 and bfloat16 values are kept in float32, as one kernel would keep them.
#pragma once

#include <functional>
#include <map>

#include "ops/definition.h"
#include "ops/term.h"

namespace sardonyx::ops {

/// The node that is being replaced.
class Operands {
 public:
  Operands(Tape& tape, const Node& node) : tape_(tape), node_(node) {}

  Term operator[](int input) const { return {tape_, node_.input(input)}; }
  Term absent() const { return {tape_, kAbsent}; }
  int count() const { return node_.own_input_count(); }
  bool has(int input) const { return node_.input(input) != kAbsent; }
  bool wants(int output) const { return node_.output(output) != kAbsent; }

  Term plus_if_given(const Term& x, int input) const { return has(input) ? x + (*this)[input] : x; }
  Term constant(const Tensor& tensor) const;
  /// An int64 scalar.
  Term index(std::int64_t number) const { return constant({{}, Ints{number}}); }
  /// Gives the node that was recorded last one more output.
  Term next_output() const;

 private:
  Tape& tape_;
  const Node& node_;
};

/// By the index of the output.
using Results = std::map<int, Term>;

struct Formula {
  /// It may call other formulas.
  std::function<Results(const Operands&)> expand;
};

/// Replaces each parsed formula of the graph by its nodes.
void expand_formulas(Graph& graph);

}  // namespace sardonyx::ops
