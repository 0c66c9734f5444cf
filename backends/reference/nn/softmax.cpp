#include "backends/reference/nn/softmax.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "ops/nn/softmax.h"

namespace sardonyx::reference {
namespace {

/// Keeps the exponentials from overflowing, and does not change their ratios.
void subtract_largest(std::span<double> values) {
  if (values.empty()) return;
  const double largest = std::ranges::max(values);
  for (double& value : values) value -= largest;
}

void hardmax_in_place(std::span<double> values) {
  // As in NumPy's argmax, a NaN counts as the largest.
  const auto first_largest = std::ranges::max_element(
      values, [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); });
  std::ranges::fill(values, 0);
  *first_largest = 1;
}

template <void (*Transform)(std::span<double>)>
void along_lanes(const ops::Softmax& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  transform_lanes(x, op.split(x.shape()), &call.output(0),
                  [](int64_t, std::span<double> lane) { Transform(lane); });
}

}  // namespace

void softmax_in_place(std::span<double> values) {
  subtract_largest(values);
  double sum = 0;
  for (double& value : values) {
    value = std::exp(value);
    sum += value;
  }
  for (double& value : values) value /= sum;
}

void log_softmax_in_place(std::span<double> values) {
  subtract_largest(values);
  // The 1 of the largest stays out of the sum, where it would drown small terms.
  double others = 0, ties = -1;
  for (const double value : values) {
    if (value == 0) {
      ++ties;
    } else {
      others += std::exp(value);
    }
  }
  const double log_sum = std::log1p(others + ties);
  for (double& value : values) value -= log_sum;
}

Family softmax_kernels() {
  return {
      {"Softmax", kernel<along_lanes<softmax_in_place>>},
      {"LogSoftmax", kernel<along_lanes<log_softmax_in_place>>},
      {"Hardmax", kernel<along_lanes<hardmax_in_place>>},
  };
}

}  // namespace sardonyx::reference
