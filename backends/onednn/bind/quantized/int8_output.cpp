#include "backends/onednn/bind/quantized/int8_output.h"

#include <algorithm>

#include "backends/onednn/planning/quantization.h"
#include "core/convert.h"
#include "ops/math/quantized_product.h"

namespace sardonyx::onednn {

/// One of the two, or neither for a result of int32.
struct Int8Output::Scales {
  std::vector<float> for_floats;
  std::optional<simd::Requantizer> for_bytes;
};

namespace {

using Op = ops::QuantizedProduct;

/// `input(index)` is null for an absent one.
std::shared_ptr<const Int8Output::Scales> make_scales(const Op& op, int64_t columns,
                                                      FunctionRef<const Tensor*(int)> input) {
  const auto by_column = [&](int index, double absent) {
    std::vector<double> values = input(index) != nullptr ? widen<double>(*input(index)) : std::vector{absent};
    values.resize(columns, values.front());
    return values;
  };
  auto scales = std::make_shared<Int8Output::Scales>();
  if (op.result_type == ElementType::Int32) return scales;
  const float input_scale = quantization_of(ElementType::UInt8, input(Op::kInputScale), nullptr).scale;
  const std::vector weight_scales = by_column(Op::kWeightScales, 1);
  if (op.result_type == ElementType::Float32) {
    scales->for_floats.reserve(columns);
    for (const double scale : weight_scales)
      scales->for_floats.push_back(static_cast<float>(scale * input_scale));
    return scales;
  }
  const std::vector bias = by_column(Op::kBias, 0);
  const bool is_real = input(Op::kBias) != nullptr && input(Op::kBias)->type() == ElementType::Float32;
  std::vector<simd::Requantizer::Column> all(columns);
  for (int64_t i = 0; i < columns; ++i)
    all[i] = {is_real ? 0 : bias[i], weight_scales[i], is_real ? bias[i] : 0};
  const simd::Quantization output =
      quantization_of(op.result_type, input(Op::kOutputScale), input(Op::kOutputZeroPoint));
  const auto as_unsigned = [&](int bound) { return std::clamp(bound + output.flip, 0, 255); };
  scales->for_bytes.emplace(std::move(all), input_scale, output, as_unsigned(op.lowest),
                            as_unsigned(op.highest));
  return scales;
}

}  // namespace

Int8Output::Int8Output(Claim& claim, const Planner& planner, const Node& node, Layout layout, int64_t columns)
    : node_(node), columns_(columns) {
  const auto& op = node.op->as<Op>();
  const auto is_constant = [&](int input) {
    return node.input(input) == kAbsent || planner.graph()[node.input(input)].constant;
  };
  if (std::ranges::all_of(
          std::array{Op::kInputScale, Op::kWeightScales, Op::kOutputScale, Op::kOutputZeroPoint, Op::kBias},
          is_constant)) {
    scales_ = make_scales(op, columns, [&](int input) {
      return node.input(input) == kAbsent ? nullptr : &planner.graph()[node.input(input)].constant->tensor();
    });
    claim.footprint += columns * (sizeof(simd::Requantizer::Column) + 3 * sizeof(float));
  }
  claim.outputs = {planner.place(node.outputs[0], layout)};
  if (op.result_type != ElementType::Float32) return;

  Stage anchor{{}, {&node}, node.outputs[0]};
  if (const ValueId bias = node.input(Op::kBias); bias != kAbsent)
    anchor.post_ops.push_back(post_op_with(planner, ElementOp::Add, bias, planner.shape(anchor.result), 1));
  claim.nodes.clear();
  epilogue_ = fuse_epilogue(claim, planner, std::move(anchor), {layout, columns, true});
  epilogue_->split_off_tile_epilogue();
}

Int8Output::Store::Store(const Int8Output& output, const KernelCall& call)
    : output_(output), call_(call), scales_(output.scales_) {
  if (!scales_)
    scales_ = make_scales(output.node_.op->as<Op>(), output.columns_,
                          [&](int input) { return call.optional_input(input); });
  if (output.epilogue_) tile_epilogue_ = output.epilogue_->tile_epilogue(call);
}

void Int8Output::Store::operator()(const simd::IntegerSums& sums) const {
  const Block& block = sums.block;
  const auto place_of = [&]<class T>(T /*type*/) {
    return simd::Rows<T>{output_as<T>(call_), output_.columns_}.from(block.row, block.column);
  };
  if (scales_->for_bytes) return simd::store_as_bytes(sums, *scales_->for_bytes, place_of(std::uint8_t()));
  if (!output_.epilogue_) return simd::store_as_integers(sums, place_of(std::int32_t()));
  const simd::Rows<float> floats =
      output_.epilogue_->stores_bytes() ? sums.data.as<float>() : place_of(float());
  simd::store_as_floats(sums, scales_->for_floats.data(), tile_epilogue_.from(block.row, block.column),
                        floats);
  output_.epilogue_->apply(call_, floats, block);
}

}  // namespace sardonyx::onednn
