// Where a run's time goes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/debugging/step_log.h"

namespace sardonyx::tools {

/// Times are means for one run.
class Profile {
 public:
  /// Runs the model's program `runs` times, after one run that is not counted.
  Profile(const Model& model, const Program& program, const std::vector<NamedValue>& inputs,
          std::size_t max_memory, int runs);

  /// The steps in order, then the kernels from the slowest down.
  void print() const;
  Json::Members json_members() const;

 private:
  /// One step, or all steps of one backend and kernel.
  struct Row {
    Step step;
    int steps = 0;
    double milliseconds = 0;
    std::optional<double> flops = 0;

    std::optional<double> gflops_per_second() const;
  };

  void add_to_kernel(const Row& row);
  double share(const Row& row) const { return total_ > 0 ? row.milliseconds / total_ : 0; }
  Json to_json(Json::Members members, const Row& row) const;
  std::string columns(const Row& row) const;

  std::vector<Row> steps_;
  std::vector<Row> kernels_;
  double total_ = 0;
};

}  // namespace sardonyx::tools
