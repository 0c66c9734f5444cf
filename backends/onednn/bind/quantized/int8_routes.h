// The kernels of a `QuantizedProduct` with constant weights. A MatMul is a convolution of 1x1 over a row of
// pixels.
#pragma once

#include "backends/onednn/bind/quantized/int8_output.h"
#include "backends/onednn/planning/convolution.h"

namespace sardonyx::onednn {

struct Int8Layer {
  Convolution conv;
  /// Its weights are [K, N].
  bool is_matmul;
  /// One for each output channel, in the weights' own type.
  Ints weight_zero_points;
  /// For the format of a packed form that depends on them.
  std::string zero_point_fingerprint;
};

/// A claim with the node's inputs, but for its constant weights.
Claim start_int8_claim(const Planner& planner, const Int8Layer& layer, std::string kernel);

/// With a scale of 1.
simd::Quantization input_quantization(const KernelCall& call);

/// As `Int8Matrix` takes them, for weights of `type`. Empty if all are 0.
std::vector<std::int32_t> signed_zero_points(const Ints& zero_points, ElementType type);

/// "level_product:avx512_vnni".
std::string int8_gemm_name();

// These return false, and do nothing, where they are not the best route.
bool try_int8_depthwise(Planner& planner, const Int8Layer& layer);
bool try_int8_winograd(Planner& planner, const Int8Layer& layer);
void claim_int8_gemm(Planner& planner, const Int8Layer& layer);

/// For a MatMul whose right operand is packed on each run.
void claim_int8_batches(Planner& planner, const Node& node);

}  // namespace sardonyx::onednn
