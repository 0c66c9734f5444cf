// A run's values as the real numbers that they stand for, whether they are stored as floats or quantised.
#pragma once

#include "tools/sardonyx/debugging/node_walk.h"

namespace sardonyx::tools {

struct RealValue {
  ValueId id;
  std::string name;
  /// Without what a quantiser has added to it.
  std::string stem;
  /// If it is the result of a Relu or a Clip, the stem of their input. A quantiser drops those nodes.
  std::string stem_before_clip;
  bool is_quantized;
  /// float32.
  Tensor numbers;
};

/// The named values that depend on the inputs, in order. Of a value that is quantised and dequantised at
/// once, only the last form is there.
std::vector<RealValue> real_values(const Model& model, const std::vector<NamedValue>& inputs,
                                   const ModelRunner& runner);

}  // namespace sardonyx::tools
