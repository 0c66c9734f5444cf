#pragma once

#include "ops/ml/rules.h"

namespace sardonyx::ops {

/// Of LinearClassifier and LinearRegressor. Two classes may share one row, which scores the second.
struct LinearModel {
  Prediction prediction;
  int64_t feature_count;
  /// One row for each intercept.
  Doubles weights;
  Doubles intercepts;
};

struct SupportVectors {
  enum class Kernel { Linear, Polynomial, Radial, Sigmoid } kernel = Kernel::Linear;
  double gamma = 0;
  double offset = 0;
  double degree = 0;
  int64_t count;
  int64_t feature_count;
  /// One row for each vector.
  Doubles rows;
};

struct SvmRegressor {
  Prediction prediction;
  SupportVectors vectors;
  /// One for each vector.
  Doubles coefficients;
  double intercept;
  /// The result is 1 for an inlier and -1 for an outlier.
  bool one_class;
};

/// One decision for each pair of classes, in the order (0, 1), (0, 2), ..., (1, 2), ... A positive decision
/// is a vote for the first of its pair.
struct PairwiseSvm {
  SupportVectors vectors;
  /// The vectors of class `c` are those from `class_starts[c]` up to `class_starts[c + 1]`.
  Ints class_starts;
  /// [classes - 1, vectors]: the weight of each vector against each class but its own.
  Doubles coefficients;
  // One for each pair. The last two turn a decision into a probability, and may be empty.
  Doubles intercepts;
  Doubles sigmoid_slopes;
  Doubles sigmoid_offsets;
};

/// Without support vectors, the operator is a linear classifier.
struct SvmClassifier {
  Prediction prediction;
  std::variant<PairwiseSvm, LinearModel> model;
};

}  // namespace sardonyx::ops
