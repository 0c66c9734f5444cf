// DFT and STFT. A transform that meets NaN or an infinity gives them in other bins than the reference
// backend's would, so it is left to that.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "backends/onednn/bind/typed/claimers.h"
#include "backends/onednn/kernels/typed/fft.h"
#include "backends/reference/kernel.h"
#include "core/convert.h"
#include "core/threads/parallel.h"
#include "ops/math/signal.h"

namespace sardonyx::onednn {
namespace {

using Complex = Fft::Complex;

/// The input is [outer, samples, inner, parts], and the output [outer, frames, bins, inner, parts]. A DFT has
/// one frame, and an STFT an `inner` of 1.
struct Transforms {
  AxisSplit input;
  int64_t input_parts, output_parts;
  int64_t length, bins;
  int64_t frames = 1, step = 0;
  bool is_inverse = false;
  /// Of an inverse, whose input is the first half of a real signal's spectrum.
  bool is_mirrored = false;
};

class Transformer {
 public:
  Transformer(const Transforms& all, std::span<const double> window)
      : all_(all),
        window_(window),
        fft_(all.length),
        reals_(all.length),
        values_(all.length),
        results_(all.length) {}

  /// Returns whether the input was finite.
  template <class T>
  bool run(const T* x, T* y, int64_t index) {
    const auto [outer_count, samples, inner_count] = all_.input;
    const int64_t inner = index % inner_count, frame = index / inner_count;
    const int64_t start = frame / all_.frames * samples + frame % all_.frames * all_.step;
    read(x + (start * inner_count + inner) * all_.input_parts, std::min(samples, all_.length));
    transform();
    y += (frame * all_.bins * inner_count + inner) * all_.output_parts;
    for (int64_t i = 0; i < all_.bins; ++i, y += inner_count * all_.output_parts) {
      y[0] = static_cast<T>(results_[i].real());
      if (all_.output_parts == 2) y[1] = static_cast<T>(results_[i].imag());
    }
    // The first bin sums all of the input.
    return std::isfinite(results_[0].real() + results_[0].imag());
  }

 private:
  bool is_real() const { return all_.input_parts == 1 && !all_.is_inverse; }

  /// What follows `count` stays 0.
  template <class T>
  void read(const T* x, int64_t count) {
    const int64_t stride = all_.input.inner * all_.input_parts;
    for (int64_t i = 0; i < count; ++i, x += stride) {
      const double weight = window_.empty() ? 1 : window_[i];
      if (is_real()) {
        reals_[i] = x[0] * weight;
      } else {
        values_[i] = {x[0] * weight, all_.input_parts == 2 ? x[1] * weight : 0};
      }
    }
  }

  void mirror(std::vector<Complex>& spectrum) const {
    for (int64_t k = all_.length / 2 + 1; k < all_.length; ++k)
      spectrum[k] = std::conj(spectrum[all_.length - k]);
  }

  void transform() {
    if (all_.is_mirrored) mirror(values_);
    if (all_.is_inverse) return fft_.inverse(values_.data(), results_.data());
    if (!is_real()) return fft_.forward(values_.data(), results_.data());
    fft_.forward(reals_.data(), results_.data());
    if (all_.bins > all_.length / 2 + 1) mirror(results_);
  }

  const Transforms& all_;
  std::span<const double> window_;
  Fft fft_;
  std::vector<double> reals_;
  std::vector<Complex> values_, results_;
};

template <class T>
void run(const Transforms& all, const Operation& op, const KernelCall& call) {
  constexpr int64_t kBytesPerSample = 96;
  call.context().require_memory(worker_count() * all.length * kBytesPerSample);
  const std::vector<double> window =
      op.name() == "STFT" && call.has_input(2) ? widen<double>(call.input(2)) : std::vector<double>();
  std::atomic<bool> is_finite = true;
  parallel_for(all.input.outer * all.frames * all.input.inner, grain_for(8 * all.length),
               [&](int64_t begin, int64_t end) {
                 Transformer transformer(all, window);
                 for (int64_t index = begin; index < end; ++index) {
                   check_cancelled();
                   if (!transformer.run(input_as<T>(call, 0), output_as<T>(call), index)) is_finite = false;
                 }
               });
  if (!is_finite) reference::find_kernel(op.name())(op, call);
}

std::optional<Transforms> describe_dft(const Planner& planner, const Node& node) {
  const std::optional<Ints> length = planner.integers(node.input(1)),
                            given_axis = planner.integers(node.input(2));
  if (!length || !given_axis) return std::nullopt;
  const auto& op = node.op->as<ops::Dft>();
  const Shape &x = planner.shape(node.inputs[0]), &y = planner.shape(node.outputs[0]);
  const int axis = ops::Dft::axis_for(given_axis->empty() ? ops::Dft::kDefaultAxis : given_axis->front(),
                                      static_cast<int>(x.size()));
  return Transforms{.input = split_at_axis(ShapeView(x).first(x.size() - 1), axis),
                    .input_parts = x.back(),
                    .output_parts = y.back(),
                    .length = !length->empty() ? length->front() : (op.inverse ? y : x)[axis],
                    .bins = y[axis],
                    .is_inverse = op.inverse,
                    .is_mirrored = op.inverse && op.onesided};
}

std::optional<Transforms> describe_stft(const Planner& planner, const Node& node) {
  const std::optional<Ints> step = planner.integers(node.input(1)), length = planner.integers(node.input(3));
  if (!step || !length) return std::nullopt;
  const Shape &x = planner.shape(node.inputs[0]), &y = planner.shape(node.outputs[0]);
  return Transforms{.input = {x[0], x[1], 1},
                    .input_parts = x.size() == 2 ? 1 : x[2],
                    .output_parts = 2,
                    .length = node.input(2) != kAbsent ? element_count(planner.shape(node.input(2)))
                              : length->empty()        ? x[1]
                                                       : length->front(),
                    .bins = y[2],
                    .frames = y[1],
                    .step = step->front()};
}

}  // namespace

bool try_fourier(Planner& planner, const Node& node) {
  if ((!node.is("DFT") && !node.is("STFT")) || !planner.has_usable_size(node.inputs[0]) ||
      !planner.has_usable_size(node.outputs[0]))
    return false;
  const ElementType type = planner.graph()[node.outputs[0]].type.element;
  const std::optional<Transforms> transforms = (node.is("DFT") ? describe_dft : describe_stft)(planner, node);
  if (!transforms || !Fft::suits(transforms->length) || element_size(type) < sizeof(float)) return false;
  Claim claim = claim_as_it_is(node, "fft");
  claim.run = [all = *transforms, op = node.op.get(),
               kernel = type == ElementType::Float32 ? run<float> : run<double>](const KernelCall& call) {
    kernel(all, *op, call);
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
