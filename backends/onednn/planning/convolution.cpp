#include "backends/onednn/planning/convolution.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "ops/nn/convolution.h"
#include "ops/tensor/padding.h"

namespace sardonyx::onednn {
namespace {

// Zeros around the spatial axes are exactly what the window's own padding is.
void absorb_padding(const Planner& planner, Convolution& conv) {
  const Node* pad = planner.free_producer(conv.input, "Pad");
  if (pad == nullptr || planner.graph().only_reader(conv.input) == nullptr || pad->input(3) != kAbsent)
    return;
  const auto& [mode, constant] = pad->op->as<ops::Pad>();
  const std::optional<float> filler =
      pad->input(2) == kAbsent ? constant.value_or(0) : planner.scalar(pad->input(2));
  const std::optional<Ints> pads = planner.integers(pad->input(1));
  if (mode != ops::PadMode::Constant || filler != 0.F || !pads || !planner.is_float(pad->inputs[0])) return;

  ops::Window& window = conv.window;
  const std::span before = std::span(*pads).first(pads->size() / 2);
  const std::span after = std::span(*pads).last(pads->size() / 2);
  if (std::ranges::min(*pads) < 0 || before[0] + before[1] + after[0] + after[1] != 0) return;
  for (int axis = 0; axis < window.rank(); ++axis) {
    window.pads_begin[axis] += before[axis + 2];
    window.pads_end[axis] += after[axis + 2];
    window.input[axis] -= before[axis + 2] + after[axis + 2];
  }
  conv.input = pad->inputs[0];
  conv.nodes.push_back(pad);
}

}  // namespace

Convolution describe_convolution(const Planner& planner, const Node& node, ValueId weights) {
  const auto& op = node.op->as<ops::Conv>();
  const Shape& input = planner.shape(node.inputs[0]);
  const bool is_quantized = node.is("ConvInteger") || node.is("QLinearConv");
  Convolution conv{
      .input = node.inputs[0],
      .weights = weights,
      .bias = is_quantized ? kAbsent : node.input(2),
      .images = input[0],
      .input_channels = input[1],
      .output_channels = planner.shape(node.outputs[0])[1],
      .groups = op.group,
      .window = ops::resolve_window(op.window, ops::spatial(input), ops::spatial(planner.shape(weights))),
      .nodes = {&node},
      .result = node.outputs[0]};
  if (!op.window.transposed) absorb_padding(planner, conv);
  return conv;
}

PlaneWindow::PlaneWindow(const ops::Window& window) {
  const auto axis = [&](int i) {
    return Axis{window.input[i],     window.kernel[i],     window.strides[i],
                window.dilations[i], window.pads_begin[i], window.output[i]};
  };
  if (window.rank() == 2) y = axis(0);
  x = axis(window.rank() - 1);
}

std::pair<int64_t, int64_t> PlaneWindow::Axis::taps_inside(int64_t position) const {
  const auto taps_before = [&](int64_t cell) {
    const int64_t distance = std::max<int64_t>(cell - start(position), 0);
    return std::min(dilation == 1 ? distance : ceil_div(distance, dilation), kernel);
  };
  return {taps_before(0), taps_before(input)};
}

PostOpChain follow_convolution(const Planner& planner, const Convolution& conv) {
  Stage anchor{{}, conv.nodes, conv.result};
  if (conv.bias != kAbsent) {
    anchor.post_ops.push_back(
        post_op_with(planner, ElementOp::Add, conv.bias, planner.shape(conv.result), 1));
  }
  return follow_chain(planner, std::move(anchor), conv.chain_rules());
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

bool has_finite_weights(const Planner& planner, const Convolution& conv) {
  return planner.weights().is_finite(planner.graph()[conv.weights].constant);
}

void claim_convolution(Planner& planner, const Node& node) {
  const Convolution conv = describe_convolution(planner, node, node.inputs[1]);
  if (planner.graph().is_weight(conv.weights) && conv.window.rank() <= 2) {
    for (const auto route : {try_depthwise, try_pointwise, try_winograd, try_im2col}) {
      if (route(planner, conv)) return;
    }
  }
  if (!try_primitive(planner, conv))
    planner.refuse(node, "oneDNN has no fast kernel for this window and these weights");
}

}  // namespace sardonyx::onednn
