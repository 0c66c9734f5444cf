#pragma once

#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/debugging/finite_check.h"
#include "tools/sardonyx/inputs/inputs.h"
#include "tools/sardonyx/running/category_check.h"
#include "tools/sardonyx/support/watchdog.h"

namespace sardonyx::tools {

struct RunResult {
  Outputs outputs{std::vector<NamedValue>()};
  /// What `--check-finite` found, which is reported in place of the outputs.
  std::vector<FiniteFinding> not_finite;
};

/// One loaded model, for one set of inputs or many.
class Runner {
 public:
  /// The options and the watchdog must outlive it.
  Runner(const Options& options, Watchdog& watchdog);

  const Model& model() const { return model_; }
  /// `options` are the command's, or a copy with the arguments of one run. They must outlive the result.
  OpenInputs open(const Options& options);
  RunResult run(const std::vector<NamedValue>& inputs);

 private:
  const Options& options_;
  Watchdog& watchdog_;
  Model model_;
  Session session_;
  CategoryCheck categories_;
};

}  // namespace sardonyx::tools
