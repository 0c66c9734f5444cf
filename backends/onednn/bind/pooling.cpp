// MaxPool and AveragePool.
#include "ops/nn/pooling.h"

#include <algorithm>
#include <limits>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/quantized/bytes.h"
#include "backends/onednn/kernels/tensor/movement.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "backends/onednn/kernels/thread_local.h"
#include "backends/onednn/planning/convolution.h"
#include "backends/onednn/planning/pooling.h"
#include "backends/onednn/planning/quantization.h"
#include "backends/onednn/primitives/primitives.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

// With few channels, or in row-major order, a pixel does not fill the vectors. So whole lines are reduced
// instead: first those under the window, and then that result with itself shifted by each tap.
class LinePooling {
 public:
  /// For up to three spatial axes.
  LinePooling(const ops::Window& window, int64_t depth)
      : x_(axis_from_end(window, 0)),
        others_{axis_from_end(window, 2), axis_from_end(window, 1)},
        depth_(depth) {}

  /// Every position is computed, also those that the stride passes over.
  bool is_worthwhile() const {
    constexpr int64_t kMostReach = 16, kMostStride = 3;
    return x_.stride <= kMostStride && reach() <= kMostReach && x_.pad <= reach() &&
           positions() <= x_.input + 2 * kMostReach;
  }

  void write_lines(const float* input, float* output, int64_t begin, int64_t end) const {
    const int64_t padded = std::max(positions() + reach(), x_.pad + x_.input) * depth_;
    // Where positions are skipped, short lines are reduced along their width as one.
    const int64_t at_once = x_.stride == 1 ? 1 : ceil_div(1024, padded);
    float *lines = for_this_thread<PooledLines>().at_least<float>(2 * at_once * padded),
          *maxima = lines + at_once * padded;
    std::fill_n(lines, at_once * padded, -std::numeric_limits<float>::infinity());
    for (int64_t first = begin; first < end; first += at_once) {
      check_cancelled();
      const int64_t count = std::min(at_once, end - first), length = x_.output * depth_;
      for (int64_t i = 0; i < count; ++i)
        reduce_lines_under(input, first + i, lines + i * padded + x_.pad * depth_);
      float* to = output + first * length;
      simd::reduce_across_rows<float>(simd::Reduction::Max, {lines, 1, 0, x_.kernel, x_.dilation * depth_},
                                      (count - 1) * padded + positions() * depth_, 1,
                                      x_.stride == 1 ? to : maxima);
      for (int64_t i = 0; i < count && x_.stride > 1; ++i)
        skip_positions(maxima + i * padded, to + i * length);
    }
  }

 private:
  struct PooledLines : GrowingBuffer {};

  void reduce_lines_under(const float* input, int64_t line, float* to) const {
    const int64_t length = x_.input * depth_, height = others_.x.output;
    simd::reduce_across_rows(simd::Reduction::Max,
                             pixels_under<float>(others_, {input, length}, line / height, line % height),
                             length, 1, to);
  }

  void skip_positions(const float* maxima, float* to) const {
    const int64_t count = x_.output, stride = x_.stride;
    if (depth_ > 1) return simd::copy_rows({maxima, stride * depth_}, {to, depth_}, count, depth_);
    // A stride that the compiler knows is vectorised.
    for (int64_t i = 0; stride == 2 && i < count; ++i) to[i] = maxima[i * 2];
    for (int64_t i = 0; stride != 2 && i < count; ++i) to[i] = maxima[i * stride];
  }

  int64_t positions() const { return (x_.output - 1) * x_.stride + 1; }
  int64_t reach() const { return (x_.kernel - 1) * x_.dilation; }

  PlaneWindow::Axis x_;
  /// A window on the lines.
  PlaneWindow others_;
  int64_t depth_;
};

bool try_lines(Planner& planner, const Node& node, const ops::Window& window) {
  const Layout layout = planner.layout_of(node.inputs[0]);
  const Shape& shape = planner.shape(node.outputs[0]);
  const int64_t depth = layout == kNhwc ? shape[1] : 1, length = shape.back() * depth;
  // With more channels, a pixel of an image fills the vectors.
  constexpr int64_t kMostDepth = 16;
  if (window.rank() > 3 || (window.rank() < 3 && depth > kMostDepth)) return false;
  const LinePooling pooling(window, depth);
  if (!planner.is_float(node.inputs[0]) || !pooling.is_worthwhile()) return false;
  const auto run = [=, lines = element_count(shape) / length](const KernelCall& call) {
    parallel_for(lines, grain_for(4 * length), [&](int64_t begin, int64_t end) {
      pooling.write_lines(input_floats(call, 0), output_floats(call), begin, end);
    });
  };
  planner.add({.nodes = {&node},
               .inputs = {{node.inputs[0], layout}},
               .outputs = {planner.place(node.outputs[0], layout)},
               .run = run,
               .kernel = simd::kernel_name("max_pool")});
  return true;
}

// Our own kernel, because oneDNN's maximum starts from the lowest finite float and so loses -infinity.
void claim_maximum(Planner& planner, const Node& node, const ops::Window& window) {
  if (node.output(1) != kAbsent) return planner.refuse(node, "its indices are wanted");
  if (try_lines(planner, node, window)) return;
  if (window.rank() > 2) return planner.refuse(node, "it has more than two spatial axes");
  const Shape& shape = planner.shape(node.outputs[0]);
  const int64_t images = shape[0];
  const int64_t channels = shape[1];

  const std::uint8_t flip =
      quantization_of(planner.graph()[node.inputs[0]].type.element, nullptr, nullptr).flip;
  Claim claim{.inputs = {planner.place(node.inputs[0], kNhwc)}, .kernel = simd::kernel_name("max_pool")};
  claim.run = [=, plane = plane_of(window),
               epilogue = fuse_epilogue(claim, planner, {{}, {&node}, node.outputs[0]}, {kNhwc, channels})](
                  const KernelCall& call) {
    const int64_t width = plane.x.output;
    with_element_of(call.input(0), [&]<class T>(T /*type*/) {
      const simd::Rows<const T> input{input_as<T>(call, 0), channels};
      const simd::Rows<T> output{output_as<T>(call), channels};
      parallel_for(images * plane.y.output, grain_for(width * channels), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          for (int64_t column = 0; column < width; ++column) {
            check_cancelled();
            const simd::RowGrid<T> cells = pixels_under(plane, input, row, column);
            if constexpr (std::is_same_v<T, float>) {
              simd::reduce_across_rows(simd::Reduction::Max, cells, channels, 1,
                                       output.row(row * width + column));
            } else {
              simd::find_maxima(cells, channels, flip, output.row(row * width + column));
            }
          }
          if constexpr (std::is_same_v<T, float>)
            epilogue.apply(call, output.from(row * width), {row * width, width, 0, channels});
        }
      });
    });
  };
  planner.add(std::move(claim));
}

}  // namespace

void claim_pooling(Planner& planner, const Node& node) {
  if (node.is("AveragePool") && try_byte_average(planner, node)) return;
  const ops::WindowAttributes& attributes = node.op->as<ops::Pool>().window;
  const ops::Window window =
      ops::resolve_window(attributes, ops::spatial(planner.shape(node.inputs[0])), attributes.kernel);
  node.is("MaxPool") ? claim_maximum(planner, node, window) : claim_average_pool(planner, node, window);
}

}  // namespace sardonyx::onednn
