// How a case's outputs are judged, and the two kinds of JSON file that change it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "conformance/suite/compare.h"

namespace sardonyx::conformance {

/// An exception for a case that a correct implementation cannot pass.
struct Rule {
  std::string reason;
  std::optional<double> relative;
  std::optional<double> absolute;
  /// If not empty, the expected elements are ignored, and each actual one must be among these.
  std::vector<double> one_of;
};

/// By the name of a case.
using Rules = std::map<std::string, Rule>;

/// Reads a file like `conformance/exceptions.json`.
Rules read_rules(const std::filesystem::path& path);

/// The `rtol` and `atol` of the case's `data.json`, where it has them, else the suite's defaults.
Tolerance read_tolerance(const std::filesystem::path& case_folder);

}  // namespace sardonyx::conformance
