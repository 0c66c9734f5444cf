#pragma once

#include <optional>
#include <string>

#include "conformance/suite/rules.h"
#include "conformance/suite/test_data.h"

namespace sardonyx::conformance {

struct RunOptions {
  CompileOptions compile;
  std::size_t max_memory = 0;
  /// Turns every tensor input but the first into an initializer. The suite feeds weights as inputs, which
  /// keeps them from the kernels that pack their weights ahead of the run.
  bool freeze = false;
  Rules rules;
};

struct Result {
  Case test;
  /// The first difference or the error. Absent when the case passed.
  std::optional<std::string> failure;
  /// The reason of the rule by which the case was judged, if it has one.
  std::optional<std::string> exception;
  /// How many nodes ran, and how many of those on oneDNN. Folded nodes do not run.
  int nodes = 0;
  int onednn_nodes = 0;
  double seconds = 0;
};

/// Runs all of the case's data sets. An error is a failure like any other, and is not thrown, but for
/// `std::bad_alloc`, which says nothing about the case.
Result run_case(const Case& test, const RunOptions& options);

}  // namespace sardonyx::conformance
