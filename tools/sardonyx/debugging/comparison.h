// Finds the step at which a backend departs from the reference.
//
// The reference runs node by node. Whenever it has been through all nodes of one of the backend's steps,
// those are cut out as a model of their own, which the backend runs on the reference's values. So no step is
// blamed for an error that it only inherits.
//
// A model may magnify the rounding errors of sound steps without bound, as one that quantises does. So where
// only the whole differs, the walk is made again with each step's result taken from the backend. How far that
// moves the outputs is what the steps themselves explain.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/sardonyx/debugging/deviation.h"
#include "tools/sardonyx/debugging/trace.h"

namespace sardonyx::tools {

struct NamedDeviation {
  std::string name;
  Deviation deviation;
};

struct FaultyStep {
  /// As `explain` numbers it.
  std::size_t number;
  Step step;
  NamedDeviation result;
  ModelCut cut;
  /// What the reference makes of the cut.
  std::vector<NamedValue> expected;
};

struct Comparison {
  /// The first. Nothing after it is compared.
  std::optional<FaultyStep> fault;
  std::int64_t steps_agreeing = 0;
  /// Of those, how many got another kernel when alone, as one may whose input had another layout.
  std::int64_t steps_on_other_kernels = 0;
  double worst_step_share = 0;
  /// Of the whole model, but for those that are random.
  std::vector<NamedDeviation> outputs;
  std::vector<std::string> random_outputs;
  /// Whether an output agrees only because the steps' roundings move it as far.
  bool magnifies_rounding = false;
};

Comparison compare_with_reference(const Model& model, const std::vector<NamedValue>& inputs,
                                  const ModelRunner& backend, const ModelRunner& reference,
                                  std::optional<double> tolerance);

}  // namespace sardonyx::tools
