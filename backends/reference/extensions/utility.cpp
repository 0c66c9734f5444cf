#include "ops/extensions/utility.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/extensions/families.h"
#include "backends/reference/memory_budget.h"
#include "core/convert.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

/// Gauss-Jordan elimination with partial pivoting turns the `n` rows of [A | I] into those of [I | 1/A].
void eliminate(std::span<double> rows, int64_t n, const RunContext& context) {
  const auto row = [&](int64_t index) { return rows.subspan(index * 2 * n, 2 * n); };
  for (int64_t column = 0; column < n; ++column) {
    context.check_cancelled();
    int64_t largest = column;
    for (int64_t i = column + 1; i < n; ++i) {
      if (std::abs(row(i)[column]) > std::abs(row(largest)[column])) largest = i;
    }
    const std::span<double> pivot_row = row(column);
    if (largest != column) std::ranges::swap_ranges(pivot_row, row(largest));
    const double pivot = pivot_row[column];
    if (pivot == 0) invalid_input("a matrix is singular");
    for (double& value : pivot_row) value /= pivot;
    for (int64_t i = 0; i < n; ++i) {
      if (i == column) continue;
      const std::span<double> target = row(i);
      const double factor = target[column];
      for (int64_t j = column; j < 2 * n; ++j) target[j] -= factor * pivot_row[j];
    }
  }
}

void inverse(const KernelCall& call) {
  const Tensor& x = call.input(0);
  const int64_t n = x.shape().back();
  call.context().require_memory(byte_size(ElementType::Float64, Shape{n, 2 * n}));
  parallel_for(x.size() / (n * n), ceil_div(grain_for(n * n), n), [&](int64_t begin, int64_t end) {
    std::vector<double> augmented(2 * n * n);
    const std::span<double> rows(augmented);
    for (int64_t first = begin * n * n; first < end * n * n; first += n * n) {
      std::ranges::fill(rows, 0);
      for (int64_t i = 0; i < n; ++i) {
        widen(x, first + i * n, rows.subspan(i * 2 * n, n));
        rows[i * 2 * n + n + i] = 1;
      }
      eliminate(rows, n, call.context());
      for (int64_t i = 0; i < n; ++i)
        narrow<double>(rows.subspan(i * 2 * n + n, n), call.output(0), first + i * n);
    }
  });
}

void unfold(const ops::UnfoldTensor& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const int axis = normalize_axis(op.axis, x.rank());
  Shape strides = strides_of(x.shape());
  const int64_t within_window = strides[axis];
  strides.push_back(within_window);
  // A longer step leaves one window, and could overflow.
  strides[axis] *= std::min(op.step, x.shape()[axis]);
  copy_strided(y.shape(), x, {.strides = strides}, y, {.strides = strides_of(y.shape())});
}

void dynamic_time_warping(const KernelCall& call) {
  const Tensor& x = call.input(0);
  if (x.size() == 0) return call.set_output(0, Tensor(ElementType::Int32, {2, 0}));
  const int64_t columns = x.shape().back();
  Tensor table = call.context().allocate(ElementType::Float64, {x.size()});
  // Each cost becomes that of the cheapest path to its cell.
  const std::span<double> costs = table.mutable_data<double>();
  widen(x, 0, costs);
  const auto predecessor = [&](int64_t cell) {
    const int64_t left = cell - 1, above = cell - columns, diagonal = above - 1;
    if (cell < columns) return left;
    if (cell % columns == 0) return above;
    const int64_t cheaper = costs[above] < costs[diagonal] ? above : diagonal;
    return costs[left] <= costs[cheaper] ? left : cheaper;
  };
  for (int64_t cell = 1; cell < x.size(); ++cell) costs[cell] += costs[predecessor(cell)];

  int64_t length = 1;
  for (int64_t cell = x.size() - 1; cell > 0; cell = predecessor(cell)) ++length;
  const auto path = call.allocate_output(0, ElementType::Int32, {2, length}).mutable_data<std::int32_t>();
  for (int64_t i = length - 1, cell = x.size() - 1; i >= 0; --i, cell = predecessor(cell)) {
    path[i] = static_cast<std::int32_t>(cell / columns);
    path[length + i] = static_cast<std::int32_t>(cell % columns);
  }
}

