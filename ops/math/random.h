#pragma once

#include <cstdint>
#include <optional>

#include "sardonyx/tensor.h"

namespace sardonyx::ops {

/// A node with a seed draws the same numbers every time that it runs, and one without draws new ones.
using Seed = std::optional<std::uint32_t>;

/// RandomNormal, RandomUniform, their Like forms, and Bernoulli. Each reads the parameters of its
/// distribution.
struct RandomTensor {
  Seed seed;
  /// Where these are absent they are the input's.
  std::optional<ElementType> type;
  std::optional<Shape> shape;
  float mean = 0;
  float scale = 1;
  float low = 0;
  float high = 1;
};

struct Multinomial {
  Seed seed;
  ElementType type = ElementType::Int32;
  std::int64_t sample_size = 1;
};

/// The ratio and the training mode are the optional inputs 1 and 2 in every version.
struct Dropout {
  Seed seed;
  /// Before opset 10 the mask has the type of the data.
  bool mask_is_bool = true;
};

}  // namespace sardonyx::ops
