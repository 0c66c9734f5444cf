#pragma once

#include <cstdint>

#include "graph/attribute.h"
#include "sardonyx/element_type.h"

namespace sardonyx::ops {

/// The outputs are Y, the running mean and variance, and before opset 14 the batch's own mean and variance.
struct BatchNormalization {
  float epsilon;
  float momentum;
  /// Normalises by the batch's statistics instead of the given ones. Only then is there more than one output.
  bool training;
  /// The parameters have one value per channel. Otherwise they have the shape of one sample.
  bool spatial;
};

struct InstanceNormalization {
  float epsilon;
};

/// Also of RMSNormalization. Normalises over all the axes from `axis` on.
struct LayerNormalization {
  std::int64_t axis;
  float epsilon;
  /// Of the outputs Mean and InvStdDev.
  ElementType stash_type;
};

struct GroupNormalization {
  std::int64_t groups;
  float epsilon;
  /// In opset 18 the scale and bias have one value per group, and later one per channel.
  bool scales_groups;
};

struct LpNormalization {
  std::int64_t axis;
  /// 1 or 2.
  std::int64_t p;
};

struct MeanVarianceNormalization {
  /// Empty for all of them.
  Ints axes;
  /// Added to the deviation, not to the variance.
  float epsilon;
  /// Before opset 9 it could take off the mean alone.
  bool divides;
};

struct Lrn {
  float alpha;
  float beta;
  float bias;
  std::int64_t size;
};

}  // namespace sardonyx::ops
