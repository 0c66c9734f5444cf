#include "tools/profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/console.h"
#include "tools/text.h"

namespace sardonyx::tools {
namespace {

std::vector<StepRecord> sum_by_kernel(const std::vector<StepRecord>& steps) {
  std::vector<StepRecord> kernels;
  for (const auto& [step, calls, milliseconds] : steps) {
    auto kernel = std::ranges::find_if(kernels, [&](const StepRecord& other) {
      return other.step.backend == step.backend && other.step.kernel == step.kernel;
    });
    if (kernel == kernels.end()) kernel = kernels.insert(kernel, StepRecord{Step{step.backend, step.kernel}});
    ++kernel->calls;
    kernel->milliseconds += milliseconds;
  }
  std::ranges::stable_sort(kernels, std::greater(), &StepRecord::milliseconds);
  return kernels;
}

}  // namespace

Profile::Profile(const Program& program, const std::vector<NamedValue>& inputs, std::size_t max_memory,
                 int runs) {
  StepLog log;
  Session session = program.session(log.session_options(max_memory));
  session.run(inputs);
  log.reset_counts();
  for (int i = 0; i < runs; ++i) {
    log.begin_run();
    session.run(inputs);
  }
  steps_ = log.records();
  for (StepRecord& record : steps_) {
    record.milliseconds /= runs;
    total_ += record.milliseconds;
  }
  kernels_ = sum_by_kernel(steps_);
}

void Profile::print() const {
  print_line("\n       ms   share  step");
  for (const StepRecord& record : steps_) {
    std::vector<std::string> words = title_words(record.step);
    if (!record.step.nodes.empty()) words.push_back(printable(record.step.nodes.front()));
    print_line(wrap(columns(record), words));
  }
  print_line("\n       ms   share  steps  backend    kernel");
  for (const StepRecord& record : kernels_) {
    print_line(fmt::format("{}{:5}  {:11}{}", columns(record), record.calls, record.step.backend,
                           printable(record.step.kernel)));
  }
}

Json::Members Profile::json_members() const {
  std::vector<Json> steps;
  steps.reserve(steps_.size());
  for (const StepRecord& record : steps_) steps.push_back(to_json(tools::json_members(record.step), record));
  std::vector<Json> kernels;
  kernels.reserve(kernels_.size());
  for (const StepRecord& record : kernels_) {
    kernels.push_back(to_json(
        {{"backend", record.step.backend}, {"kernel", record.step.kernel}, {"steps", record.calls}}, record));
  }
  return {{"steps", Json::array(steps)}, {"kernels", Json::array(kernels)}};
}

Json Profile::to_json(Json::Members members, const StepRecord& record) const {
  members.emplace_back("ms", record.milliseconds);
  members.emplace_back("share", share(record));
  return Json::object(members);
}

std::string Profile::columns(const StepRecord& record) const {
  return fmt::format("{:9.3f}  {:5.1f}%  ", record.milliseconds, 100 * share(record));
}

}  // namespace sardonyx::tools
