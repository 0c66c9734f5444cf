#include "tools/step_log.h"

#include <fmt/ranges.h>

#include "tools/text.h"

namespace sardonyx::tools {

SessionOptions StepLog::session_options(std::size_t max_memory) {
  return {max_memory, [this](const Step& step, double milliseconds) { add(step, milliseconds); }};
}

void StepLog::begin_run() { key_.clear(); }

void StepLog::reset_counts() {
  for (StepRecord& record : records_) record = {std::move(record.step)};
}

void StepLog::add(const Step& step, double milliseconds) {
  if (!step.nodes.empty()) key_.clear();
  key_ += fmt::format("{} {} {};", step.kernel, step.nodes, step.operators);
  const auto [position, is_new] = positions_.emplace(key_, records_.size());
  if (is_new) records_.push_back({step});
  StepRecord& record = records_[position->second];
  ++record.calls;
  record.milliseconds += milliseconds;
}

std::vector<std::string> operator_words(const Step& step) {
  if (step.operators.empty()) return {"(layout)"};
  std::vector<std::string> words;
  words.reserve(step.operators.size());
  for (const std::string& name : step.operators)
    words.push_back((words.empty() ? "" : "+ ") + printable(name));
  return words;
}

Json::Members json_members(const Step& step) {
  return {{"backend", step.backend},
          {"kernel", step.kernel},
          {"nodes", Json::array_of(step.nodes)},
          {"operators", Json::array_of(step.operators)},
          {"note", step.note}};
}

}  // namespace sardonyx::tools
