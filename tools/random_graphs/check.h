#pragma once

#include "conformance/suite/compare.h"
#include "tools/random_graphs/coverage.h"
#include "tools/random_graphs/sample.h"

namespace sardonyx::random_graphs {

struct Verdict {
  conformance::Difference fault;
  /// Which of the sample's runs showed the fault.
  std::size_t run = 0;
  Features features;
};

/// Writes the sample as an ONNX model and loads it. Then holds these to a run with every rewrite off:
/// - the reference backend, which must give the same numbers exactly;
/// - the fast backend, both as it is and with every value an output, so that no node fuses;
/// - the inferred shapes.
/// Each session gets all the runs, and then the first again. Where the inputs are invalid, all must refuse.
Verdict check(const Sample& sample);

}  // namespace sardonyx::random_graphs
