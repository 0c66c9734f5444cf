#include "ops/math/signal.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backends/reference/families.h"
#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/fourier.h"
#include "backends/reference/quantization/blocks.h"
#include "core/convert.h"
#include "core/error.h"
#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

/// A tensor whose last axis is 1 or 2, as complex numbers.
std::vector<Complex> read_signal(const Tensor& tensor) {
  const std::vector<double> parts = widen<double>(tensor);
  if (tensor.shape().back() == 1) return {parts.begin(), parts.end()};
  std::vector<Complex> signal(parts.size() / 2);
  for (std::size_t i = 0; i < signal.size(); ++i) signal[i] = {parts[2 * i], parts[2 * i + 1]};
  return signal;
}

/// Drops the imaginary parts if the tensor's last axis is 1.
void write_signal(const std::vector<Complex>& signal, Tensor& tensor) {
  std::vector<double> parts;
  parts.reserve(tensor.size());
  for (const Complex value : signal) {
    parts.push_back(value.real());
    if (tensor.shape().back() == 2) parts.push_back(value.imag());
  }
  narrow<double>(parts, tensor);
}

/// Also checks the memory budget for the input and the output, each as complex numbers and as their parts.
Fourier plan_transform(int64_t length, const KernelCall& call) {
  const int64_t elements = call.input(0).size() + call.output(0).size();
  call.context().require_memory(Fourier::bytes_for(length) + elements * (sizeof(Complex) + sizeof(double)));
  return Fourier(length);
}

/// Extends the first half of a real signal's spectrum to all `length` bins.
void mirror_spectrum(std::vector<Complex>& spectrum, int64_t length) {
  spectrum.resize(length);
  for (int64_t k = length / 2 + 1; k < length; ++k) spectrum[k] = std::conj(spectrum[length - k]);
}

void dft(const ops::Dft& op, const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const int axis = ops::Dft::axis_for(
      call.has_input(2) ? scalar_of<int64_t>(call.input(2)) : ops::Dft::kDefaultAxis, x.rank());
  const AxisSplit from = split_at_axis(ShapeView(x.shape()).first(x.rank() - 1), axis);
  const int64_t bins = y.shape()[axis];
  const int64_t length = call.has_input(1) ? scalar_of<int64_t>(call.input(1))
                         : op.inverse      ? bins
                                           : from.length;

  const Fourier fourier = plan_transform(length, call);
  const std::vector<Complex> input = read_signal(x);
  std::vector<Complex> output(from.outer * bins * from.inner);
  parallel_for(from.outer * from.inner, grain_for(16 * length), [&](int64_t begin, int64_t end) {
    std::vector<Complex> values;
    for (int64_t line = begin; line < end; ++line) {
      const int64_t outer = line / from.inner, inner = line % from.inner;
      values.resize(from.length);
      for (int64_t i = 0; i < from.length; ++i)
        values[i] = input[(outer * from.length + i) * from.inner + inner];
      if (op.inverse) {
        if (op.onesided) mirror_spectrum(values, length);
        fourier.inverse(values);
      } else {
        fourier.forward(values);
      }
      for (int64_t i = 0; i < bins; ++i) output[(outer * bins + i) * from.inner + inner] = values[i];
    }
  });
  write_signal(output, y);
}

void stft(const KernelCall& call) {
  const Tensor& x = call.input(0);
  Tensor& y = call.output(0);
  const int64_t samples = x.shape()[1], frames = y.shape()[1], bins = y.shape()[2];
  const auto step = scalar_of<int64_t>(call.input(1));
  const std::vector<double> window =
      call.has_input(2)
          ? widen<double>(call.input(2))
          : std::vector<double>(call.has_input(3) ? scalar_of<int64_t>(call.input(3)) : samples, 1);
  const int64_t length = std::ssize(window);

  const Fourier fourier = plan_transform(length, call);
  const std::vector<Complex> input = read_signal(x.rank() == 2 ? x.reshaped({y.shape()[0], samples, 1}) : x);
  std::vector<Complex> output(y.size() / 2);
  parallel_for(y.shape()[0] * frames, grain_for(16 * length), [&](int64_t begin, int64_t end) {
    std::vector<Complex> values(length);
    for (int64_t frame = begin; frame < end; ++frame) {
      const int64_t start = frame / frames * samples + frame % frames * step;
      for (int64_t i = 0; i < length; ++i) values[i] = input[start + i] * window[i];
      fourier.forward(values);
      std::copy_n(values.begin(), bins, output.begin() + frame * bins);
    }
  });
  write_signal(output, y);
}

