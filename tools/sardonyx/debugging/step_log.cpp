#include "tools/sardonyx/debugging/step_log.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {

SessionOptions StepLog::session_options(std::size_t max_memory) {
  return {max_memory, [this](const Step& step, double milliseconds) { add(step, milliseconds); }};
}

void StepLog::begin_run() {
  previous_.reset();
  outermost_.clear();
}

void StepLog::reset_counts() {
  for (StepRecord& record : records_) record = {std::move(record.step)};
}

void StepLog::add(const Step& step, double milliseconds) {
  std::string key = fmt::format("{} {} {}", step.kernel, step.nodes, step.operators);
  if (step.nodes.empty() && previous_) key += std::to_string(*previous_);
  const auto [position, is_new] = positions_.emplace(std::move(key), records_.size());
  previous_ = position->second;
  if (is_new) records_.push_back({step});
  StepRecord& record = records_[position->second];
  ++record.calls;
  record.milliseconds += own_time(milliseconds);
}

// A Loop or If is reported after the steps of its body, and its time includes theirs.
double StepLog::own_time(double milliseconds) {
  const auto end = std::chrono::steady_clock::now();
  const auto start = end - std::chrono::duration<double, std::milli>(milliseconds);
  double enclosed = 0;
  for (; !outermost_.empty() && outermost_.back().end > start; outermost_.pop_back()) {
    enclosed += outermost_.back().milliseconds;
  }
  outermost_.push_back({end, milliseconds});
  return std::max(milliseconds - enclosed, 0.0);
}

std::vector<std::string> title_words(const Step& step) {
  std::vector<std::string> words;
  words.reserve(step.operators.size() + 2);
  for (const std::string& name : step.operators)
    words.push_back((words.empty() ? "" : "+ ") + printable(name));
  if (words.empty()) words.emplace_back("(layout)");
  if (words.front() != step.kernel) words.push_back(fmt::format("[{}]", printable(step.kernel)));
  return words;
}

std::vector<std::string> node_words(const Step& step) {
  std::vector<std::string> words;
  for (const std::string& name : step.nodes) {
    if (!words.empty()) words.back() += ',';
    words.push_back(printable(name));
  }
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
