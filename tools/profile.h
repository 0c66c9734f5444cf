// Where a run's time goes.
#pragma once

#include <string>
#include <vector>

#include "sardonyx/program.h"
#include "tools/step_log.h"

namespace sardonyx::tools {

/// Times are means for one run.
class Profile {
 public:
  /// Runs the program `runs` times, after one run that is not counted.
  Profile(const Program& program, const std::vector<NamedValue>& inputs, std::size_t max_memory, int runs);

  /// The steps in order, then the kernels from the slowest down.
  void print() const;
  Json::Members json_members() const;

 private:
  double share(const StepRecord& record) const { return total_ > 0 ? record.milliseconds / total_ : 0; }
  Json to_json(Json::Members members, const StepRecord& record) const;
  std::string columns(const StepRecord& record) const;

  std::vector<StepRecord> steps_;
  /// Each stands for all steps of one backend and kernel, and counts them in `calls`.
  std::vector<StepRecord> kernels_;
  double total_ = 0;
};

}  // namespace sardonyx::tools
