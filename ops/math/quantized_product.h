// The one form that a pass gives to every spelling of an 8-bit MatMul or Conv with constant weights. No model
// can name it.
#pragma once

#include <memory>
#include <optional>

#include "graph/operation.h"
#include "ops/nn/convolution.h"

namespace sardonyx::ops {

/// accumulators = (x - x_zero) * (w - w_zero), in int32. The result is one of these, by the inputs that are
/// given:
///
///   without kWeightScales   the accumulators
///   without kOutputScale    accumulators * x_scale * w_scale + bias, in float32
///   with both               (accumulators + bias) * x_scale * w_scale, quantised; the bias is int32
///
/// x has 8 bits, or is the float32 result of a DequantizeLinear with x_scale, and then has no zero point. The
/// weights' scales and zero points are one for all or one for each output channel. Those of x and of the
/// result are single.
struct QuantizedProduct {
  static constexpr std::string_view kName = "QuantizedProduct";
  /// In QLinearConv's order.
  static constexpr int kInput = 0, kInputScale = 1, kInputZeroPoint = 2, kWeights = 3, kWeightScales = 4,
                       kWeightZeroPoints = 5, kOutputScale = 6, kOutputZeroPoint = 7, kBias = 8,
                       kInputCount = 9;
  /// The longest sum that cannot overflow the accumulators.
  static constexpr int64_t kMostTerms = 32'000;

  /// Absent for a MatMul, whose weights are one [K, N] matrix. It has one group.
  std::optional<Conv> conv;
  ElementType result_type;
};

std::shared_ptr<const Operation> make_operation(const QuantizedProduct& product);

}  // namespace sardonyx::ops
