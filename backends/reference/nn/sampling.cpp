// A grid's points have coordinates from -1 to 1, listed from the innermost axis out: (x, y) for [H, W].
#include "ops/nn/sampling.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/families.h"
#include "backends/reference/nn/interpolation.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/real_parts.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

using ops::GridSample;
using ops::Interpolation;

/// Folds `x` back and forth until it lies between `low` and `high`.
double reflect(double x, double low, double high) {
  return high == low ? low : low + std::abs(std::remainder(x - low, 2 * (high - low)));
}

/// Finds the elements of one [D1, D2, ...] plane that make up the value at a point.
class Sampler {
 public:
  Sampler(const GridSample& op, ShapeView sizes)
      : op_(op), sizes_(sizes), is_empty_(element_count(sizes) == 0) {}

  /// Valid until the next call.
  const std::vector<Tap>& taps_at(const double* point) {
    taps_.assign(is_empty_ ? 0 : 1, {0, 1});
    for (std::size_t axis = 0; axis < sizes_.size() && !taps_.empty(); ++axis) {
      find_axis_taps(point[sizes_.size() - 1 - axis], static_cast<double>(sizes_[axis]));
      combined_.clear();
      for (const Tap& outer : taps_) {
        for (const Tap& inner : axis_taps_) {
          combined_.push_back({outer.index * sizes_[axis] + inner.index, outer.weight * inner.weight});
        }
      }
      taps_.swap(combined_);
    }
    return taps_;
  }

 private:
  void find_axis_taps(double coordinate, double size) {
    axis_taps_.clear();
    double x = op_.align_corners ? (coordinate + 1) * (size - 1) / 2 : ((coordinate + 1) * size - 1) / 2;
    if (op_.mode == Interpolation::Nearest) x = std::nearbyint(x);
    // Bringing a far point closer changes no result, and keeps its neighbours distinct numbers.
    x = op_.padding == GridSample::Padding::Reflection ? padded(x, size) : std::clamp(x, -2.0, size + 1);
    if (op_.mode == Interpolation::Nearest) {
      add_axis_tap(padded(x, size), 1, size);
    } else if (std::isnan(x)) {
      add_axis_tap(0, x, size);
    } else {
      const Filter filter{op_.mode};
      for (int step = -1; step <= 2; ++step) {
        const double position = std::floor(x) + step;
        add_axis_tap(padded(position, size), filter.weight(position - x), size);
      }
    }
  }

  double padded(double x, double size) const {
    const double margin = op_.align_corners ? 0 : 0.5;
    if (op_.padding == GridSample::Padding::Zeros || (x >= -margin && x <= size - 1 + margin)) return x;
    if (op_.padding == GridSample::Padding::Border) return std::clamp(x, 0.0, size - 1);
    return reflect(x, -margin, size - 1 + margin);
  }

  /// Merges taps on one element, so that a point never has more of them than the plane has elements.
  void add_axis_tap(double position, double weight, double size) {
    if (weight == 0 || std::isnan(position) || position < 0 || position >= size) return;
    const auto index = static_cast<int64_t>(position);
    const auto same = std::ranges::find(axis_taps_, index, &Tap::index);
    if (same == axis_taps_.end()) {
      axis_taps_.push_back({index, weight});
    } else {
      same->weight += weight;
    }
  }

  const GridSample& op_;
  ShapeView sizes_;
  bool is_empty_;
  std::vector<Tap> taps_, axis_taps_, combined_;
};

/// The sizes of [N, C, sizes...] sampled at [N, points, coordinates].
struct SamplingShape {
  ShapeView sizes;
  int64_t batch, channels, plane, points;

  const double* point(const std::vector<double>& grid, int64_t image, int64_t index) const {
    return grid.data() + (image * points + index) * sizes.size();
  }
};

void sample_nearest(const GridSample& op, const SamplingShape& shape, const std::vector<double>& grid,
                    const Tensor& x, Tensor& y) {
  Sampler sampler(op, shape.sizes);
  Shape offsets(shape.points);
  for (int64_t image = 0; image < shape.batch; ++image) {
    for (int64_t i = 0; i < shape.points; ++i) {
      const std::vector<Tap>& taps = sampler.taps_at(shape.point(grid, image, i));
      offsets[i] = taps.empty() ? -1 : taps[0].index;
    }
    for (int64_t plane = image * shape.channels; plane < (image + 1) * shape.channels; ++plane) {
      pick_elements(x, plane * shape.plane, offsets, y, plane * shape.points);
    }
  }
}

