#pragma once

#include <cstdint>
#include <vector>

#include "tools/random_graphs/stepwise.h"

namespace sardonyx::random_graphs {

/// A value for each input of a graph, in order.
using Inputs = std::vector<Value>;

struct Sample {
  Graph graph;
  /// The first is valid. The others may not be: one has other sizes on the dynamic axes, and one has NaN or
  /// infinities.
  std::vector<Inputs> runs;
  int threads = 1;
};

/// One seed gives one sample, in builds by one compiler. Other runtimes are only given finite weights, since
/// the specification seldom says what becomes of NaN.
Sample generate(std::uint64_t seed, bool has_finite_weights);

/// `values` are those of a run, and give the outputs their types.
Sample with_outputs(Sample sample, std::vector<ValueId> outputs, const Values& values);

/// Whether the graph takes the inputs of that run.
bool is_valid(const Sample& sample, std::size_t run);

}  // namespace sardonyx::random_graphs
