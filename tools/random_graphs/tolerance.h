// How far a result in float32 may be from the reference's.
//
// Normally by 1e-4 of its largest element. But a random graph may round a number that lies on a border, or
// divide by what is left of a cancellation. Such elements are found by running it again with noise of the
// size of rounding errors after each inexact node, and may be off by a few times what that noise moves them.
#pragma once

#include "conformance/suite/compare.h"
#include "tools/random_graphs/sample.h"
#include "tools/random_graphs/stepwise.h"

namespace sardonyx::random_graphs {

inline constexpr double kShareOfLargest = 1e-4;

class Tolerance {
 public:
  /// All three must outlive it.
  Tolerance(const Graph& graph, const Inputs& inputs, const Values& expected)
      : graph_(graph), inputs_(inputs), expected_(expected) {}

  conformance::Difference excess(ValueId value, const Value& actual);
  /// Whether any result was too far off but for its sensitivity to noise.
  bool was_needed() const { return !noisy_runs_.empty(); }

 private:
  const std::vector<Values>& noisy_runs();

  const Graph& graph_;
  const Inputs& inputs_;
  const Values& expected_;
  std::vector<Values> noisy_runs_;
};

/// In magnitude. 0 for integers, which must be exact.
double largest_element(const Value& value);

}  // namespace sardonyx::random_graphs
