// What a session's observer sees, gathered over one run or several.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/session.h"
#include "tools/sardonyx/support/json.h"

namespace sardonyx::tools {

struct StepRecord {
  Step step;
  /// More than one for each run in the body of a loop.
  std::int64_t calls = 0;
  /// Of all calls together, without the steps of its subgraphs.
  double milliseconds = 0;
};

class StepLog {
 public:
  /// The log must outlive the session that is made with these options.
  SessionOptions session_options(std::size_t max_memory);

  /// In the order in which they first ran.
  const std::vector<StepRecord>& records() const { return records_; }
  /// Call before each run but the first.
  void begin_run();
  /// Keeps the steps, and forgets their calls and times.
  void reset_counts();

 private:
  struct Call {
    std::chrono::steady_clock::time_point end;
    double milliseconds;
  };

  void add(const Step& step, double milliseconds);
  double own_time(double milliseconds);

  std::vector<StepRecord> records_;
  std::map<std::string, std::size_t> positions_;
  // A change of layout has no nodes, so it is told from others by the record of the step before it.
  std::optional<std::size_t> previous_;
  // The calls of this run that no later one has turned out to enclose.
  std::vector<Call> outermost_;
};

/// "Conv + Relu [brg_conv_fwd:avx2]", as words to wrap.
std::vector<std::string> title_words(const Step& step);

/// "conv1, relu1", likewise.
std::vector<std::string> node_words(const Step& step);

Json::Members json_members(const Step& step);

}  // namespace sardonyx::tools
