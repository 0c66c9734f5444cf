#include "ops/nn/pooling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "backends/reference/families.h"
#include "backends/reference/quantization/blocks.h"
#include "core/convert.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

/// The taps of a window along one axis that fall on the input.
struct Taps {
  int64_t first_cell;
  int64_t count;
  /// With those that fall on the padding.
  int64_t padded_count;
};

Taps taps_at(const ops::Window& window, int axis, int64_t position) {
  const int64_t start = position * window.strides[axis] - window.pads_begin[axis];
  const int64_t dilation = window.dilations[axis];
  const auto taps_before = [&](int64_t cell) {
    return std::min(ceil_div(std::max<int64_t>(cell - start, 0), dilation), window.kernel[axis]);
  };
  const int64_t skipped = taps_before(0);
  return {start + skipped * dilation, taps_before(window.input[axis]) - skipped,
          taps_before(window.input[axis] + window.pads_end[axis])};
}

/// What a window covers at one position of one plane.
struct Cells {
  /// Into the plane, in row-major order.
  std::vector<int64_t> offsets;
  /// How many there are with the padding's.
  double padded_count;
};

class CellFinder {
 public:
  explicit CellFinder(const ops::Window& window)
      : window_(window), strides_(strides_of(window.input)), taps_(window.rank()) {
    for (int axis = 0; axis < window.rank(); ++axis) {
      for (int64_t i = 0; i < window.output[axis]; ++i) taps_[axis].push_back(taps_at(window, axis, i));
    }
  }

  /// `cells` must be those of the position before, unless this is the first.
  void find(ShapeView position, Cells& cells) const {
    if (!position.empty() && position.back() > 0) {
      const Taps &before = taps_.back()[position.back() - 1], &now = taps_.back()[position.back()];
      if (now.count == before.count && now.padded_count == before.padded_count) {
        for (int64_t& offset : cells.offsets) offset += now.first_cell - before.first_cell;
        return;
      }
    }
    cells.offsets.clear();
    cells.padded_count = 1;
    bool covers_any = true;
    for (int axis = 0; axis < window_.rank(); ++axis) {
      const Taps& taps = taps_[axis][position[axis]];
      cells.padded_count *= taps.padded_count;
      covers_any = covers_any && taps.count > 0;
    }
    if (window_.rank() == 0) return cells.offsets.push_back(0);
    if (covers_any) collect(position, 0, 0, cells.offsets);
  }

 private:
  void collect(ShapeView position, int axis, int64_t base, std::vector<int64_t>& offsets) const {
    const Taps taps = taps_[axis][position[axis]];
    const int64_t step = window_.dilations[axis], end = taps.first_cell + taps.count * step;
    const bool is_last = axis + 1 == window_.rank();
    for (int64_t cell = taps.first_cell; cell < end; cell += step)
      is_last ? offsets.push_back(base + cell)
              : collect(position, axis + 1, base + cell * strides_[axis], offsets);
  }

  const ops::Window& window_;
  Shape strides_;
  /// By axis and position.
  std::vector<std::vector<Taps>> taps_;
};

/// A global pooling has one position, which covers the whole plane.
ops::Window window_of(const ops::Pool& op, const Tensor& x) {
  const ShapeView plane = ops::spatial(x.shape());
  return ops::resolve_window(op.window, plane, op.window.kernel.empty() ? plane : op.window.kernel);
}

/// Sets each output element to `reduce(plane, cells, offset)`: a function of its channel of the input, of the
/// cells that its window covers there, and of its own offset in the output.
void pool(const ops::Pool& op, const KernelCall& call,
          FunctionRef<double(std::span<const double>, const Cells&, int64_t)> reduce) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const ops::Window window = window_of(op, x);
  const int64_t plane_size = element_count(window.input), pooled_size = element_count(window.output);
  // A value and an offset for each cell, a value for each position, and the taps along each axis.
  call.context().require_memory(plane_size * (sizeof(double) + sizeof(int64_t)) +
                                pooled_size * sizeof(double) +
                                std::reduce(window.output.begin(), window.output.end()) * sizeof(Taps));
  const CellFinder finder(window);
  parallel_for(y.size() / pooled_size, grain_for(plane_size), [&](int64_t begin, int64_t end) {
    std::vector<double> plane(plane_size), pooled(pooled_size);
    Shape position(window.rank());
    Cells cells{};
    for (int64_t index = begin; index < end; ++index) {
      widen<double>(x, index * plane_size, plane);
      for (int64_t i = 0; i < pooled_size; ++i, next_index(position, window.output)) {
        call.context().check_cancelled();
        finder.find(position, cells);
        pooled[i] = reduce(plane, cells, index * pooled_size + i);
      }
      narrow<double>(pooled, y, index * pooled_size);
    }
  });
}

