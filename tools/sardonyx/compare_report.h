// What `compare` found, for a person or a script.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/sardonyx/debugging/comparison.h"

namespace sardonyx::tools {

struct CompareReport {
  /// Against another runtime's results.
  std::vector<NamedDeviation> expected;
  std::optional<Comparison> backends;
  std::optional<std::string> saved_case;
};

bool any_excessive(const std::vector<NamedDeviation>& results);
bool found_difference(const CompareReport& report);

void print_report(const CompareReport& report);
void print_report_as_json(const CompareReport& report);

}  // namespace sardonyx::tools
