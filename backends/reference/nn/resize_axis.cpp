#include "backends/reference/nn/resize_axis.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"

namespace sardonyx::reference {
namespace {

using ops::Resize;

double rounded(double x, Resize::Rounding rounding, bool shrinking) {
  switch (rounding) {
    case Resize::Rounding::PreferFloor: return std::ceil(x - 0.5);
    case Resize::Rounding::PreferCeil: return std::floor(x + 0.5);
    case Resize::Rounding::Floor: return std::floor(x);
    case Resize::Rounding::Ceil: return std::ceil(x);
    case Resize::Rounding::Legacy: break;
  }
  return shrinking ? std::ceil(x) : std::floor(x);
}

/// Gives all the `chosen` axes the smallest or the largest of their scales.
void share_scale(Resize::Aspect aspect, const std::vector<int>& chosen, std::vector<ResizeAxis>& axes) {
  const auto [smallest, largest] = std::ranges::minmax(
      chosen, {}, [&](int axis) { return axes[axis].numerator / axes[axis].denominator; });
  const ResizeAxis leader = axes[aspect == Resize::Aspect::NotLarger ? smallest : largest];
  for (const int axis : chosen) {
    axes[axis].numerator = leader.numerator;
    axes[axis].denominator = leader.denominator;
  }
}

}  // namespace

double ResizeAxis::source(int64_t i) const {
  const auto x = static_cast<double>(i);
  if (is_unchanged()) return x;
  const auto last_input = static_cast<double>(input_size - 1),
             last_output = static_cast<double>(output_size - 1);
  switch (op->transform) {
    case Resize::Transform::PytorchHalfPixel:
      if (output_size == 1) return 0;
      break;
    case Resize::Transform::HalfPixel: break;
    case Resize::Transform::HalfPixelSymmetric:
      return (last_input * numerator + (2 * x - last_output) * denominator) / (2 * numerator);
    case Resize::Transform::AlignCorners: return i == 0 ? 0 : x * last_input / last_output;
    case Resize::Transform::Asymmetric: return x * denominator / numerator;
    case Resize::Transform::TfHalfPixelForNearest: return (x + 0.5) * denominator / numerator;
    case Resize::Transform::TfCropAndResize:
      if (output_size == 1) return (start + end) * last_input / 2;
      return (start * (last_output - x) + end * x) * last_input / last_output;
  }
  return ((2 * x + 1) * denominator - numerator) / (2 * numerator);
}

bool ResizeAxis::is_outside(int64_t i) const {
  if (op->transform != Resize::Transform::TfCropAndResize) return false;
  const double x = source(i);
  return std::isnan(x) || x < 0 || x > static_cast<double>(input_size - 1);
}

int64_t ResizeAxis::nearest(int64_t i) const {
  if (is_outside(i)) return 0;
  const auto index = static_cast<int64_t>(rounded(source(i), op->rounding, numerator < denominator));
  return std::clamp<int64_t>(index, 0, input_size - 1);
}

std::vector<Tap> ResizeAxis::taps(int64_t i) const {
  if (is_outside(i)) return {};
  const Filter filter{op->mode, op->cubic_coefficient};
  const double x = source(i);
  const double stretch = op->antialias ? std::max(1.0, denominator / numerator) : 1.0;
  const auto first = static_cast<int64_t>(std::ceil(x - filter.radius() * stretch));
  const auto last = static_cast<int64_t>(std::floor(x + filter.radius() * stretch));
  std::vector<Tap> result;
  double total = 0;
  for (int64_t index = first; index <= last; ++index) {
    const int64_t inside = std::clamp<int64_t>(index, 0, input_size - 1);
    const double weight = filter.weight((static_cast<double>(index) - x) / stretch);
    if (weight == 0 || (op->exclude_outside && inside != index)) continue;
    result.push_back({inside, weight});
    total += weight;
  }
  if (op->antialias || op->exclude_outside) {
    for (Tap& tap : result) tap.weight /= total;
  }
  return result;
}

std::vector<ResizeAxis> resize_axes(const Resize& op, ShapeView input, ShapeView output,
                                    FunctionRef<const Tensor*(int)> operand) {
  std::vector<ResizeAxis> axes;
  axes.reserve(input.size());
  for (std::size_t i = 0; i < input.size(); ++i) axes.push_back({&op, input[i], output[i]});

  const bool by_scales = operand(Resize::kScales) != nullptr && operand(Resize::kScales)->size() > 0;
  const std::vector<double> targets = widen<double>(*operand(by_scales ? Resize::kScales : Resize::kSizes));
  const bool crops = op.transform == Resize::Transform::TfCropAndResize;
  const std::vector<double> roi = crops ? widen<double>(*operand(Resize::kRoi)) : std::vector<double>();
  const std::vector<int> chosen = op.axes_for(static_cast<int>(input.size()));
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    ResizeAxis& axis = axes[chosen[i]];
    axis.numerator = targets[i];
    axis.denominator = by_scales ? 1 : static_cast<double>(axis.input_size);
    if (crops) {
      axis.start = roi[i];
      axis.end = roi[chosen.size() + i];
    }
  }
  if (!by_scales && op.aspect != Resize::Aspect::Stretch) share_scale(op.aspect, chosen, axes);
  return axes;
}

}  // namespace sardonyx::reference