void average_pool(const ops::Pool& op, const KernelCall& call) {
  pool(op, call, [&](std::span<const double> plane, const Cells& cells, int64_t) {
    double sum = 0;
    for (const int64_t offset : cells.offsets) sum += plane[offset];
    return sum / (op.count_include_pad ? cells.padded_count : static_cast<double>(cells.offsets.size()));
  });
}

void lp_pool(const ops::Pool& op, const KernelCall& call) {
  pool(op, call, [&](std::span<const double> plane, const Cells& cells, int64_t) {
    // In units of the largest, so that a high power neither overflows nor vanishes.
    double unit = std::numeric_limits<double>::min(), sum = 0;
    for (const int64_t offset : cells.offsets) {
      if (std::isfinite(plane[offset])) unit = std::max(unit, std::abs(plane[offset]));
    }
    for (const int64_t offset : cells.offsets) sum += std::pow(std::abs(plane[offset]) / unit, op.p);
    return std::pow(sum, 1 / op.p) * unit;
  });
}

/// The offset of the first NaN, or else of the first of the largest values. There must be a cell.
int64_t find_largest(std::span<const double> plane, const Cells& cells) {
  int64_t best = cells.offsets.front();
  double largest = plane[best];
  for (const int64_t offset : cells.offsets) {
    if (std::isnan(plane[offset])) return offset;
    // A choice between the two would be an unpredictable branch.
    best += (offset - best) * static_cast<int64_t>(plane[offset] > largest);
    largest = std::max(largest, plane[offset]);
  }
  return best;
}

/// What a window that covers only padding gives.
double lowest_of(ElementType type) {
  if (type == ElementType::UInt8) return 0;
  if (type == ElementType::Int8) return std::numeric_limits<std::int8_t>::min();
  return -std::numeric_limits<double>::infinity();
}

int64_t to_column_major(int64_t offset, ShapeView shape) {
  int64_t result = 0;
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; offset /= shape[axis--]) {
    result = result * shape[axis] + offset % shape[axis];
  }
  return result;
}

void max_pool(const ops::Pool& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  const int64_t pooled_size = element_count(ops::spatial(call.output(0).shape()));
  const std::span<int64_t> indices =
      call.has_output(1) ? call.output(1).mutable_data<int64_t>() : std::span<int64_t>();
  std::ranges::fill(indices, -1);
  pool(op, call, [&](std::span<const double> plane, const Cells& cells, int64_t offset) {
    if (cells.offsets.empty()) return lowest_of(x.type());
    const int64_t best = find_largest(plane, cells);
    if (!indices.empty()) {
      indices[offset] = offset / pooled_size * std::ssize(plane) +
                        (op.column_major ? to_column_major(best, ops::spatial(x.shape())) : best);
    }
    return plane[best];
  });
}

// The indices count the cells of the whole output.
void max_unpool(const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const std::span<const int64_t> indices = call.input(1).data<int64_t>();
  const auto size = static_cast<std::uint64_t>(y.size());
  for (const int64_t index : indices) {
    if (static_cast<std::uint64_t>(index) >= size)
      invalid_input("index {} is outside the unpooled shape {}", index, to_string(y.shape()));
  }
  fill_elements(Tensor(y.type(), {}), y);
  scatter_blocks(x, 1, indices, y);
}

}  // namespace

Family pooling_kernels() {
  return {
      {"MaxPool", kernel<max_pool>},
      {"AveragePool", kernel<average_pool>},
      {"LpPool", kernel<lp_pool>},
      {"GlobalMaxPool", kernel<max_pool>},
      {"GlobalAveragePool", kernel<average_pool>},
      {"GlobalLpPool", kernel<lp_pool>},
      {"MaxUnpool", kernel<max_unpool>},
  };
}

}  // namespace sardonyx::reference
