// The one form that a pass gives to every spelling of an 8-bit MatMul or Conv. No model can name it.
#pragma once

#include <memory>
#include <optional>

#include "graph/operation.h"
#include "ops/nn/convolution.h"

namespace sardonyx::ops {

/// accumulators = (x - x_zero) * (w - w_zero), in int32. Unless the result is those, it is one of these, by
/// the type of the bias, as float32 or quantised:
///
///   (accumulators + int32 bias) * x_scale * w_scale, which is always quantised
///   accumulators * x_scale * w_scale + float32 bias
///
/// The weights' scales and zero points, and the bias, are one for all or one for each output channel. Those
/// of x and of the result are single.
struct QuantizedProduct {
  static constexpr std::string_view kName = "QuantizedProduct";
  /// In QLinearConv's order.
  static constexpr int kInput = 0, kInputScale = 1, kInputZeroPoint = 2, kWeights = 3, kWeightScales = 4,
                       kWeightZeroPoints = 5, kOutputScale = 6, kOutputZeroPoint = 7, kBias = 8,
                       kInputCount = 9;
  /// The longest sum that cannot overflow the accumulators.
  static constexpr int64_t kMostTerms = 32'000;

  /// Absent for a MatMul.
  std::optional<Conv> conv;
  ElementType result_type;
  /// A quantised result is clamped to these too.
  int lowest = -128;
  int highest = 255;
};

std::shared_ptr<const Operation> make_operation(const QuantizedProduct& product);

}  // namespace sardonyx::ops
