// Interpolation is separable: [N, C, H, W] is resized one [H, W] plane at a time, and one axis at a time.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/reference/families.h"
#include "backends/reference/nn/resize_axis.h"
#include "core/convert.h"
#include "core/elements.h"
#include "core/real_parts.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"

namespace sardonyx::reference {
namespace {

using Axes = std::vector<ResizeAxis>;

void copy_nearest(const Axes& axes, const Tensor& x, Tensor& y) {
  const Shape strides = strides_of(x.shape());
  std::vector<Shape> offsets(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (int64_t i = 0; i < axes[axis].output_size; ++i) {
      offsets[axis].push_back(axes[axis].nearest(i) * strides[axis]);
    }
  }
  const int64_t row_length = y.shape().back();
  const ShapeView rows = ShapeView(y.shape()).first(axes.size() - 1);
  parallel_for(element_count(rows), grain_for(row_length), [&](int64_t begin, int64_t end) {
    Shape index = index_at(begin, rows);
    for (int64_t row = begin; row < end; ++row, next_index(index, rows)) {
      int64_t source = 0;
      for (std::size_t axis = 0; axis < index.size(); ++axis) source += offsets[axis][index[axis]];
      pick_elements(x, source, offsets.back(), y, row * row_length);
    }
  });
}

/// Resizes the middle axis of an [outer, length, inner] array.
struct Pass {
  AxisSplit input;
  /// For each position of the result.
  std::vector<std::vector<Tap>> taps;

  void apply(const std::vector<double>& from, std::vector<double>& to) const {
    const int64_t inner = input.inner;
    to.assign(input.outer * taps.size() * inner, 0);
    double* target = to.data();
    for (int64_t outer = 0; outer < input.outer; ++outer) {
      const double* source = from.data() + outer * input.length * inner;
      for (const std::vector<Tap>& sum : taps) {
        for (const auto [index, weight] : sum) {
          for (int64_t i = 0; i < inner; ++i) target[i] += weight * source[index * inner + i];
        }
        target += inner;
      }
    }
  }
};

/// Axes that shrink go first, so that nothing in between is larger than both the input and the output. Among
/// equals the innermost does: its pass is the slowest for each element.
std::vector<Pass> plan_passes(const Axes& axes, int first_changed, Shape shape) {
  std::vector<int> order;
  for (int axis = static_cast<int>(axes.size()) - 1; axis >= first_changed; --axis) {
    if (!axes[axis].is_unchanged()) order.push_back(axis);
  }
  std::ranges::stable_sort(order, {},
                           [&](int axis) { return axes[axis].numerator / axes[axis].denominator; });
  std::vector<Pass> passes;
  for (const int axis : order) {
    Pass& pass = passes.emplace_back();
    pass.input = split_at_axis(ShapeView(shape).subspan(first_changed), axis - first_changed);
    for (int64_t i = 0; i < axes[axis].output_size; ++i) pass.taps.push_back(axes[axis].taps(i));
    shape[axis] = axes[axis].output_size;
  }
  return passes;
}

/// Integers round to the nearest and saturate, since a cubic overshoots.
void round_for(ElementType type, std::vector<double>& values) {
  if (kFloats.contains(type)) return;
  const bool is_signed = kSignedIntegers.contains(type);
  const double limit =
      type == ElementType::Bool ? 2 : std::ldexp(1, element_bits(type) - (is_signed ? 1 : 0));
  const double lowest = is_signed ? -limit : 0, highest = std::floor(std::nextafter(limit, 0));
  for (double& value : values) value = std::clamp(std::nearbyint(value), lowest, highest);
}

void interpolate(const Axes& axes, int first_changed, const Tensor& x, Tensor y) {
  const std::vector<Pass> passes = plan_passes(axes, first_changed, x.shape());
  const int64_t planes = element_count(ShapeView(x.shape()).first(first_changed));
  const int64_t input_size = x.size() / planes, output_size = y.size() / planes;
  parallel_for(planes, grain_for(input_size + output_size), [&](int64_t begin, int64_t end) {
    std::vector<double> values, resized;
    for (int64_t plane = begin; plane < end; ++plane) {
      values.resize(input_size);
      widen<double>(x, plane * input_size, values);
      for (const Pass& pass : passes) {
        pass.apply(values, resized);
        values.swap(resized);
      }
      round_for(y.type(), values);
      narrow<double>(values, y, plane * output_size);
    }
  });
}

void extrapolate(double value, const Axes& axes, Tensor& y) {
  const Tensor filler(y.type(), {});
  if (y.type() != ElementType::String) {
    Tensor real = real_parts(filler);
    std::vector<double> values{value};
    round_for(real.type(), values);
    narrow<double>(values, real);
  }
  const Shape strides = strides_of(y.shape());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    Shape slice = y.shape();
    slice[axis] = 1;
    for (int64_t i = 0; i < axes[axis].output_size; ++i) {
      if (!axes[axis].is_outside(i)) continue;
      copy_strided(slice, filler, {0, Shape(slice.size(), 0)}, y, {i * strides[axis], strides});
    }
  }
}

/// About what the tables of offsets or taps take, and for interpolation a plane before and after a pass.
std::size_t working_bytes(const ops::Resize& op, const Tensor& x, const Tensor& y, int first_changed) {
  const auto positions_from = [&](int axis) {
    return std::reduce(y.shape().begin() + axis, y.shape().end());
  };
  if (op.mode == ops::Interpolation::Nearest) return positions_from(0) * sizeof(int64_t);
  const int64_t planes = element_count(ShapeView(x.shape()).first(first_changed));
  return positions_from(first_changed) * (sizeof(std::vector<Tap>) + 4 * sizeof(Tap)) +
         (x.size() + y.size()) / planes * 2 * sizeof(double);
}

void resize(const ops::Resize& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const Axes axes =
      resize_axes(op, x.shape(), y.shape(), [&](int input) { return call.optional_input(input); });
  const auto changed = std::ranges::find_if_not(axes, &ResizeAxis::is_unchanged);
  const auto first_changed = static_cast<int>(changed - axes.begin());
  if (changed != axes.end()) call.context().require_memory(working_bytes(op, x, y, first_changed));
  if (changed == axes.end()) {
    copy_elements(x, y);
  } else if (op.mode == ops::Interpolation::Nearest) {
    copy_nearest(axes, x, y);
  } else {
    interpolate(axes, first_changed, real_parts(x), real_parts(y));
  }
  if (op.transform == ops::Resize::Transform::TfCropAndResize) extrapolate(op.extrapolation_value, axes, y);
}

}  // namespace

Family resize_kernels() { return {{"Resize", kernel<resize>}, {"Upsample", kernel<resize>}}; }

}  // namespace sardonyx::reference
