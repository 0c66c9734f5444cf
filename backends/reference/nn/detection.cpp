#include "ops/nn/detection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "backends/reference/families.h"
#include "backends/reference/nn/regions.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double max_keeping_nan(double a, double b) { return std::isnan(b) || b > a ? b : a; }

/// One channel of one image.
struct Plane {
  const double* elements;
  int64_t width;

  double at(int64_t row, int64_t column) const { return elements[row * width + column]; }
};

/// Fills the output's [C, height, width] for each region. `cut(start, end, bins, size)` cuts one side of a
/// region into bins, and `pool(plane, rows, columns)` gives the value of the bin where two of those cross.
template <class Cut, class Pool>
void pool_regions(const ops::RoiBins& bins, const KernelCall& call, Cut cut, Pool pool) {
  const Shape& shape = call.input(0).shape();
  // One side of an empty image may claim any length.
  const bool is_empty = call.input(0).size() == 0;
  const int64_t channels = shape[1], height = is_empty ? 0 : shape[2], width = is_empty ? 0 : shape[3];
  call.context().require_memory((call.input(0).size() + channels * bins.height * bins.width) *
                                    sizeof(double) +
                                (bins.height + bins.width) * kBytesPerBin);
  const std::vector<double> x = widen<double>(call.input(0));
  const std::vector<Region> regions = read_regions(bins, call);
  Tensor& y = call.output(0);
  parallel_for(std::ssize(regions), 1, [&](int64_t begin, int64_t end) {
    std::vector<double> pooled;
    for (int64_t region = begin; region < end; ++region) {
      const auto [image, left, top, right, bottom] = regions[region];
      const auto columns = cut(left, right, bins.width, width), rows = cut(top, bottom, bins.height, height);
      pooled.clear();
      for (int64_t c = 0; c < channels; ++c) {
        call.context().check_cancelled();
        const Plane plane{x.data() + (image * channels + c) * height * width, width};
        for (const auto& row : rows) {
          for (const auto& column : columns) pooled.push_back(pool(plane, row, column));
        }
      }
      narrow<double>(pooled, y, region * std::ssize(pooled));
    }
  });
}

// MaxRoiPool snaps regions and bins to whole elements. Both ends of a region are inside it.

struct Range {
  int64_t begin, end;
};

std::vector<Range> cut_into_ranges(double start, double end, int64_t bins, int64_t size) {
  const double first = std::round(start), length = std::max(std::round(end) - first + 1, 1.0);
  const auto edge = [&](int64_t bin) {
    return static_cast<double>(bin) * length / static_cast<double>(bins);
  };
  const auto inside = [&](double offset) {
    return static_cast<int64_t>(std::fmin(std::fmax(first + offset, 0), static_cast<double>(size)));
  };
  std::vector<Range> ranges(bins);
  for (int64_t bin = 0; bin < bins; ++bin) {
    ranges[bin] = {inside(std::floor(edge(bin))), inside(std::ceil(edge(bin + 1)))};
  }
  return ranges;
}

double largest_in(Plane plane, Range rows, Range columns) {
  double largest = rows.begin < rows.end && columns.begin < columns.end ? -kInfinity : 0;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for (int64_t column = columns.begin; column < columns.end; ++column) {
      largest = max_keeping_nan(largest, plane.at(row, column));
    }
  }
  return largest;
}

void max_roi_pool(const ops::RoiBins& bins, const KernelCall& call) {
  pool_regions(bins, call, cut_into_ranges, largest_in);
}

double average_of_samples(Plane plane, const Samples& rows, const Samples& columns) {
  double sum = 0;
  for (const Share& row : rows.shares) {
    for (const Share& column : columns.shares)
      sum += row.total * column.total * plane.at(row.index, column.index);
  }
  return sum / static_cast<double>(std::max<int64_t>(rows.count * columns.count, 1));
}

/// ONNX's test data takes the largest of the interpolations' terms, not of their sums.
double largest_term(Plane plane, const Samples& rows, const Samples& columns) {
  double largest = rows.all_inside() && columns.all_inside() ? -kInfinity : 0;
  for (const Share& row : rows.shares) {
    for (const Share& column : columns.shares) {
      for (const double weight : {row.least * column.least, row.most * column.most}) {
        largest = max_keeping_nan(largest, weight * plane.at(row.index, column.index));
      }
    }
  }
  return largest;
}

