#pragma once

#include "ops/nn/window.h"

namespace sardonyx::ops {

/// Also of ConvTranspose, ConvInteger and QLinearConv.
struct Conv {
  WindowAttributes window;
  int64_t group;
};

struct DeformConv {
  Conv conv;
  int64_t offset_group;
};

/// The kernel's size is an input.
struct Col2Im {
  WindowAttributes window;
};

/// The shape rule of Conv, for these of the node's inputs. Returns whether the rank is known.
bool unify_convolution(const Conv& op, ShapeContext& node, Port weights, Port bias);

}  // namespace sardonyx::ops
