// Operators with quantised weights and results that are not quantised.
#include <limits>

#include "ops/extensions/families.h"
#include "ops/extensions/qlinear.h"
#include "ops/nn/recurrent.h"

namespace sardonyx::ops {
namespace {

Term as_float32(const Term& x) { return cast_to(ElementType::Float32, x); }

/// The int32 `sums` times `scale`, plus the input `bias`, in float32.
Term rescale(const Operands& in, const Term& sums, const Term& scale, int bias) {
  const Term scaled = as_float32(sums) * scale;
  // The Reshape refuses a scale or a bias that has enlarged the product.
  return reshape(in.has(bias) ? scaled + as_float32(in[bias]) : scaled, shape_of(sums));
}

Formula parse_dynamic_matmul(NodeParser& /*node*/) {
  enum : std::uint8_t { kA, kB, kBScale, kBZeroPoint, kBias };
  return {[](const Operands& in) {
    // DynamicQuantizeLinear, step by step.
    const Term low = call("Min", {call("ReduceMin", {in[kA]}, {{"keepdims", 0}}), 0});
    const Term high = call("Max", {call("ReduceMax", {in[kA]}, {{"keepdims", 0}}), 0});
    const Term scale = where(equal(high, low), 1, (high - low) / 255);
    const Term zero_point = call("QuantizeLinear", {-low, scale});
    const Term quantized = call("QuantizeLinear", {in[kA], scale, zero_point});
    const Term sums = call("MatMulInteger", {quantized, in[kB], zero_point, in[kBZeroPoint]});
    return Results{{0, rescale(in, sums, scale * in[kBScale], kBias)}};
  }};
}

Formula parse_matmul_to_float(NodeParser& /*node*/) {
  enum : std::uint8_t { kA, kB, kAScale, kBScale, kAZeroPoint, kBZeroPoint, kBias };
  return {[](const Operands& in) {
    const Term sums = call("MatMulInteger", {in[kA], in[kB], per_tensor(in, kAZeroPoint), in[kBZeroPoint]});
    const Term y = rescale(in, sums, as_float32(in[kAScale]) * as_float32(in[kBScale]), kBias);
    return Results{{0, cast_like(y, in[kAScale])}};
  }};
}

Formula parse_matmul_int16(NodeParser& /*node*/) {
  return {[](const Operands& in) {
    // Max changes nothing, but refuses other types: two uint16 operands would need a uint32 result.
    const Term lowest = in.constant({{}, std::vector{std::numeric_limits<std::int16_t>::min()}});
    const auto widened = [&](const Term& x) { return cast_to(ElementType::Int32, call("Max", {x, lowest})); };
    return Results{{0, call("MatMul", {widened(in[0]), widened(in[1])})}};
  }};
}

/// From [directions, inputs, gates] to LSTM's [directions, gates, inputs]. A direction has one scale and zero
/// point, or one for each of its gates.
Term lstm_weights(const Operands& in, const QuantizedPorts& ports) {
  const Term quantized = call("Transpose", {in[ports.quantized]}, {{"perm", Ints{0, 2, 1}}});
  const Term one_for_each_row = concat({call("Shape", {quantized}, {{"end", 2}}), Ints{1}});
  const auto parameter = [&](int input) {
    return call("Expand", {call("Reshape", {in[input], Ints{0, -1, 1}}), one_for_each_row});
  };
  constexpr std::int64_t kWholeRow = 1 << 30;
  return call("DequantizeLinear", {quantized, parameter(ports.scale), parameter(ports.zero_point)},
              {{"axis", 2}, {"block_size", kWholeRow}});
}

// The schema does not say how the input and the state are quantised. They stay floats, which only brings the
// result closer to that of the model which was quantised.
Formula parse_lstm(NodeParser& node) {
  static constexpr QuantizedPorts kW{Recurrent::kW, 8, 9}, kR{Recurrent::kR, 10, 11};
  require_inputs(node, {kW.scale, kW.zero_point, kR.scale, kR.zero_point});
  Attributes attributes = attributes_of<int64_t>(node, {"hidden_size", "input_forget"});
  attributes.merge(attributes_of<float>(node, {"clip"}));
  attributes.merge(attributes_of<std::string>(node, {"direction"}));
  attributes.merge(attributes_of<Strings>(node, {"activations"}));
  attributes.merge(attributes_of<Floats>(node, {"activation_alpha", "activation_beta"}));
  return {[attributes](const Operands& in) {
    std::vector<Term> operands{in[Recurrent::kX], lstm_weights(in, kW), lstm_weights(in, kR)};
    for (int input = Recurrent::kBias; input <= Recurrent::kPeepholes; ++input) operands.push_back(in[input]);
    Results results{{0, call("LSTM", operands, attributes)}};
    for (const int state : {1, 2}) results.emplace(state, in.next_output());
    return results;
  }};
}

Formula parse_embed_norm(NodeParser& node) {
  static constexpr int kWordIds = 0, kSegmentIds = 1, kMask = 7;
  static constexpr QuantizedPorts kWords{2, 8, 13}, kPositions{3, 9, 14}, kSegments{4, 10, 15},
      kGamma{5, 11, 16}, kBeta{6, 12, 17};
  for (const QuantizedPorts& ports : {kWords, kPositions, kGamma, kBeta})
    require_inputs(node, {ports.quantized, ports.scale, ports.zero_point});
  for (const int input : {kSegments.quantized, kSegments.scale, kSegments.zero_point}) {
    if (node.has_input(input) != node.has_input(kSegmentIds))
      invalid_model("segment_ids, segment_embedding, its scale and its zero point must be given together");
  }
  return {[epsilon = node.get<float>("epsilon", 1e-12F)](const Operands& in) {
    const auto look_up = [&](const QuantizedPorts& table, const Term& ids) {
      return dequantize(in, table, call("Gather", {in[table.quantized], ids}));
    };
    const Term length = call("Gather", {shape_of(in[kWordIds]), in.index(1)});
    const Term words = look_up(kWords, in[kWordIds]);
    Term sum = words + look_up(kPositions, call("Range", {in.index(0), length, in.index(1)}));
    if (in.has(kSegmentIds)) sum = sum + look_up(kSegments, in[kSegmentIds]);
    Results results{{0, call("LayerNormalization", {sum, dequantize(in, kGamma), dequantize(in, kBeta)},
                             {{"epsilon", epsilon}})}};
    if (!in.wants(1)) return results;
    const Term mask = in.has(kMask) ? in[kMask] : filled_like(in[kWordIds], 0);
    results.emplace(
        1, call("ReduceSum", {cast_to(ElementType::Int32, equal(mask, 1)), Ints{1}}, {{"keepdims", 0}}));
    return results;
  }};
}

}  // namespace

Family dynamic_quantization_extensions() {
  return {
      {"com.microsoft.DynamicQuantizeLSTM", {1}, inputs(3, 12), outputs(0, 3), parse_lstm},
      {"com.microsoft.DynamicQuantizeMatMul", {1}, inputs(3, 5), outputs(1), parse_dynamic_matmul},
      {"com.microsoft.MatMulInteger16", {1}, inputs(2), outputs(1), parse_matmul_int16},
      {"com.microsoft.MatMulIntegerToFloat", {1}, inputs(4, 7), outputs(1), parse_matmul_to_float},
      {"com.microsoft.QEmbedLayerNormalization", {1}, inputs(1, 18), outputs(1, 2), parse_embed_norm},
  };
}

}  // namespace sardonyx::ops