// A symmetric window of one sample is its peak.
void cosine_window(const ops::CosineWindow& op, const KernelCall& call) {
  Tensor& y = call.output(0);
  const auto period = static_cast<double>(op.periodic ? y.size() : y.size() - 1);
  // In float32, so that coefficients which add up to 1 give exactly that, also in an integer type.
  const double peak = static_cast<float>(op.a[0] + op.a[1] + op.a[2]);
  compute_blocks<double>(y, [&](int64_t i, std::span<double> block) {
    for (double& value : block) {
      const double cosine =
          period > 0 ? std::cos(2 * std::numbers::pi * static_cast<double>(i++) / period) : -1;
      // 1 - cos(2t) is 2 (1 - cos²t).
      value = peak - (op.a[1] * (1 + cosine) + op.a[2] * 2 * (1 - cosine * cosine));
    }
  });
}

double to_mel(double hertz) { return 2595 * std::log10(1 + hertz / 700); }
double to_hertz(double mel) { return 700 * (std::pow(10, mel / 2595) - 1); }

double triangle(double x, double left, double peak, double right) {
  if (x == peak) return 1;
  if (x <= left || x >= right) return 0;
  return x < peak ? (x - left) / (peak - left) : (right - x) / (right - peak);
}

void mel_weight_matrix(const KernelCall& call) {
  const auto length = scalar_of<double>(call.input(1)), rate = scalar_of<double>(call.input(2));
  const auto lower = scalar_of<double>(call.input(3)), upper = scalar_of<double>(call.input(4));
  if (rate <= 0) invalid_input("sample_rate must be positive, but is {}", rate);
  if (!std::isfinite(lower + upper) || lower < 0 || lower > upper) {
    invalid_input("the edges must be finite frequencies in order, but are {} and {}", lower, upper);
  }
  Tensor& y = call.output(0);
  const int64_t bins = y.shape()[0], bands = y.shape()[1];
  // As in ONNX's test data, corners snap down to whole bins, and the last is a step short of the upper edge.
  const double step = (to_mel(upper) - to_mel(lower)) / static_cast<double>(bands + 2);
  // A bin lies in about two triangles, and has an offset, a weight and a rounded one in each.
  call.context().require_memory(byte_size(ElementType::Float64, Shape{8, bins + bands + 2}));
  std::vector<double> corners(bands + 2);
  for (int64_t i = 0; i < bands + 2; ++i) {
    corners[i] = std::floor((length + 1) * to_hertz(to_mel(lower) + static_cast<double>(i) * step) / rate);
  }
  const auto inside = [&](double bin) {
    return static_cast<int64_t>(std::fmin(std::fmax(bin, 0), static_cast<double>(bins)));
  };
  Ints offsets;
  std::vector<double> weights;
  offsets.reserve(2 * (bins + bands));
  weights.reserve(offsets.capacity());
  for (int64_t i = 0; i < bands; ++i) {
    for (int64_t bin = inside(corners[i]), end = inside(corners[i + 2] + 1); bin < end; ++bin) {
      offsets.push_back(bin * bands + i);
      weights.push_back(triangle(static_cast<double>(bin), corners[i], corners[i + 1], corners[i + 2]));
    }
  }
  // On this thread alone, so that the weights go to its own cache.
  std::ranges::fill(y.mutable_bytes(), std::byte{0});
  scatter_blocks(make_tensor<double>(y.type(), {std::ssize(weights)}, weights), 1, offsets, y);
}

}  // namespace

Family signal_kernels() {
  return {
      {"BlackmanWindow", kernel<cosine_window>},      {"DFT", kernel<dft>},
      {"HammingWindow", kernel<cosine_window>},       {"HannWindow", kernel<cosine_window>},
      {"MelWeightMatrix", kernel<mel_weight_matrix>}, {"STFT", kernel<stft>},
  };
}

}  // namespace sardonyx::reference
