#pragma once

#include <string>
#include <vector>

#include "conformance/suite/runner.h"
#include "tools/sardonyx/support/json.h"

namespace sardonyx::tools {

/// The results of a conformance run. Every form of it says how many passes relied on an exception.
class ConformanceReport {
 public:
  void add(conformance::Result result);

  bool all_passed() const { return failed_ == 0; }

  std::string summary() const;
  Json json() const;
  std::string junit() const;

 private:
  std::vector<conformance::Result> results_;
  int passed_ = 0;
  int failed_ = 0;
  int excepted_ = 0;
  std::int64_t nodes_ = 0;
  std::int64_t onednn_nodes_ = 0;
  double seconds_ = 0;
};

}  // namespace sardonyx::tools
