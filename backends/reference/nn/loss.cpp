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

void negative_log_likelihood(const ops::Loss& op, const KernelCall& call) {
  compute_loss(op, call.input(0), call);
}

void softmax_cross_entropy(const ops::Loss& op, const KernelCall& call) {
  const Tensor& scores = call.input(0);
  Tensor exact = call.context().allocate(ElementType::Float64, scores.shape());
  transform_lanes(scores, split_at_axis(scores.shape(), 1), &exact,
                  [](int64_t, std::span<double> lane) { log_softmax_in_place(lane); });
  if (call.has_output(1)) narrow<double>(exact.data<double>(), call.output(1));
  compute_loss(op, exact, call);
}

}  // namespace

void compute_loss(const ops::Loss& op, const Tensor& log_probabilities, const KernelCall& call) {
  const AxisSplit split = split_at_axis(log_probabilities.shape(), 1);
  const std::vector<int64_t> targets = widen<int64_t>(call.input(1));
  const std::vector<double> class_weights =
      call.has_input(2) ? widen<double>(call.input(2)) : std::vector<double>();
  std::vector<double> losses(targets.size()), weights(targets.size());
  for (int64_t sample = 0; sample < std::ssize(targets); ++sample) {
    const int64_t target = targets[sample];
    if (target == op.ignore_index) continue;
    if (target < 0 || target >= split.length)
      invalid_input("target {} is not one of the {} classes", target, split.length);
    double chosen = 0;
    widen<double>(log_probabilities,
                  (sample / split.inner * split.length + target) * split.inner + sample % split.inner,
                  {&chosen, 1});
    weights[sample] = class_weights.empty() ? 1 : class_weights[target];
    losses[sample] = -chosen * weights[sample];
  }
  if (op.reduction == ops::Loss::Reduction::Sum) losses = {sum_of(losses)};
  if (op.reduction == ops::Loss::Reduction::Mean) losses = {sum_of(losses) / sum_of(weights)};
  narrow<double>(losses, call.output(0));
}

Family loss_kernels() {
  return {
      {"NegativeLogLikelihoodLoss", kernel<negative_log_likelihood>},
      {"SoftmaxCrossEntropyLoss", kernel<softmax_cross_entropy>},
  };
}

}  // namespace sardonyx::reference
