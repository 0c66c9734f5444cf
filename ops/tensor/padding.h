#pragma once

#include <optional>

#include "graph/attribute.h"

namespace sardonyx::ops {

enum class PadMode { Constant, Reflect, Edge, Wrap };

/// Negative pads crop first. The other modes then repeat what is left.
struct Pad {
  PadMode mode;
  /// Up to opset 10 the constant was an attribute, and a float whatever the data's type.
  std::optional<float> constant;
};

struct CenterCropPad {
  /// Absent means all of them.
  std::optional<Ints> axes;
};

}  // namespace sardonyx::ops
