#pragma once

#include <vector>

#include "backends/onednn/kernels/tensor/sampling.h"
#include "backends/reference/nn/resize_axis.h"

namespace sardonyx::onednn {

/// Resizes planes of [height, width, depth]. Each line of the input is resized along the width once, into a
/// ring that holds as many lines as one line of the output is mixed from.
class Interpolator {
 public:
  Interpolator(const reference::ResizeAxis& y, const reference::ResizeAxis& x, int64_t depth);

  int64_t line_floats() const { return std::ssize(across_) * depth_; }
  /// For one thread.
  int64_t scratch_floats() const { return round_up((ring_lines_ + 1) * line_floats() + input_line_, 16); }
  std::size_t footprint() const;

  /// `on_line` is told of each line of the output when it is finished.
  void write_lines(const float* input, float* output, float* scratch, int64_t begin, int64_t end,
                   FunctionRef<void(int64_t)> on_line) const;
  /// `flip` is as in `simd::Quantization`. A result near a tie is computed again, as the reference backend
  /// does it.
  void write_lines(const std::uint8_t* input, std::uint8_t* output, std::uint8_t flip, float* scratch,
                   int64_t begin, int64_t end) const;

 private:
  using Taps = std::vector<std::vector<reference::Tap>>;

  /// `held` has the line of the input that is in each slot of the ring. `read` gives such a line.
  void mix_line(int64_t line, FunctionRef<const float*(int64_t)> read, Ints& held, float* ring,
                float* to) const;
  double exactly(const std::uint8_t* input, std::uint8_t flip, int64_t line, int64_t element) const;

  int64_t height_;
  int64_t input_line_;
  int64_t depth_;
  int64_t ring_lines_ = 1;
  Taps taps_across_, taps_down_;
  bool is_width_first_;
  /// A bound on the error of a byte's result.
  float margin_ = 0;
  std::vector<simd::Mixture> across_, down_in_ring_;
};

}  // namespace sardonyx::onednn
