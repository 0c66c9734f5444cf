#pragma once

#include <vector>

#include "graph/graph.h"

namespace sardonyx::ops {

struct If {
  GraphPtr then_branch;
  GraphPtr else_branch;
};

/// A subgraph that runs many times. Each step hands its states to the next, and adds to the scan outputs.
struct LoopBody {
  GraphPtr graph;
  int state_count;
  int scan_output_count;
};

/// The inputs are the trip count, the condition and the states. The body takes the step's number, the
/// condition and the states, and gives the condition, the states and the scan outputs.
struct Loop {
  LoopBody body;
  /// In which the body takes its first two inputs: that of a scalar, or [1] where the body declares a vector.
  Shape step_shape;
  Shape condition_shape;
};

struct ScanAxis {
  std::int64_t axis;
  bool reversed;
};

/// The inputs are the lengths of a batch's sequences, the states and the scan inputs. The body takes the
/// states and a slice of each scan input, and gives the states and the scan outputs.
struct Scan {
  LoopBody body;
  /// As in opset 8, everything has a batch axis first, which the axes below do not count.
  bool batched;
  std::vector<ScanAxis> scan_inputs;
  std::vector<ScanAxis> scan_outputs;

  int first_scan_input() const { return 1 + body.state_count; }
};

struct SequenceMap {
  GraphPtr body;
};

}  // namespace sardonyx::ops
