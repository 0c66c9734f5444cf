// 8-bit depthwise convolutions on the kernel for floats, which holds their short sums exactly. Each input row
// is converted once, into a ring of the last few. Channels are taken in slabs whose ring fits the first-level
// cache.
#include <array>

#include "backends/onednn/bind/quantized/int8_routes.h"
#include "backends/onednn/kernels/caches.h"
#include "backends/onednn/kernels/conv/depthwise.h"
#include "core/convert.h"
#include "core/threads/workers.h"

namespace sardonyx::onednn {
namespace {

// [taps, channels], without their zero points.
const float* centred_weights(Planner& planner, const Int8Layer& layer) {
  const int64_t taps = layer.conv.taps(), channels = layer.conv.groups;
  const auto pack = [&](const Tensor& stored, float* to) {
    const Ints weights = widen<int64_t>(stored);
    for (int64_t i = 0; i < taps * channels; ++i)
      to[i % taps * channels + i / taps] =
          static_cast<float>(weights[i] - layer.weight_zero_points[i / taps]);
  };
  return planner.weights().packed<float>(planner.graph()[layer.conv.weights].constant,
                                         "depthwise, less " + layer.zero_point_fingerprint, taps * channels,
                                         pack);
}

class Int8Depthwise {
 public:
  Int8Depthwise(Claim& claim, Planner& planner, const Int8Layer& layer)
      : window_(plane_of(layer.conv.window)),
        channels_(layer.conv.groups),
        rows_(layer.conv.images * window_.y.output),
        weights_(centred_weights(planner, layer)),
        output_(claim, planner, *layer.conv.node, kNhwc, channels_) {
    const int64_t unit = int64_t{2} * simd::lanes();
    slab_ =
        std::min(std::max(caches().l1 * 3 / 4 / (pixels_per_worker() * 4) / unit * unit, unit), channels_);
    const int64_t grain = grain_for(window_.x.output * channels_ * layer.conv.taps() / 4);
    workers_ = static_cast<int>(std::clamp<int64_t>(rows_ / grain, 1, worker_count()));
    claim.scratch_bytes = workers_ * floats_per_worker() * sizeof(float);
  }

  void operator()(const KernelCall& call) const {
    const Int8Output::Store store = output_.begin(call);
    parallel_for_workers(workers_, rows_, [&](int worker, int64_t begin, int64_t end) {
      for (int64_t channel = 0; channel < channels_; channel += slab_)
        compute_slab(call, store, {begin, end - begin, channel, std::min(slab_, channels_ - channel)},
                     scratch_floats(call) + worker * floats_per_worker());
    });
  }

 private:
  int64_t pixels_per_worker() const { return window_.y.kernel * window_.x.input + window_.x.output; }
  // With the two vectors that the output stage may read past the end.
  int64_t floats_per_worker() const { return round_up(pixels_per_worker() * slab_, 16) + 32; }

  /// `part` has rows of the output, and channels.
  void compute_slab(const KernelCall& call, const Int8Output::Store& store, const Block& part,
                    float* scratch) const {
    const auto& [y, x] = window_;
    const int64_t channels = part.columns;
    const simd::Quantization by = input_quantization(call);
    const simd::Rows<const std::uint8_t> pixels{input_as<std::uint8_t>(call, 0) + part.column, channels_};
    const simd::Rows<float> ring{scratch, x.input * channels};
    int64_t next_to_convert = 0;
    for (int64_t row = part.row; row < part.row + part.rows; ++row) {
      check_cancelled();
      const auto [top, bottom] = y.taps_inside(row % y.output);
      std::array<const float*, simd::kMaxDepthwiseHeight> inputs{};
      for (int64_t tap = top; tap < bottom; ++tap) {
        const int64_t source = row / y.output * y.input + y.start(row % y.output) + tap;
        inputs[tap - top] = ring.row(source % y.kernel);
        if (source < next_to_convert) continue;
        simd::dequantize(pixels.from(source * x.input), x.input, channels, by,
                         {ring.row(source % y.kernel), channels});
        next_to_convert = source + 1;
      }
      const simd::Rows<float> sums{ring.row(y.kernel), channels};
      simd::convolve_depthwise({inputs.data(),
                                weights_ + top * x.kernel * channels_ + part.column,
                                bottom - top,
                                x.input,
                                channels,
                                x.kernel,
                                x.stride,
                                x.pad,
                                sums.data,
                                x.output,
                                {},
                                channels_});
      store({.data = sums.as<std::int32_t>(),
             .block = {row * x.output, x.output, part.column, channels},
             .are_floats = true});
    }
  }

  PlaneWindow window_;
  int64_t channels_;
  int64_t rows_;
  const float* weights_;
  Int8Output output_;
  int64_t slab_;
  int workers_;
};

}  // namespace

bool try_int8_depthwise(Planner& planner, const Int8Layer& layer) {
  if (!is_depthwise(layer.conv)) return false;
  Claim claim = start_int8_claim(planner, layer, simd::kernel_name("level_depthwise"));
  claim.run = Int8Depthwise(claim, planner, layer);
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
