#pragma once

#include <map>
#include <string>
#include <vector>

#include "sardonyx/model.h"
#include "tools/sardonyx/support/name_matcher.h"

namespace sardonyx::tools {

/// To a model's encoder, "Basic " is not "basic" but an unknown category, which changes a prediction in
/// silence.
class CategoryCheck {
 public:
  explicit CategoryCheck(const Model& model);

  /// Warns, once for each input, of a string that only its case, spaces or Unicode form keep from being a
  /// category.
  void warn_of_near_misses(const std::vector<NamedValue>& inputs);

 private:
  struct Categories {
    std::vector<std::string> names;
    NameMatcher matcher;
  };

  /// By input, until it has had its warning.
  std::map<std::string, Categories> watched_;
};

}  // namespace sardonyx::tools