/// The two pixels on either side of a point, along one axis.
struct Neighbours {
  int64_t low;
  int64_t high;
  double fraction;
};

/// One axis of a box: `count` points from `start` to `end`, which are 0 and 1 at the outermost pixels.
struct CropAxis {
  double start;
  double end;
  int64_t count;
  int64_t pixels;

  double position(int64_t point) const {
    const auto last = static_cast<double>(pixels - 1);
    if (count == 1) return (start + end) / 2 * last;
    if (point == count - 1) return end * last;
    return start * last + (end - start) * last * static_cast<double>(point) / static_cast<double>(count - 1);
  }

  /// Empty outside the image.
  std::optional<Neighbours> neighbours(int64_t point, bool nearest) const {
    double at = position(point);
    const bool is_inside = at >= 0 && at <= static_cast<double>(pixels - 1);
    if (!is_inside) return std::nullopt;
    // In float32, so that a coordinate such as 0.7 lands on the half that it stands for.
    if (nearest) at = std::min<double>(std::round(static_cast<float>(at)), static_cast<double>(pixels - 1));
    return Neighbours{static_cast<int64_t>(at), static_cast<int64_t>(std::ceil(at)), at - std::floor(at)};
  }

  std::vector<std::optional<Neighbours>> all_neighbours(bool nearest) const {
    std::vector<std::optional<Neighbours>> all(count);
    for (int64_t point = 0; point < count; ++point) all[point] = neighbours(point, nearest);
    return all;
  }
};

double interpolate(const Neighbours& around, const auto& value_at) {
  const double low = value_at(around.low);
  return around.fraction == 0 ? low : low + (value_at(around.high) - low) * around.fraction;
}

void crop_and_resize(const ops::CropAndResize& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const int64_t channels = x.shape()[1], height = x.shape()[2], width = x.shape()[3];
  if (height == 0 || width == 0) invalid_input("the images {} have no pixels", to_string(x.shape()));
  const std::vector<double> boxes = widen<double>(call.input(1));
  const Ints images = widen<int64_t>(call.input(2));
  const int64_t points = y.shape()[2] * y.shape()[3];
  const float* floats = x.type() == ElementType::Float32 ? x.data<float>().data() : nullptr;
  const auto pixel_at = [&](int64_t offset) -> double {
    if (floats != nullptr) return floats[offset];
    double pixel = 0;
    widen<double>(x, offset, {&pixel, 1});
    return pixel;
  };
  call.context().require_memory(
      checked_multiply(points, sizeof(double) + 2 * sizeof(std::optional<Neighbours>)));
  parallel_for(std::ssize(images), grain_for(4 * channels * points), [&](int64_t begin, int64_t end) {
    std::vector<double> crop(points);
    for (int64_t box = begin; box < end; ++box) {
      if (images[box] < 0 || images[box] >= x.shape()[0])
        invalid_input("a box is of image {}, but there are {}", images[box], x.shape()[0]);
      const auto down =
          CropAxis{boxes[4 * box], boxes[4 * box + 2], y.shape()[2], height}.all_neighbours(op.nearest);
      const auto across =
          CropAxis{boxes[4 * box + 1], boxes[4 * box + 3], y.shape()[3], width}.all_neighbours(op.nearest);
      for (int64_t channel = 0; channel < channels; ++channel) {
        call.context().check_cancelled();
        const int64_t plane = (images[box] * channels + channel) * height * width;
        double* next = crop.data();
        for (const auto& rows : down) {
          for (const auto& columns : across) {
            const auto along_row = [&](int64_t row) {
              return interpolate(*columns,
                                 [&](int64_t column) { return pixel_at(plane + row * width + column); });
            };
            *next++ = rows && columns ? interpolate(*rows, along_row) : op.extrapolation_value;
          }
        }
        narrow<double>(crop, y, (box * channels + channel) * points);
      }
    }
  });
}

}  // namespace

Family utility_extension_kernels() {
  return {
      {"com.microsoft.CropAndResize", kernel<crop_and_resize>},
      {"com.microsoft.DynamicTimeWarping", kernel<dynamic_time_warping>},
      {"com.microsoft.Inverse", kernel<inverse>},
      {"com.microsoft.UnfoldTensor", repeating_kernel<unfold>},
  };
}

}  // namespace sardonyx::reference
