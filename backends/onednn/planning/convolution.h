// A Conv with its sizes resolved. Every route but the direct one computes it in NHWC.
#pragma once

#include "backends/onednn/kernels/conv/plane_window.h"
#include "backends/onednn/planning/epilogue.h"
#include "ops/nn/convolution.h"
#include "ops/nn/window.h"

namespace sardonyx::onednn {

struct Convolution {
  ValueId input;
  ValueId weights;
  ValueId bias;
  int64_t images;
  int64_t input_channels;
  int64_t output_channels;
  int64_t groups;
  ops::Window window;
  const Node* node;
  ValueId result;

  ChainRules chain_rules() const { return {kNhwc, output_channels}; }
  int64_t taps() const { return element_count(window.kernel); }
  int64_t output_pixels() const { return images * element_count(window.output); }
};

/// Of Conv or ConvTranspose.
Convolution describe_convolution(const Planner& planner, const Node& node);
/// Of a node that has its attributes and weights elsewhere. It gets no bias.
Convolution describe_convolution(const Planner& planner, const Node& node, const ops::Conv& op,
                                 ValueId weights);

/// One that the window lacks has a size of 1.
PlaneWindow::Axis axis_from_end(const ops::Window& window, int distance);
PlaneWindow plane_of(const ops::Window& window);

/// The anchor of a chain, with the bias as its post-op.
Stage with_bias(const Planner& planner, const Convolution& conv);
PostOpChain follow_convolution(const Planner& planner, const Convolution& conv);
/// How a claim on one of our own kernels starts: with its input, the bias and the chain that follows.
Epilogue fuse_convolution(Claim& claim, const Planner& planner, const Convolution& conv);

/// A route that passes over the padding, or mixes the taps, needs this: 0 times an infinite weight is NaN.
bool has_finite_weights(const Planner& planner, const Convolution& conv);
/// Each channel has a kernel of its own, of a size that the depthwise kernel takes.
bool is_depthwise(const Convolution& conv);

/// 3x3, with enough channels and tiles for Winograd's transforms to pay.
bool suits_winograd(const Convolution& conv);

/// 1x1, with every input pixel giving one output pixel.
bool is_pointwise(const Convolution& conv);
}  // namespace sardonyx::onednn
