#include "backends/onednn/bind/movement/interpolator.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/onednn/kernels/quantized/quantize.h"

namespace sardonyx::onednn {
namespace {

using reference::ResizeAxis;
using reference::Tap;

std::vector<std::vector<Tap>> taps_of(const ResizeAxis& axis) {
  std::vector<std::vector<Tap>> taps(axis.output_size);
  for (int64_t i = 0; i < axis.output_size; ++i)
    taps[i] = axis.is_unchanged() ? std::vector<Tap>{{i, 1}} : axis.taps(i);
  return taps;
}

std::vector<simd::Mixture> mixtures_of(const std::vector<std::vector<Tap>>& taps,
                                       FunctionRef<int64_t(int64_t)> offset_of) {
  std::vector<simd::Mixture> mixtures(taps.size());
  for (std::size_t i = 0; i < taps.size(); ++i) {
    for (const auto [index, weight] : taps[i])
      mixtures[i].push_back({offset_of(index), static_cast<float>(weight)});
  }
  return mixtures;
}

double weighted_sum(const std::vector<Tap>& taps, const auto& value_at) {
  double sum = 0;
  for (const auto [index, weight] : taps) sum += weight * value_at(index);
  return sum;
}

/// The most taps of one sum, and the most that their weights add up to in size.
std::pair<double, double> extremes_of(const std::vector<std::vector<Tap>>& all) {
  std::pair<double, double> most;
  for (const std::vector<Tap>& taps : all) {
    double gain = 0;
    for (const Tap& tap : taps) gain += std::abs(tap.weight);
    most = {std::max(most.first, static_cast<double>(taps.size())), std::max(most.second, gain)};
  }
  return most;
}

}  // namespace

Interpolator::Interpolator(const ResizeAxis& y, const ResizeAxis& x, int64_t depth)
    : height_(y.input_size),
      input_line_(x.input_size * depth),
      depth_(depth),
      taps_across_(taps_of(x)),
      taps_down_(taps_of(y)),
      is_width_first_(x.numerator / x.denominator <= y.numerator / y.denominator),
      across_(mixtures_of(taps_across_, [&](int64_t index) { return index * depth; })) {
  for (const std::vector<Tap>& taps : taps_down_) {
    if (!taps.empty()) ring_lines_ = std::max(ring_lines_, taps.back().index - taps.front().index + 1);
  }
  down_in_ring_ = mixtures_of(taps_down_, [&](int64_t index) { return index % ring_lines_ * line_floats(); });
  // Each weight and each partial sum is rounded once.
  const auto [wide, wide_gain] = extremes_of(taps_across_);
  const auto [high, high_gain] = extremes_of(taps_down_);
  margin_ = static_cast<float>(255 * wide_gain * high_gain * (wide + high + 2) * 0x1p-23);
}

std::size_t Interpolator::footprint() const {
  std::size_t bytes = 0;
  for (const auto* mixtures : {&across_, &down_in_ring_}) {
    for (const simd::Mixture& mixture : *mixtures)
      bytes += 2 * (sizeof(simd::Mixture) + mixture.size() * sizeof(simd::Term));
  }
  return bytes;
}

void Interpolator::mix_line(int64_t line, FunctionRef<const float*(int64_t)> read, Ints& held, float* ring,
                            float* to) const {
  const int64_t y = line % std::ssize(taps_down_);
  for (const Tap& tap : taps_down_[y]) {
    const int64_t source = line / std::ssize(taps_down_) * height_ + tap.index,
                  slot = tap.index % ring_lines_;
    if (std::exchange(held[slot], source) != source)
      simd::mix_rows(read(source), across_, depth_, ring + slot * line_floats());
  }
  simd::mix_rows(ring, {&down_in_ring_[y], 1}, line_floats(), to);
}

void Interpolator::write_lines(const float* input, float* output, float* scratch, int64_t begin, int64_t end,
                               FunctionRef<void(int64_t)> on_line) const {
  Ints held(ring_lines_, -1);
  for (int64_t line = begin; line < end; ++line) {
    mix_line(
        line, [&](int64_t source) { return input + source * input_line_; }, held, scratch,
        output + line * line_floats());
    on_line(line);
  }
}

void Interpolator::write_lines(const std::uint8_t* input, std::uint8_t* output, std::uint8_t flip,
                               float* scratch, int64_t begin, int64_t end) const {
  const simd::Quantization as_they_are{1, flip, flip};
  const int64_t length = line_floats();
  float *sums = scratch + ring_lines_ * length, *widened = sums + length;
  const auto read = [&](int64_t source) -> const float* {
    simd::dequantize({input + source * input_line_, 0}, 1, input_line_, as_they_are, {widened, 0});
    return widened;
  };
  Ints held(ring_lines_, -1);
  for (int64_t line = begin; line < end; ++line) {
    mix_line(line, read, held, scratch, sums);
    for (int64_t i = 0; i < length; ++i) {
      constexpr float kRounder = 0x1.8p23F;
      if (std::abs(sums[i] + kRounder - kRounder - sums[i]) >= 0.5F - margin_)
        sums[i] = static_cast<float>(std::nearbyint(exactly(input, flip, line, i)));
    }
    simd::quantize({sums, 0}, 1, length, as_they_are, {output + line * length, 0});
  }
}

double Interpolator::exactly(const std::uint8_t* input, std::uint8_t flip, int64_t line,
                             int64_t element) const {
  const std::uint8_t* plane =
      input + line / std::ssize(taps_down_) * height_ * input_line_ + element % depth_;
  const auto &down = taps_down_[line % std::ssize(taps_down_)], &across = taps_across_[element / depth_];
  const auto at = [&](int64_t y, int64_t x) { return (plane[y * input_line_ + x * depth_] ^ flip) - flip; };
  if (is_width_first_)
    return weighted_sum(down,
                        [&](int64_t y) { return weighted_sum(across, [&](int64_t x) { return at(y, x); }); });
  return weighted_sum(across,
                      [&](int64_t x) { return weighted_sum(down, [&](int64_t y) { return at(y, x); }); });
}

}  // namespace sardonyx::onednn
