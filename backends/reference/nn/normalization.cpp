// Every variance here is taken of values that have been centred first: the shortcut E[x^2] - E[x]^2 cancels
// to noise when the mean is large.
#include "ops/nn/normalization.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/reduction_walk.h"
#include "backends/reference/repeated.h"

namespace sardonyx::reference {
namespace {

double sum_of_squares(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

/// Returns the mean that it took off.
double centre(std::span<double> values) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / std::ssize(values);
  for (double& value : values) value -= mean;
  return mean;
}

/// Divides by the root of the mean square, and returns the factor that does so.
double scale_to_unit(std::span<double> values, double epsilon) {
  const double factor = 1 / std::sqrt(sum_of_squares(values) / std::ssize(values) + epsilon);
  for (double& value : values) value *= factor;
  return factor;
}

void store_if_wanted(const KernelCall& call, int output, std::span<const double> values, int64_t offset = 0) {
  if (call.has_output(output)) narrow(values, call.output(output), offset);
}

AxisSplit rows_from_axis(const Tensor& x, int64_t axis) {
  return split_at_axes(x.shape(), normalize_axis(axis, x.rank()), x.rank());
}

void layer_norm(const ops::LayerNormalization& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const Repeated<double> scale(call.input(1), x.shape());
  std::optional<Repeated<double>> bias;
  if (call.has_input(2)) bias.emplace(call.input(2), x.shape());
  transform_lanes(x, rows_from_axis(x, op.axis), &call.output(0), [&](int64_t row, std::span<double> values) {
    const double mean = centre(values);
    const double inverse_deviation = scale_to_unit(values, op.epsilon);
    store_if_wanted(call, 1, {&mean, 1}, row);
    store_if_wanted(call, 2, {&inverse_deviation, 1}, row);
    scale.apply(row * std::ssize(values), values, std::multiplies());
    if (bias) bias->apply(row * std::ssize(values), values, std::plus());
  });
}

void rms_norm(const ops::LayerNormalization& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const Repeated<double> scale(call.input(1), x.shape());
  transform_lanes(x, rows_from_axis(x, op.axis), &call.output(0), [&](int64_t row, std::span<double> values) {
    scale_to_unit(values, op.epsilon);
    scale.apply(row * std::ssize(values), values, std::multiplies());
  });
}

/// The scale and the bias have one value per channel or per group.
void normalize_groups(int64_t groups, double epsilon, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const int64_t batch = x.shape()[0], sample_size = x.size() / batch, parameters = call.input(1).size();
  const Shape by_parameter{batch, parameters, sample_size / parameters};
  const Repeated<double> scale(call.input(1), {parameters, 1}, by_parameter);
  const Repeated<double> bias(call.input(2), {parameters, 1}, by_parameter);
  const AxisSplit split{batch * groups, sample_size / groups, 1};
  transform_lanes(x, split, &call.output(0), [&](int64_t group, std::span<double> values) {
    centre(values);
    scale_to_unit(values, epsilon);
    scale.apply(group * split.length, values, std::multiplies());
    bias.apply(group * split.length, values, std::plus());
  });
}

void instance_norm(const ops::InstanceNormalization& op, const KernelCall& call) {
  normalize_groups(call.input(0).shape()[1], op.epsilon, call);
}

void group_norm(const ops::GroupNormalization& op, const KernelCall& call) {
  normalize_groups(op.groups, op.epsilon, call);
}

/// The means of `term(element, index)`, as an array of `shape`. That has size 1 along the axes to average
/// over, and `index` is the element's place in it.
template <class Term>
std::vector<double> mean_of(const Tensor& x, const Shape& shape, const Term& term) {
  std::vector<double> sums(element_count(shape));
  AxisSet averaged;
  for (int axis = 0; axis < x.rank(); ++axis) averaged[axis] = shape[axis] == 1;
  const ReductionWalk walk(x.shape(), averaged);
  walk.for_each_group([&](const ReductionWalk::Group& group) {
    walk.for_each_read(group, [&](int64_t offset, int64_t count) {
      BlockBuffer<double> buffer;
      const std::span<double> values = buffer.first(count);
      widen(x, offset, values);
      if (group.width == 1) {
        sums[group.position] +=
            std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                                  [&](double value) { return term(value, group.position); });
      } else {
        for (int64_t i = 0; i < count; ++i) sums[group.position + i] += term(values[i], group.position + i);
      }
    });
  });
  for (double& sum : sums) sum /= static_cast<double>(x.size()) / std::ssize(sums);
  return sums;
}

struct Moments {
  std::vector<double> mean;
  std::vector<double> variance;
};

Moments moments_of(const Tensor& x, const Shape& shape) {
  const std::vector<double> mean = mean_of(x, shape, [](double value, int64_t) { return value; });
  return {mean,
          mean_of(x, shape, [&](double value, int64_t i) { return (value - mean[i]) * (value - mean[i]); })};
}

/// `(x - mean) * factor + bias`, with parameters of the given shape.
struct Affine {
  Shape shape;
  std::vector<double> mean;
  std::vector<double> factor;
  std::vector<double> bias;
};

void apply_affine(const Affine& affine, const Tensor& x, Tensor& y) {
  const BroadcastPlan plan(x.shape(), {affine.shape});
  compute_blocks<double>(y, [&](int64_t position, std::span<double> block) {
    widen(x, position, block);
    plan.for_each_run(position, position + std::ssize(block), [&](const StridedWalk::Run& run) {
      double* values = &block[run.position - position];
      if (const int64_t at = run.offsets[0]; plan.step(0) == 0) {
        const double mean = affine.mean[at], factor = affine.factor[at], bias = affine.bias[at];
        for (int64_t i = 0; i < run.length; ++i) values[i] = (values[i] - mean) * factor + bias;
      } else {
        for (int64_t i = 0; i < run.length; ++i)
          values[i] = (values[i] - affine.mean[at + i]) * affine.factor[at + i] + affine.bias[at + i];
      }
    });
  });
}

/// Stores the running statistics, moved towards the batch's, and the batch's own.
void store_statistics(Moments running, const Moments& batch, double momentum, const KernelCall& call) {
  for (std::size_t i = 0; i < running.mean.size(); ++i) {
    running.mean[i] = running.mean[i] * momentum + batch.mean[i] * (1 - momentum);
    running.variance[i] = running.variance[i] * momentum + batch.variance[i] * (1 - momentum);
  }
  store_if_wanted(call, 1, running.mean);
  store_if_wanted(call, 2, running.variance);
  store_if_wanted(call, 3, batch.mean);
  store_if_wanted(call, 4, batch.variance);
}

void batch_norm(const ops::BatchNormalization& op, const KernelCall& call) {
  const Tensor &x = call.input(0), &scale = call.input(1);
  const Shape shape = x.rank() == 1 ? Shape{1} : align_at_axis(scale.shape(), x.rank(), 1);
  Moments moments{widen<double>(call.input(3)), widen<double>(call.input(4))};
  if (op.training) {
    const Moments running = std::exchange(moments, moments_of(x, shape));
    store_statistics(running, moments, op.momentum, call);
  }
  Affine affine{shape, moments.mean, widen<double>(scale), widen<double>(call.input(2))};
  for (std::size_t i = 0; i < affine.factor.size(); ++i)
    affine.factor[i] /= std::sqrt(moments.variance[i] + op.epsilon);
  apply_affine(affine, x, call.output(0));
}

void mean_variance_norm(const ops::MeanVarianceNormalization& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Shape shape = op.axes.empty() ? Shape(x.rank(), 1) : x.shape();
  for (const int axis : normalize_axes(op.axes, x.rank())) shape[axis] = 1;
  const Moments moments = moments_of(x, shape);
  Affine affine{.shape = shape, .mean = moments.mean, .bias = std::vector<double>(moments.mean.size())};
  for (const double variance : moments.variance)
    affine.factor.push_back(op.divides ? 1 / (std::sqrt(variance) + op.epsilon) : 1);
  apply_affine(affine, x, call.output(0));
}

void lp_norm(const ops::LpNormalization& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const AxisSplit split = split_at_axis(x.shape(), normalize_axis(op.axis, x.rank()));
  transform_lanes(x, split, &call.output(0), [&](int64_t, std::span<double> lane) {
    double sum = 0;
    for (const double value : lane) sum += op.p == 1 ? std::abs(value) : value * value;
    const double norm = op.p == 1 ? sum : std::sqrt(sum);
    for (double& value : lane) value = norm == 0 ? 0 : value / norm;
  });
}

void lrn(const ops::Lrn& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const int64_t before = (op.size - 1) / 2, after = op.size / 2;
  const double weight = static_cast<double>(op.alpha) / op.size;
  transform_lanes(x, split_at_axis(x.shape(), 1), &call.output(0), [&](int64_t, std::span<double> lane) {
    const std::vector<double> channels(lane.begin(), lane.end());
    for (int64_t c = 0; c < std::ssize(lane); ++c) {
      call.context().check_cancelled();
      const int64_t first = std::max<int64_t>(c - before, 0), end = std::min(c + after + 1, std::ssize(lane));
      lane[c] /= std::pow(op.bias + weight * sum_of_squares(std::span(channels).subspan(first, end - first)),
                          op.beta);
    }
  });
}

}  // namespace

Family normalization_kernels() {
  return {
      {"BatchNormalization", kernel<batch_norm>},
      {"InstanceNormalization", kernel<instance_norm>},
      {"GroupNormalization", kernel<group_norm>},
      {"LayerNormalization", kernel<layer_norm>},
      {"RMSNormalization", kernel<rms_norm>},
      {"LpNormalization", kernel<lp_norm>},
      {"MeanVarianceNormalization", kernel<mean_variance_norm>},
      {"LRN", kernel<lrn>},
  };
}

}  // namespace sardonyx::reference
