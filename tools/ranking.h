// A classifier's highest scores, as `--top` shows them:
//
//   logits: float32 [1, 1000]
//     281  9.1204  tabby
//     285  7.5312  Egyptian cat
#pragma once

#include <string>
#include <vector>

#include "sardonyx/session.h"
#include "tools/support/json.h"
#include "tools/support/options.h"
#include "tools/support/scores.h"

namespace sardonyx::tools {

class Ranking {
 public:
  /// Reads the file of labels, if there is one.
  explicit Ranking(const Options& options);

  /// Whether a ranking was asked for, and `value` is scores with as many classes as there are labels.
  bool applies_to(const Value& value) const;
  /// Throws, with the reason, if a ranking was asked for and applies to none of them.
  void require_scores(const Outputs& outputs) const;

  std::string text(const NamedValue& scores) const;
  /// For each row, a list of {"index", "score", "label"}.
  Json json(const Tensor& scores) const;

 private:
  std::string table(const std::vector<ClassScore>& best, std::string_view indent) const;

  std::int64_t count_;
  std::vector<std::string> labels_;
};

}  // namespace sardonyx::tools
