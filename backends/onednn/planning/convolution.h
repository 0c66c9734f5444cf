// A Conv with its sizes resolved, and the routes by which it can be computed. All are channels last.
#pragma once

#include "backends/onednn/planning/epilogue.h"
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
  /// The Conv, and a Pad before it that has become part of the window.
  std::vector<const Node*> nodes;
  ValueId result;

  ChainRules chain_rules() const { return {kNhwc, output_channels}; }
  int64_t taps() const { return element_count(window.kernel); }
  int64_t output_pixels() const { return images * element_count(window.output); }
};

/// For any of the convolution operators. The quantised ones get no bias.
Convolution describe_convolution(const Planner& planner, const Node& node, ValueId weights);

/// A window on a height and a width. One spatial axis is seen as a height of 1.
struct PlaneWindow {
  struct Axis {
    int64_t input = 1;
    int64_t kernel = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t pad = 0;
    int64_t output = 1;

    /// The cell under the first tap at `position`, which may be in the padding.
    int64_t start(int64_t position) const { return position * stride - pad; }
    /// The taps at `position` that are not in the padding: from the first up to but not including the second.
    std::pair<int64_t, int64_t> taps_inside(int64_t position) const;
  };

  explicit PlaneWindow(const ops::Window& window);

  Axis y;
  Axis x;
};

/// With the bias as its first post-op.
PostOpChain follow_convolution(const Planner& planner, const Convolution& conv);
/// How a claim on one of our own kernels starts: with its input, the bias and the chain that follows.
Epilogue fuse_convolution(Claim& claim, const Planner& planner, const Convolution& conv);

/// A route that passes over the padding, or mixes the taps, needs this: 0 times an infinite weight is NaN.
bool has_finite_weights(const Planner& planner, const Convolution& conv);
/// 1x1, with every input pixel giving one output pixel.
bool is_pointwise(const Convolution& conv);
/// The weights as a [taps * input channels, output channels] matrix in panels.
const float* packed_kernels(Planner& planner, const Convolution& conv);

// Each returns false, and does nothing, where it is not the best route.
bool try_pointwise(Planner& planner, const Convolution& conv);
bool try_depthwise(Planner& planner, const Convolution& conv);
bool try_winograd(Planner& planner, const Convolution& conv);
bool try_im2col(Planner& planner, const Convolution& conv);
bool try_primitive(Planner& planner, const Convolution& conv);

}  // namespace sardonyx::onednn
