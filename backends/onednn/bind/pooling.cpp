// MaxPool and AveragePool.
#include "ops/nn/pooling.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/reduce.h"
#include "backends/onednn/planning/convolution.h"
#include "backends/onednn/primitives/post_ops.h"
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
  claim.run = [=, plane = PlaneWindow(window),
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

void claim_average(Planner& planner, const Node& node, const ops::Window& window) {
  const auto is_nonzero = [](int64_t cells) { return cells != 0; };
  const bool is_padded =
      std::ranges::any_of(window.pads_begin, is_nonzero) || std::ranges::any_of(window.pads_end, is_nonzero);
  const bool counts_padding = node.op->as<ops::Pool>().count_include_pad && is_padded;
  if (counts_padding && std::ranges::any_of(window.overhang, is_nonzero)) {
    return planner.refuse(node, "oneDNN would count the cells that ceil_mode adds");
  }
  const Shape& input = planner.shape(node.inputs[0]);
  if (!fits_primitive(window) || !fits_descriptor(input) || !fits_descriptor(planner.shape(node.outputs[0])))
    return planner.refuse(node, "it is too large for oneDNN");

  Shape gaps = window.dilations;
  Shape pads_end = window.pads_end;
  for (int axis = 0; axis < window.rank(); ++axis) {
    --gaps[axis];
    pads_end[axis] += window.overhang[axis];
  }
  const Shape& result = planner.shape(node.outputs[0]);
  const auto describe_pooling = [&](const dnnl::primitive_attr& attributes) {
    return dnnl::pooling_forward::primitive_desc(
        engine(), dnnl::prop_kind::forward_inference,
        counts_padding ? dnnl::algorithm::pooling_avg_include_padding
                       : dnnl::algorithm::pooling_avg_exclude_padding,
        describe(input, kNhwc), describe(result, kNhwc), window.strides, window.kernel, gaps,
        window.pads_begin, pads_end, attributes, /*allow_empty=*/true);
  };
  const auto composition = compose(planner, {{}, {&node}, node.outputs[0]}, kNhwc,
                                   {multiplications(result, element_count(window.kernel)), describe_pooling});
  if (!composition) return planner.refuse(node, "oneDNN has no fast kernel for this window");

  Claim claim;
  Primitive primitive = instantiate(planner, *composition, kNhwc, claim);
  primitive.read_input(DNNL_ARG_SRC, describe(input, kNhwc),
                       add_input(claim, planner.place(node.inputs[0], kNhwc)));
  add_claim(planner, *composition, std::move(primitive), std::move(claim));
}

}  // namespace

void claim_pooling(Planner& planner, const Node& node) {
  const ops::WindowAttributes& attributes = node.op->as<ops::Pool>().window;
  const ops::Window window =
      ops::resolve_window(attributes, ops::spatial(planner.shape(node.inputs[0])), attributes.kernel);
  node.is("MaxPool") ? claim_maximum(planner, node, window) : claim_average(planner, node, window);
}

}  // namespace sardonyx::onednn
