// The last resort for Conv and ConvTranspose, such as depthwise ones with long kernels. In row-major order, a
// line of the output is a weighted sum of shifted lines of the input, once those are padded.
//
// A stride of s splits a line into s phases, each of which is every s-th cell. Conv reads each tap from one
// phase of its input. ConvTranspose makes each phase of its output from the taps that fall on it.
#include <algorithm>

#include "backends/onednn/bind/conv/routes.h"
#include "backends/onednn/kernels/tensor/sampling.h"
#include "backends/onednn/kernels/thread_local.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

struct PhaseLine : GrowingBuffer {};

class DirectConvolution {
 public:
  DirectConvolution(const Convolution& conv, bool is_transposed)
      : y_(plane_of(conv.window).y),
        x_(plane_of(conv.window).x),
        is_transposed_(is_transposed),
        input_lines_(conv.images * conv.input_channels * y_.input),
        output_channels_(conv.output_channels),
        inputs_(conv.input_channels / conv.groups),
        outputs_(conv.output_channels / conv.groups),
        reach_((x_.kernel - 1) * x_.dilation),
        phases_(is_transposed ? 1 : x_.stride),
        margin_(is_transposed ? ceil_div(reach_, x_.stride) : x_.pad),
        phase_length_(is_transposed ? margin_ + (x_.output + x_.pad) / x_.stride + 1
                                    : x_.output + reach_ / x_.stride) {}

  /// Whether the padding leaves a line within a few times its size.
  bool is_modest() const {
    constexpr int64_t kMostGrowth = 8, kHarmlessCells = 65536;
    const int64_t most = kMostGrowth * (x_.input + x_.output) + kHarmlessCells / input_lines_;
    return x_.pad >= 0 && std::max({x_.pad, x_.stride, phase_length_}) <= most &&
           phase_length_ <= most / phases_;
  }

  /// The padded lines, and then one of zeros.
  std::size_t scratch_bytes() const {
    return byte_size(ElementType::Float32, Shape{input_lines_ + 1, phases_, phase_length_});
  }

  void pad_lines(const float* input, float* padded) const {
    std::fill_n(padded + input_lines_ * line_length(), line_length(), 0.F);
    parallel_for(input_lines_, grain_for(line_length()), [&](int64_t begin, int64_t end) {
      std::fill(padded + begin * line_length(), padded + end * line_length(), 0.F);
      for (int64_t line = begin; line < end; ++line) {
        for (int64_t phase = 0; phase < phases_; ++phase) {
          const auto cells_before = [&](int64_t cell) {
            return std::min(ceil_div(std::max<int64_t>(cell + margin_ - phase, 0), phases_), phase_length_);
          };
          float* to = padded + line * line_length() + phase * phase_length_;
          for (int64_t i = cells_before(0), last = cells_before(x_.input); i < last; ++i)
            to[i] = input[line * x_.input + i * phases_ + phase - margin_];
        }
      }
    });
  }

  void write_line(const float* padded, const float* weights, int64_t line, simd::Mixture& terms,
                  float* to) const {
    const int64_t phases = is_transposed_ ? x_.stride : 1;
    for (int64_t phase = 0; phase < std::min(phases, x_.output); ++phase) {
      find_terms(weights, line, phase, terms);
      const int64_t count = ceil_div(x_.output - phase, phases);
      float* sums = phases == 1 ? to : for_this_thread<PhaseLine>().at_least<float>(count);
      simd::mix_rows(padded, {&terms, 1}, count, sums);
      for (int64_t i = 0; phases > 1 && i < count; ++i) to[i * phases + phase] = sums[i];
    }
  }

 private:
  int64_t line_length() const { return phases_ * phase_length_; }

  /// The row of the input under a tap, or -1.
  int64_t row_under(int64_t row, int64_t tap) const {
    const int64_t reach = row + y_.pad - tap * y_.dilation;
    if (is_transposed_ && reach % y_.stride != 0) return -1;
    const int64_t source = is_transposed_ ? reach / y_.stride : y_.start(row) + tap * y_.dilation;
    return source >= 0 && source < y_.input ? source : -1;
  }

  /// Where a tap starts in a padded line, or -1.
  int64_t start_of(int64_t tap, int64_t phase) const {
    const int64_t cell = tap * x_.dilation;
    if (!is_transposed_) return x_.stride == 1 ? cell : cell % x_.stride * phase_length_ + cell / x_.stride;
    const int64_t reach = phase + x_.pad - cell;
    return reach % x_.stride == 0 ? margin_ + reach / x_.stride : -1;
  }

  void find_terms(const float* weights, int64_t line, int64_t phase, simd::Mixture& terms) const {
    const int64_t plane = line / y_.output, channel = plane % output_channels_,
                  first_plane = plane / outputs_ * inputs_;
    terms.clear();
    for (int64_t input = 0; input < inputs_; ++input) {
      const int64_t kernel = is_transposed_
                                 ? (channel / outputs_ * inputs_ + input) * outputs_ + channel % outputs_
                                 : channel * inputs_ + input;
      for (int64_t i = 0; i < y_.kernel; ++i) {
        const int64_t row = row_under(line % y_.output, i);
        if (row < 0 && is_transposed_) continue;
        const int64_t source =
            (row < 0 ? input_lines_ : (first_plane + input) * y_.input + row) * line_length();
        for (int64_t j = 0; j < x_.kernel; ++j) {
          if (const int64_t start = start_of(j, phase); start >= 0)
            terms.push_back({source + start, weights[(kernel * y_.kernel + i) * x_.kernel + j]});
        }
      }
    }
  }

  PlaneWindow::Axis y_, x_;
  bool is_transposed_;
  int64_t input_lines_, output_channels_;
  /// The channels of a group.
  int64_t inputs_, outputs_;
  int64_t reach_, phases_, margin_, phase_length_;
};

}  // namespace

bool try_direct(Planner& planner, const Convolution& conv) {
  const bool is_transposed = conv.node->is("ConvTranspose");
  if (conv.window.rank() > 2 || !planner.is_float(conv.weights)) return false;
  // The zeros around its input are no cells, and must not make NaN of an infinite weight.
  if (is_transposed && !(planner.graph().is_weight(conv.weights) && has_finite_weights(planner, conv)))
    return false;
  const DirectConvolution direct(conv, is_transposed);
  if (!direct.is_modest()) return false;

  const int64_t width = conv.window.output.back(), lines = element_count(planner.shape(conv.result)) / width;
  Claim claim{.inputs = {{conv.input}, {conv.weights}},
              .kernel = simd::kernel_name("direct_convolution"),
              .scratch_bytes = direct.scratch_bytes()};
  claim.run = [=, taps = conv.taps(),
               epilogue = fuse_epilogue(claim, planner, with_bias(planner, conv), {.columns = width})](
                  const KernelCall& call) {
    direct.pad_lines(input_floats(call, 0), scratch_floats(call));
    parallel_for(lines, grain_for(width * ceil_div(taps, 4)), [&](int64_t begin, int64_t end) {
      simd::Mixture terms;
      for (int64_t line = begin; line < end; ++line) {
        check_cancelled();
        float* to = output_floats(call) + line * width;
        direct.write_line(scratch_floats(call), input_floats(call, 1), line, terms, to);
        epilogue.apply(call, {to, width}, {line, 1, 0, width});
      }
    });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