void roi_align(const ops::RoiAlign& op, const KernelCall& call) {
  const auto cut = [&](double start, double end, int64_t bins, int64_t size) {
    return cut_into_samples(op, start, end, bins, size);
  };
  pool_regions(op.bins, call, cut, op.takes_maximum ? largest_term : average_of_samples);
}

// NonMaxSuppression goes through the boxes from the best score down, and keeps those that overlap no kept
// one.

struct Box {
  std::array<double, 2> low, high;

  double area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

std::vector<Box> read_boxes(std::span<const float> numbers, bool centred) {
  std::vector<Box> boxes(numbers.size() / 4);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const double a = numbers[4 * i + axis], b = numbers[4 * i + axis + 2];
      boxes[i].low[axis] = centred ? a - b / 2 : std::min(a, b);
      boxes[i].high[axis] = centred ? a + b / 2 : std::max(a, b);
    }
  }
  return boxes;
}

/// Rounded like the threshold, so that an overlap of 1/3 does not exceed a threshold of 1/3.
float intersection_over_union(const Box& a, const Box& b) {
  double shared = 1;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    shared *= std::max(std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]), 0.0);
  }
  return shared > 0 ? static_cast<float>(shared / (a.area() + b.area() - shared)) : 0;
}

struct Thresholds {
  int64_t most_boxes;
  double overlap;
  std::optional<double> score;
};

std::vector<int64_t> select_boxes(const Box* boxes, std::span<const float> scores, const Thresholds& limits,
                                  const RunContext& context) {
  std::vector<int64_t> candidates, kept;
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (limits.score ? scores[i] > *limits.score : !std::isnan(scores[i])) candidates.push_back(i);
  }
  std::ranges::stable_sort(candidates, [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
  for (const int64_t candidate : candidates) {
    if (std::ssize(kept) >= limits.most_boxes) break;
    context.check_cancelled();
    const auto overlaps = [&](int64_t other) {
      return intersection_over_union(boxes[candidate], boxes[other]) > limits.overlap;
    };
    if (std::ranges::none_of(kept, overlaps)) kept.push_back(candidate);
  }
  return kept;
}

void non_max_suppression(const ops::NonMaxSuppression& op, const KernelCall& call) {
  // Some exporters write an empty tensor for none.
  const auto has = [&](int input) { return call.has_input(input) && call.input(input).size() > 0; };
  const Thresholds limits{
      .most_boxes = has(2) ? scalar_of<int64_t>(call.input(2)) : 0,
      .overlap = has(3) ? scalar_of<double>(call.input(3)) : 0,
      .score = has(4) ? std::optional(scalar_of<double>(call.input(4))) : std::nullopt,
  };
  if (std::isnan(limits.overlap) || limits.overlap < 0 || limits.overlap > 1) {
    invalid_input("iou_threshold must be between 0 and 1, but is {}", limits.overlap);
  }
  const std::vector<Box> boxes = read_boxes(call.input(0).data<float>(), op.centred_boxes);
  const std::span<const float> scores = call.input(1).data<float>();
  const int64_t classes = call.input(1).shape()[1], count = call.input(1).shape()[2];
  std::vector<int64_t> selected;
  for (int64_t row = 0; row * count < std::ssize(scores); ++row) {
    call.context().check_cancelled();
    const int64_t image = row / classes;
    for (const int64_t box :
         select_boxes(&boxes[image * count], scores.subspan(row * count, count), limits, call.context())) {
      selected.insert(selected.end(), {image, row % classes, box});
    }
  }
  narrow<int64_t>(selected, call.allocate_output(0, ElementType::Int64, {std::ssize(selected) / 3, 3}));
}

}  // namespace

Family detection_kernels() {
  return {
      {"MaxRoiPool", kernel<max_roi_pool>},
      {"NonMaxSuppression", kernel<non_max_suppression>},
      {"RoiAlign", kernel<roi_align>},
  };
}

}  // namespace sardonyx::reference
