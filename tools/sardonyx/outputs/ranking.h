// A classifier's highest scores, as `--top` shows them:
//
//   logits: float32 [1, 1000]
//     281  9.1204  tabby
//     285  7.5312  Egyptian cat
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/session.h"
#include "tools/sardonyx/support/json.h"
#include "tools/sardonyx/support/options.h"
#include "tools/sardonyx/support/scores.h"

namespace sardonyx::tools {

/// An output's rows, with the names of its columns where a ZipMap or the labels give them.
struct NamedScores {
  Tensor scores;
  std::vector<std::string> names;
};

class Ranking {
 public:
  /// Reads the file of labels, if there is one.
  explicit Ranking(const Options& options);

  /// Empty unless the value is a tensor or comes from a ZipMap.
  std::optional<NamedScores> name_columns(const Value& value) const;
  /// The same, if a ranking was asked for, and `value` is scores with as many classes as there are labels.
  std::optional<NamedScores> to_rank(const Value& value) const;
  /// Throws, with the reason, if a ranking was asked for and applies to none of them.
  void require_scores(const Outputs& outputs) const;

  std::int64_t places_in(const NamedScores& ranked) const {
    return std::min(count_, count_classes(ranked.scores));
  }
  std::vector<ClassScore> best_in(const NamedScores& ranked, std::int64_t row) const;
  /// The lines under the output's headline.
  std::string text(const NamedScores& ranked) const;
  /// For each row, a list of {"index", "score", "label"}.
  Json json(const NamedScores& ranked) const;

 private:
  std::vector<std::string> names_for(const Tensor& keys) const;

  std::int64_t count_;
  std::vector<std::string> labels_;
};

}  // namespace sardonyx::tools
