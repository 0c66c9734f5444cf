// Linear models and support vector machines, whose attributes follow the layout of LIBSVM.
#include "ops/ml/linear.h"

#include "ops/families.h"
#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {
namespace {

/// The length of each row, when the attribute `name` is a matrix of `rows` rows.
int64_t row_length(std::string_view name, const Doubles& matrix, int64_t rows) {
  if (matrix.empty() || std::ssize(matrix) % rows != 0) {
    invalid_model("attribute \"{}\" must hold {} rows of equal length, but has {} entries", name, rows,
                  matrix.size());
  }
  return std::ssize(matrix) / rows;
}

Doubles parse_exactly(const NodeParser& node, std::string_view name, int64_t count) {
  Doubles numbers = parse_numbers(node, name);
  require_length(name, numbers.size(), count);
  return numbers;
}

void infer_model(const Prediction& prediction, int64_t feature_count, ShapeContext& node) {
  node.input(0).require_type(kFeatureTypes);
  if (const std::optional<Dim> features = infer_prediction(prediction, node)) {
    node.unify(*features, feature_count, "the model has weights for a fixed number of features");
  }
}

LinearModel parse_linear_model(const NodeParser& node, Prediction prediction, int64_t rows) {
  LinearModel op{.prediction = std::move(prediction), .weights = parse_numbers(node, "coefficients")};
  op.feature_count = row_length("coefficients", op.weights, rows);
  op.intercepts = parse_numbers(node, "intercepts");
  if (op.intercepts.empty()) op.intercepts.resize(rows);
  require_length("intercepts", op.intercepts.size(), rows);
  return op;
}

Prediction parse_classes(const NodeParser& node) {
  const Tensor labels = parse_class_labels(node, "classlabels_ints");
  return {parse_post_transform(node), labels.size(), labels};
}

LinearModel parse_linear_classifier(NodeParser& node) {
  const Prediction classes = parse_classes(node);
  const bool shares_row = classes.score_count == 2 && parse_numbers(node, "intercepts").size() == 1;
  return parse_linear_model(node, classes, shares_row ? 1 : classes.score_count);
}

LinearModel parse_linear_regressor(NodeParser& node) {
  const int64_t targets = parse_positive(node, "targets", 1);
  return parse_linear_model(node, {parse_post_transform(node), targets}, targets);
}

void infer_linear_model(const LinearModel& op, ShapeContext& node) {
  infer_model(op.prediction, op.feature_count, node);
}

SupportVectors parse_support_vectors(const NodeParser& node, int64_t count) {
  using enum SupportVectors::Kernel;
  SupportVectors vectors{.count = count, .rows = parse_numbers(node, "support_vectors")};
  vectors.feature_count = row_length("support_vectors", vectors.rows, count);
  vectors.kernel = node.choose<SupportVectors::Kernel>(
      "kernel_type", {{"LINEAR", Linear}, {"POLY", Polynomial}, {"RBF", Radial}, {"SIGMOID", Sigmoid}});
  if (const Doubles parameters = parse_numbers(node, "kernel_params"); !parameters.empty()) {
    require_length("kernel_params", parameters.size(), 3);
    vectors.gamma = parameters[0];
    vectors.offset = parameters[1];
    vectors.degree = parameters[2];
  }
  return vectors;
}

SvmRegressor parse_svm_regressor(NodeParser& node) {
  SvmRegressor op{.prediction = {parse_post_transform(node), 1},
                  .intercept = parse_exactly(node, "rho", 1).front(),
                  .one_class = node.flag("one_class")};
  if (const auto count = node.get<int64_t>("n_supports", 0); count != 0) {
    op.coefficients = parse_exactly(node, "coefficients", count);
    op.vectors = parse_support_vectors(node, count);
  } else {
    // The coefficients are the weights of a linear model, which is a machine with one vector.
    const Doubles weights = parse_numbers(node, "coefficients");
    op.vectors = {.count = 1, .feature_count = row_length("coefficients", weights, 1), .rows = weights};
    op.coefficients = {1};
  }
  return op;
}

void infer_svm_regressor(const SvmRegressor& op, ShapeContext& node) {
  infer_model(op.prediction, op.vectors.feature_count, node);
}

Ints parse_class_starts(const NodeParser& node) {
  Ints starts{0};
  for (const int64_t count : node.get<Ints>("vectors_per_class", {})) {
    if (count < 0) invalid_model("attribute \"vectors_per_class\" holds the negative count {}", count);
    starts.push_back(checked_add(starts.back(), count));
  }
  return starts;
}

LinearModel parse_linear_svm(const NodeParser& node, const Prediction& classes) {
  LinearModel model = parse_linear_model(node, classes, classes.score_count);
  model.intercepts = parse_numbers(node, "rho");
  if (model.intercepts.size() == 1) model.intercepts = Doubles(classes.score_count, model.intercepts.front());
  require_length("rho", model.intercepts.size(), classes.score_count);
  return model;
}

SvmClassifier parse_svm_classifier(NodeParser& node) {
  Prediction prediction = parse_classes(node);
  PairwiseSvm svm{.class_starts = parse_class_starts(node)};
  const int64_t classes = prediction.score_count, count = svm.class_starts.back();
  if (count == 0) return {prediction, parse_linear_svm(node, prediction)};

  if (classes < 2) invalid_model("needs at least two classes");
  require_length("vectors_per_class", svm.class_starts.size() - 1, classes);
  const int64_t pairs = classes * (classes - 1) / 2;
  svm.vectors = parse_support_vectors(node, count);
  svm.coefficients = parse_exactly(node, "coefficients", checked_multiply(classes - 1, count));
  svm.intercepts = parse_exactly(node, "rho", pairs);
  if (!parse_numbers(node, "prob_a").empty()) {
    svm.sigmoid_slopes = parse_exactly(node, "prob_a", pairs);
    svm.sigmoid_offsets = parse_exactly(node, "prob_b", pairs);
  } else if (classes > 2) {
    // Converters build their own scores from the decisions, so they expect these, and not one for each class.
    prediction.score_count = pairs;
  }
  return {prediction, std::move(svm)};
}

void infer_svm_classifier(const SvmClassifier& op, ShapeContext& node) {
  if (const auto* linear = std::get_if<LinearModel>(&op.model)) return infer_linear_model(*linear, node);
  infer_model(op.prediction, std::get<PairwiseSvm>(op.model).vectors.feature_count, node);
}

}  // namespace

Family ml_linear_operators() {
  return {
      {"ai.onnx.ml.LinearClassifier",
       {1},
       inputs(1),
       outputs(2),
       parse_linear_classifier,
       infer_linear_model},
      {"ai.onnx.ml.LinearRegressor", {1}, inputs(1), outputs(1), parse_linear_regressor, infer_linear_model},
      {"ai.onnx.ml.SVMClassifier", {1}, inputs(1), outputs(2), parse_svm_classifier, infer_svm_classifier},
      {"ai.onnx.ml.SVMRegressor", {1}, inputs(1), outputs(1), parse_svm_regressor, infer_svm_regressor},
  };
}

}  // namespace sardonyx::ops
