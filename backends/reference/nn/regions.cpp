#include "backends/reference/nn/regions.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/error.h"

namespace sardonyx::reference {

std::vector<Region> read_regions(const ops::RoiBins& bins, const KernelCall& call) {
  const std::vector<double> rois = widen<double>(call.input(1));
  const double scale = bins.spatial_scale;
  if (!std::isfinite(scale) || !std::ranges::all_of(rois, [](double v) { return std::isfinite(v); }))
    invalid_input("the regions and their scale must be finite");
  // MaxRoiPool has each one's image before its corners.
  const std::vector<double> images = call.has_input(2) ? widen<double>(call.input(2)) : rois;
  const int64_t width = call.input(1).shape()[1], batch = call.input(0).shape()[0];
  std::vector<Region> regions;
  for (int64_t i = 0; i < call.input(1).shape()[0]; ++i) {
    const double image = images[call.has_input(2) ? i : i * width], *corners = &rois[(i + 1) * width - 4];
    if (image < 0 || image >= static_cast<double>(batch))
      invalid_input("region {} is in image {}, but the batch has {}", i, image, batch);
    regions.push_back({static_cast<int64_t>(image), corners[0] * scale, corners[1] * scale,
                       corners[2] * scale, corners[3] * scale});
  }
  return regions;
}

void Samples::add(int64_t index, double weight) {
  // Samples move one way, so only the latest elements can come up again.
  for (Share& share : std::span(shares).last(std::min<std::size_t>(shares.size(), 3))) {
    if (share.index != index) continue;
    share = {index, share.total + weight, std::min(share.least, weight), std::max(share.most, weight)};
    return;
  }
  shares.push_back({index, weight, weight, weight});
}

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

}  // namespace sardonyx::reference
