#include "backends/reference/nn/loss.h"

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

/// `log_probability` is given a sample and its target.
void write_loss(const ops::Loss& op, const Ints& targets, const KernelCall& call,
                FunctionRef<double(int64_t, int64_t)> log_probability) {
  const int64_t classes = call.input(0).shape()[1];
  const std::vector<double> class_weights =
      call.has_input(2) ? widen<double>(call.input(2)) : std::vector<double>();
  std::vector<double> losses(targets.size()), weights(targets.size());
  for (int64_t sample = 0; sample < std::ssize(targets); ++sample) {
    const int64_t target = targets[sample];
    if (target == op.ignore_index) continue;
    if (target < 0 || target >= classes)
      invalid_input("target {} is not one of the {} classes", target, classes);
    weights[sample] = class_weights.empty() ? 1 : class_weights[target];
    losses[sample] = -log_probability(sample, target) * weights[sample];
  }
  if (op.reduction == ops::Loss::Reduction::Sum) losses = {sum_of(losses)};
  if (op.reduction == ops::Loss::Reduction::Mean) losses = {sum_of(losses) / sum_of(weights)};
  narrow<double>(losses, call.output(0));
}

void negative_log_likelihood(const ops::Loss& op, const KernelCall& call) {
  compute_loss(op, call.input(0), call);
}

void softmax_cross_entropy(const ops::Loss& op, const KernelCall& call) {
  const Tensor& scores = call.input(0);
  const Ints targets = widen<int64_t>(call.input(1));
  std::vector<double> chosen(targets.size());
  transform_lanes(scores, split_at_axis(scores.shape(), 1), call.has_output(1) ? &call.output(1) : nullptr,
                  [&](int64_t sample, std::span<double> lane) {
                    log_softmax_in_place(lane);
                    if (const int64_t target = targets[sample]; target >= 0 && target < std::ssize(lane))
                      chosen[sample] = lane[target];
                  });
  write_loss(op, targets, call, [&](int64_t sample, int64_t /*target*/) { return chosen[sample]; });
}

}  // namespace

void compute_loss(const ops::Loss& op, const Tensor& log_probabilities, const KernelCall& call) {
  const AxisSplit split = split_at_axis(log_probabilities.shape(), 1);
  write_loss(op, widen<int64_t>(call.input(1)), call, [&](int64_t sample, int64_t target) {
    double chosen = 0;
    widen<double>(log_probabilities,
                  (sample / split.inner * split.length + target) * split.inner + sample % split.inner,
                  {&chosen, 1});
    return chosen;
  });
}

Family loss_kernels() {
  return {
      {"NegativeLogLikelihoodLoss", kernel<negative_log_likelihood>},
      {"SoftmaxCrossEntropyLoss", kernel<softmax_cross_entropy>},
  };
}

}  // namespace sardonyx::reference