void sample_between(const GridSample& op, const SamplingShape& shape, const std::vector<double>& grid,
                    const Tensor& x, Tensor y) {
  // 2 for complex numbers.
  const int64_t parts = y.size() / (shape.batch * shape.channels * shape.points);
  std::vector<double> input(x.size() / shape.batch), output(y.size() / shape.batch);
  for (int64_t image = 0; image < shape.batch; ++image) {
    widen<double>(x, image * std::ssize(input), input);
    parallel_for(shape.points, grain_for(4 * shape.channels), [&](int64_t begin, int64_t end) {
      Sampler sampler(op, shape.sizes);
      for (int64_t i = begin; i < end; ++i) {
        const std::vector<Tap>& taps = sampler.taps_at(shape.point(grid, image, i));
        for (int64_t c = 0; c < shape.channels; ++c) {
          for (int64_t part = 0; part < parts; ++part) {
            double sum = 0;
            for (const Tap& tap : taps)
              sum += tap.weight * input[(c * shape.plane + tap.index) * parts + part];
            output[(c * shape.points + i) * parts + part] = sum;
          }
        }
      }
    });
    narrow<double>(output, y, image * std::ssize(output));
  }
}

void grid_sample(const GridSample& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const ShapeView sizes = ShapeView(x.shape()).subspan(2);
  const SamplingShape shape{sizes, x.shape()[0], x.shape()[1], element_count(sizes),
                            element_count(ShapeView(y.shape()).subspan(2))};
  if (shape.plane == 0 && op.padding != GridSample::Padding::Zeros) {
    invalid_input("an input of shape {} has no border to pad with", to_string(x.shape()));
  }
  const int64_t image_elements = real_parts(x).size() / shape.batch + real_parts(y).size() / shape.batch;
  call.context().require_memory((call.input(1).size() + image_elements) * sizeof(double));
  const std::vector<double> grid = widen<double>(call.input(1));
  if (op.mode == Interpolation::Nearest) {
    sample_nearest(op, shape, grid, x, y);
  } else {
    sample_between(op, shape, grid, real_parts(x), real_parts(y));
  }
}

/// The centre of element `i` of `size`, from -1 to 1.
double centre(int64_t i, int64_t size, bool align_corners) {
  if (align_corners && size == 1) return -1;
  return static_cast<double>(2 * i + 1 - size) / static_cast<double>(align_corners ? size - 1 : size);
}

void affine_grid(const ops::AffineGrid& op, const KernelCall& call) {
  const std::vector<double> theta = widen<double>(call.input(0));
  Tensor& grid = call.output(0);
  const int64_t spatial = grid.shape().back(), width = grid.shape()[spatial];
  call.context().require_memory(byte_size(ElementType::Float64, Shape{spatial + 1, width}));
  std::vector<double> columns(width);
  for (int64_t i = 0; i < width; ++i) columns[i] = centre(i, width, op.align_corners);
  const ShapeView lines = ShapeView(grid.shape()).first(spatial);
  parallel_for(element_count(lines), grain_for(width * spatial), [&](int64_t begin, int64_t end) {
    std::vector<double> points(width * spatial);
    Shape index = index_at(begin, lines);
    for (int64_t line = begin; line < end; ++line, next_index(index, lines)) {
      for (int64_t coordinate = 0; coordinate < spatial; ++coordinate) {
        const double* row = &theta[(index[0] * spatial + coordinate) * (spatial + 1)];
        double start = row[spatial];
        for (int64_t axis = 1; axis < spatial; ++axis)
          start += row[spatial - axis] * centre(index[axis], lines[axis], op.align_corners);
        for (int64_t i = 0; i < width; ++i) points[i * spatial + coordinate] = start + row[0] * columns[i];
      }
      narrow<double>(points, grid, line * std::ssize(points));
    }
  });
}

}  // namespace

Family sampling_kernels() {
  return {{"AffineGrid", kernel<affine_grid>}, {"GridSample", kernel<grid_sample>}};
}

}  // namespace sardonyx::reference
