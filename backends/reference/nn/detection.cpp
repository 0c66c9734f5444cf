#include "ops/nn/detection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "backends/reference/families.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// About what it takes to say which elements a bin covers along one side.
constexpr int64_t kBytesPerBin = 128;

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
void pool_regions(const ops::RoiBins& bins, const KernelCall& call, const std::vector<double>& images,
                  Cut cut, Pool pool) {
  const Shape& shape = call.input(0).shape();
  // One side of an empty image may claim any length.
  const bool is_empty = call.input(0).size() == 0;
  const int64_t channels = shape[1], height = is_empty ? 0 : shape[2], width = is_empty ? 0 : shape[3];
  call.context().require_memory((call.input(0).size() + channels * bins.height * bins.width) *
                                    sizeof(double) +
                                (bins.height + bins.width) * kBytesPerBin);
  const std::vector<double> x = widen<double>(call.input(0)), rois = widen<double>(call.input(1));
  if (!std::isfinite(bins.spatial_scale) ||
      !std::ranges::all_of(rois, [](double v) { return std::isfinite(v); })) {
    invalid_input("the regions and their scale must be finite");
  }
  Tensor& y = call.output(0);
  parallel_for(std::ssize(images), 1, [&](int64_t begin, int64_t end) {
    std::vector<double> pooled;
    for (int64_t region = begin; region < end; ++region) {
      const double image = images[region];
      if (image < 0 || image >= static_cast<double>(shape[0])) {
        invalid_input("region {} is in image {}, but the batch has {}", region, image, shape[0]);
      }
      const double* corners = rois.data() + (region + 1) * call.input(1).shape()[1] - 4;
      const double scale = bins.spatial_scale;
      const auto columns = cut(corners[0] * scale, corners[2] * scale, bins.width, width);
      const auto rows = cut(corners[1] * scale, corners[3] * scale, bins.height, height);
      pooled.clear();
      for (int64_t c = 0; c < channels; ++c) {
        call.context().check_cancelled();
        const Plane plane{x.data() + (static_cast<int64_t>(image) * channels + c) * height * width, width};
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
  const std::vector<double> rois = widen<double>(call.input(1));
  std::vector<double> images;
  for (std::size_t i = 0; i < rois.size(); i += 5) images.push_back(rois[i]);
  pool_regions(bins, call, images, cut_into_ranges, largest_in);
}

// RoiAlign interpolates at evenly spaced samples. Those more than an element outside the image count as 0.

/// The weights that one element gets from the samples around it.
struct Share {
  int64_t index;
  double total, least, most;
};

/// Along one side of a bin. Samples are gathered by element, so that a finer grid does not make pooling
/// dearer.
struct Samples {
  int64_t count = 0;
  int64_t inside = 0;
  std::vector<Share> shares;

  bool all_inside() const { return count > 0 && inside == count; }

  void add(int64_t index, double weight) {
    // Samples move one way, so only the latest elements can come up again.
    for (Share& share : std::span(shares).last(std::min<std::size_t>(shares.size(), 3))) {
      if (share.index != index) continue;
      share = {index, share.total + weight, std::min(share.least, weight), std::max(share.most, weight)};
      return;
    }
    shares.push_back({index, weight, weight, weight});
  }
};

std::vector<Samples> cut_into_samples(const ops::RoiAlign& op, double start, double end, int64_t bins,
                                      int64_t size) {
  constexpr double kMostSamples = 1 << 24;
  const double origin = op.half_pixel ? start - 0.5 : start;
  const double bin_size =
      (op.half_pixel ? end - start : std::max(end - start, 1.0)) / static_cast<double>(bins);
  const double count = op.sampling_ratio > 0 ? static_cast<double>(op.sampling_ratio) : std::ceil(bin_size);
  if (std::isnan(count) || count * static_cast<double>(bins) > kMostSamples) {
    fail(ErrorKind::LimitExceeded, "a region from {} to {} needs too many samples", start, end);
  }
  const auto last = static_cast<double>(size - 1);
  std::vector<Samples> result(bins, {.count = static_cast<int64_t>(std::max(count, 0.0))});
  for (int64_t bin = 0; bin < bins && size > 0; ++bin) {
    for (int64_t i = 0; i < result[bin].count; ++i) {
      const double x =
          origin + (static_cast<double>(bin) + (static_cast<double>(i) + 0.5) / count) * bin_size;
      if (std::isnan(x) || x < -1 || x > last + 1) continue;
      const double inside = std::clamp(x, 0.0, last), fraction = inside - std::floor(inside);
      const auto low = static_cast<int64_t>(inside);
      ++result[bin].inside;
      result[bin].add(low, 1 - fraction);
      result[bin].add(std::min(low + 1, size - 1), fraction);
    }
  }
  return result;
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
  pool_regions(op.bins, call, widen<double>(call.input(2)), cut,
               op.takes_maximum ? largest_term : average_of_samples);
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
