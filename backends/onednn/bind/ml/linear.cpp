// LinearClassifier and LinearRegressor. The scores are summed in double, as they are on the reference
// backend.
#include "ops/ml/linear.h"

#include <algorithm>
#include <numeric>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/elementwise/elementwise.h"
#include "backends/onednn/kernels/typed/pairwise.h"
#include "backends/reference/ml/prediction.h"
#include "backends/reference/nn/interpolation.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

// Rows of a few classes would not fill a vector, so all are exponentiated as one.
void finish_softmax(simd::Rows<float> differences, int64_t rows) {
  simd::apply({simd::ElementOp::Exp}, differences, rows, differences.stride, {});
  for (int64_t row = 0; row < rows; ++row) {
    const std::span powers(differences.row(row), differences.stride);
    const auto factor = static_cast<float>(1 / std::accumulate(powers.begin(), powers.end(), 0.0));
    for (float& power : powers) power *= factor;
  }
}

void predict(const ops::LinearModel& op, const KernelCall& call, int64_t begin, int64_t end) {
  const auto& [transform, count, labels] = op.prediction;
  const simd::Rows<float> results{output_floats(call, labels ? 1 : 0), count};
  const bool is_softmax = transform == ops::PostTransform::Softmax;
  std::vector<double> scores(count);
  Ints classes(labels ? end - begin : 0);
  for (int64_t row = begin; row < end; ++row) {
    simd::dot_products(input_floats(call, 0) + row * op.feature_count, op.weights.data(),
                       std::ssize(op.intercepts), op.feature_count, scores.data());
    std::ranges::transform(op.intercepts, scores, scores.begin(), std::plus());
    if (std::ssize(op.intercepts) < count) reference::spread_margin(scores[0], scores);
    if (labels) classes[row - begin] = reference::best_class(scores);
    if (!is_softmax) reference::apply_transform(transform, scores);
    // The differences are rounded, and not the scores, which may be far larger.
    const double origin = is_softmax ? std::ranges::max(scores) : 0;
    std::ranges::transform(scores, results.row(row),
                           [=](double score) { return static_cast<float>(score - origin); });
  }
  if (is_softmax) finish_softmax(results.from(begin), end - begin);
  if (labels) reference::pick_elements(*labels, 0, classes, call.output(0), begin);
}

}  // namespace

void claim_linear_model(Planner& planner, const Node& node) {
  if (!planner.is_float(node.inputs[0]) || std::ranges::count(node.outputs, kAbsent) != 0)
    return planner.refuse(node, "its input is empty or not float32, or it leaves out an output");
  const auto& op = node.op->as<ops::LinearModel>();
  const int64_t rows = element_count(planner.shape(node.inputs[0])) / op.feature_count;
  Claim claim = claim_as_it_is(node, simd::kernel_name("linear_model"));
  claim.run = [&op, rows, label_bytes = checked_multiply(rows, reference::longest_label(op.prediction))](
                  const KernelCall& call) {
    call.context().require_memory(label_bytes);
    parallel_for(rows, grain_for(std::ssize(op.weights)),
                 [&](int64_t begin, int64_t end) { predict(op, call, begin, end); });
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
