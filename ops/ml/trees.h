#pragma once

#include "ops/ml/forest.h"

namespace sardonyx::ops {

/// Also of TreeEnsembleClassifier and TreeEnsembleRegressor.
struct TreeEnsemble {
  /// In the order of their numbers in TreeEnsemble.
  enum class Aggregate { Average, Sum, Min, Max };

  /// A classifier of two classes whose leaves all vote for one target has one score, for the second class.
  struct SingleScore {
    int64_t target;
    /// The first class then scores 1 - p. Otherwise the score is a margin, and the first class scores -p.
    bool is_probability;
  };

  Prediction prediction;
  Forest forest;
  Aggregate aggregate = Aggregate::Sum;
  /// Added after aggregating: none, one for all targets, or one for each.
  Doubles base_values;
  std::optional<SingleScore> single_score;
};

}  // namespace sardonyx::ops
