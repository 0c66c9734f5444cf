#include "backends/onednn/planning/convolution.h"

#include <algorithm>

#include "backends/onednn/kernels/conv/depthwise.h"
#include "backends/onednn/kernels/conv/winograd_product.h"
#include "ops/nn/convolution.h"

namespace sardonyx::onednn {

Convolution describe_convolution(const Planner& planner, const Node& node, const ops::Conv& op,
                                 ValueId weights) {
  const Shape& input = planner.shape(node.inputs[0]);
  return {.input = node.inputs[0],
          .weights = weights,
          .bias = kAbsent,
          .images = input[0],
          .input_channels = input[1],
          .output_channels = planner.shape(node.outputs[0])[1],
          .groups = op.group,
          .window = ops::resolve_window(op.window, ops::spatial(input), ops::spatial(planner.shape(weights))),
          .node = &node,
          .result = node.outputs[0]};
}

Convolution describe_convolution(const Planner& planner, const Node& node) {
  Convolution conv = describe_convolution(planner, node, node.op->as<ops::Conv>(), node.inputs[1]);
  conv.bias = node.input(2);
  return conv;
}

PlaneWindow::Axis axis_from_end(const ops::Window& window, int distance) {
  const int i = window.rank() - 1 - distance;
  if (i < 0) return {};
  return {window.input[i],     window.kernel[i],     window.strides[i],
          window.dilations[i], window.pads_begin[i], window.output[i]};
}

PlaneWindow plane_of(const ops::Window& window) {
  return {axis_from_end(window, 1), axis_from_end(window, 0)};
}

Stage with_bias(const Planner& planner, const Convolution& conv) {
  Stage anchor{{}, {conv.node}, conv.result};
  if (conv.bias != kAbsent) {
    anchor.post_ops.push_back(
        post_op_with(planner, ElementOp::Add, conv.bias, planner.shape(conv.result), 1));
  }
  return anchor;
}

PostOpChain follow_convolution(const Planner& planner, const Convolution& conv) {
  return follow_chain(planner, with_bias(planner, conv), conv.chain_rules());
}

Epilogue fuse_convolution(Claim& claim, const Planner& planner, const Convolution& conv) {
  add_input(claim, planner.place(conv.input, kNhwc));
  const PostOpChain chain = follow_convolution(planner, conv);
  adopt_chain(claim, planner, chain, kNhwc);
  Epilogue epilogue(chain.post_ops(), conv.chain_rules(), claim);
  epilogue.split_off_tile_epilogue();
  claim.may_overwrite = epilogue.residual_input();
  return epilogue;
}

bool is_depthwise(const Convolution& conv) {
  const auto [y, x] = plane_of(conv.window);
  return conv.groups > 1 && conv.groups == conv.input_channels && conv.groups == conv.output_channels &&
         y.kernel <= simd::kMaxDepthwiseHeight && y.dilation == 1 && x.dilation == 1 &&
         simd::has_depthwise_kernel(x.kernel, x.stride);
}

bool suits_winograd(const Convolution& conv) {
  // With fewer channels the transforms cost more than they save, and with fewer tiles so does reading
  // weights that are four times as large.
  constexpr int64_t kFewestChannels = 24;
  constexpr int64_t kFewestTiles = 12;
  const Shape ones{1, 1};
  const ops::Window& window = conv.window;
  if (conv.groups != 1 || window.kernel != Shape{3, 3} || window.strides != ones || window.dilations != ones)
    return false;
  const PlaneWindow plane = plane_of(window);
  return std::min(conv.input_channels, conv.output_channels) >= kFewestChannels &&
         std::min(plane.y.output, plane.x.output) >= simd::kWinogradOutput &&
         conv.images * tiles_along(plane.y) * tiles_along(plane.x) >= kFewestTiles;
}

bool is_pointwise(const Convolution& conv) {
  const ops::Window& window = conv.window;
  return conv.groups == 1 && conv.taps() == 1 && window.input == window.output &&
         element_count(window.strides) == 1;
}

bool has_finite_weights(const Planner& planner, const Convolution& conv) {
  return planner.weights().is_finite(planner.graph()[conv.weights].constant);
}

}  // namespace sardonyx::onednn
