#include "tools/sardonyx/formats/image_resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/convert.h"

namespace sardonyx::tools {
namespace {

// The source pixels that make one pixel of the result.
struct PixelBlend {
  int64_t first;
  std::vector<double> weights;
};

// A triangle, or the Catmull-Rom spline.
double filter_weight(double distance, bool bicubic) {
  if (!bicubic) return std::max(1 - distance, 0.0);
  if (distance < 1) return (1.5 * distance - 2.5) * distance * distance + 1;
  return distance < 2 ? ((2.5 - 0.5 * distance) * distance - 4) * distance + 2 : 0;
}

std::vector<PixelBlend> blends_for(int64_t length, AxisResize axis, bool bicubic, bool is_deep) {
  const double ratio = static_cast<double>(length) / static_cast<double>(axis.resized);
  const double widening = std::max(ratio, 1.0);
  const double reach = (bicubic ? 2 : 1) * widening;
  const double margin = std::nearbyint(static_cast<double>(axis.resized - axis.kept) / 2);
  std::vector<PixelBlend> blends(axis.kept);
  for (int64_t i = 0; i < axis.kept; ++i) {
    const double centre = (margin + static_cast<double>(i) + 0.5) * ratio - 0.5;
    auto& [first, weights] = blends[i];
    first = std::max<int64_t>(std::llround(centre - reach), 0);
    for (int64_t at = first; at <= std::min<int64_t>(std::llround(centre + reach), length - 1); ++at) {
      weights.push_back(filter_weight(std::abs(static_cast<double>(at) - centre) / widening, bicubic));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    // For samples of 8 bits Pillow's weights have 22, which decides the ties.
    for (double& weight : weights)
      weight = is_deep ? weight / total : std::round(weight / total * 0x1p22) / 0x1p22;
  }
  return blends;
}

Tensor resize_axis(const Tensor& pixels, int axis, const std::vector<PixelBlend>& blends, double white) {
  const auto [outer, length, inner] = split_at_axis(pixels.shape(), axis);
  Shape shape = pixels.shape();
  shape[axis] = std::ssize(blends);
  Tensor result(ElementType::Float64, shape);
  double* next = result.mutable_data<double>().data();
  std::vector<double> source(length * inner);
  for (int64_t slice = 0; slice < outer; ++slice) {
    widen<double>(pixels, slice * length * inner, source);
    for (const auto& [first, weights] : blends) {
      for (int64_t i = 0; i < inner; ++i) {
        double sum = 0;
        for (int64_t k = 0; k < std::ssize(weights); ++k) sum += weights[k] * source[(first + k) * inner + i];
        // Pillow too rounds after each axis.
        *next++ = std::clamp(std::round(sum), 0.0, white);
      }
    }
  }
  return result;
}

}  // namespace

Tensor resize_image(const Tensor& pixels, AxisResize height, AxisResize width, bool bicubic) {
  const bool is_deep = pixels.type() == ElementType::UInt16;
  const double white = is_deep ? 65535 : 255;
  const Tensor narrowed =
      resize_axis(pixels, 1, blends_for(pixels.shape()[1], width, bicubic, is_deep), white);
  return resize_axis(narrowed, 0, blends_for(pixels.shape()[0], height, bicubic, is_deep), white);
}

}  // namespace sardonyx::tools
