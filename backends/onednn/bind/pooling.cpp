// MaxPool and AveragePool.
#include "ops/nn/pooling.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/quantized/bytes.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "backends/onednn/planning/convolution.h"
#include "backends/onednn/planning/pooling.h"
#include "backends/onednn/planning/quantization.h"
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
