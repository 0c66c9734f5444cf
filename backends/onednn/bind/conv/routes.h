#pragma once

#include "backends/onednn/kernels/gemm/weights.h"
#include "backends/onednn/planning/convolution.h"

namespace sardonyx::onednn {

/// The weights as a [taps * input channels, output channels] matrix in panels.
Weights packed_kernels(Planner& planner, const Convolution& conv);

// Each returns false, and does nothing, where it is not the best route.
bool try_pointwise(Planner& planner, const Convolution& conv);
bool try_depthwise(Planner& planner, const Convolution& conv);
bool try_winograd(Planner& planner, const Convolution& conv);
bool try_im2col(Planner& planner, const Convolution& conv);
/// Also for ConvTranspose, and for weights that change.
bool try_direct(Planner& planner, const Convolution& conv);

}  // namespace sardonyx::onednn
