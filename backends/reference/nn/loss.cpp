#include "ops/nn/loss.h"

#include <numeric>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "backends/reference/nn/softmax.h"
#include "core/convert.h"
#include "core/error.h"

namespace sardonyx::reference {
namespace {

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// `to_log_probabilities` turns one sample's scores into those, in place.
void compute_loss(const ops::Loss& op, const KernelCall& call,
                  FunctionRef<void(std::span<double>)> to_log_probabilities) {
  const Tensor& scores = call.input(0);
  const std::vector<int64_t> targets = widen<int64_t>(call.input(1));
  const std::vector<double> class_weights =
      call.has_input(2) ? widen<double>(call.input(2)) : std::vector<double>();
  std::vector<double> losses(targets.size()), weights(targets.size());

  const auto score = [&](int64_t sample, std::span<double> classes) {
    to_log_probabilities(classes);
    const int64_t target = targets[sample];
    if (target == op.ignore_index) return;
    if (target < 0 || target >= std::ssize(classes)) {
      invalid_input("target {} is not one of the {} classes", target, classes.size());
    }
    weights[sample] = class_weights.empty() ? 1 : class_weights[target];
    losses[sample] = -classes[target] * weights[sample];
  };
  transform_lanes(scores, split_at_axis(scores.shape(), 1), call.has_output(1) ? &call.output(1) : nullptr,
                  score);

  if (op.reduction == ops::Loss::Reduction::Sum) losses = {sum_of(losses)};
  if (op.reduction == ops::Loss::Reduction::Mean) losses = {sum_of(losses) / sum_of(weights)};
  narrow<double>(losses, call.output(0));
}

void negative_log_likelihood(const ops::Loss& op, const KernelCall& call) {
  compute_loss(op, call, [](std::span<double>) {});
}

void softmax_cross_entropy(const ops::Loss& op, const KernelCall& call) {
  compute_loss(op, call, [](std::span<double> scores) { log_softmax_in_place(scores); });
}

}  // namespace

Family loss_kernels() {
  return {
      {"NegativeLogLikelihoodLoss", kernel<negative_log_likelihood>},
      {"SoftmaxCrossEntropyLoss", kernel<softmax_cross_entropy>},
  };
}

}  // namespace sardonyx::reference
