// MaxPool and AveragePool.
#include "ops/nn/pooling.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "backends/onednn/planning/convolution.h"
#include "backends/onednn/primitives/primitives.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {
namespace {

// Our own kernel, because oneDNN's maximum starts from the lowest finite float and so loses -infinity.
void claim_maximum(Planner& planner, const Node& node, const ops::Window& window) {
  if (node.output(1) != kAbsent) return planner.refuse(node, "its indices are wanted");
  if (window.rank() > 2) return planner.refuse(node, "it has more than two spatial axes");
  const Shape& shape = planner.shape(node.outputs[0]);
  const int64_t images = shape[0];
  const int64_t channels = shape[1];

  Claim claim{.inputs = {planner.place(node.inputs[0], kNhwc)}, .kernel = simd::kernel_name("max_pool")};
  claim.run = [=, plane = plane_of(window),
               epilogue = fuse_epilogue(claim, planner, {{}, {&node}, node.outputs[0]}, {kNhwc, channels})](
                  const KernelCall& call) {
    const auto& [y, x] = plane;
    const simd::Rows<const float> input{input_floats(call, 0), channels};
    const simd::Rows<float> output{output_floats(call), channels};
    parallel_for(images * y.output, grain_for(x.output * channels), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const auto [top, bottom] = y.taps_inside(row % y.output);
        const int64_t input_row = row / y.output * y.input + y.start(row % y.output) + top * y.dilation;
        for (int64_t column = 0; column < x.output; ++column) {
          check_cancelled();
          const auto [left, right] = x.taps_inside(column);
          // A window that is all padding may lie too far away to point at.
          const int64_t first =
              top < bottom && left < right ? input_row * x.input + x.start(column) + left * x.dilation : 0;
          const simd::RowGrid cells{input.row(first), bottom - top, y.dilation * x.input * channels,
                                    right - left, x.dilation * channels};
          simd::reduce_across_rows(simd::Reduction::Max, cells, channels, 1,
                                   output.row(row * x.output + column));
        }
        epilogue.apply(call, output.from(row * x.output), {row * x.output, x.output, 0, channels});
      }
    });
  };
  planner.add(std::move(claim));
}

}  // namespace

void claim_pooling(Planner& planner, const Node& node) {
  const ops::WindowAttributes& attributes = node.op->as<ops::Pool>().window;
  const ops::Window window =
      ops::resolve_window(attributes, ops::spatial(planner.shape(node.inputs[0])), attributes.kernel);
  node.is("MaxPool") ? claim_maximum(planner, node, window) : claim_average_pool(planner, node, window);
}

}  // namespace sardonyx::onednn
