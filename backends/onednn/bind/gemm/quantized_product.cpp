#include "ops/math/quantized_product.h"

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/gemm/gemm_int8.h"
#include "backends/onednn/planning/quantization.h"
#include "core/convert.h"

namespace sardonyx::onednn {
namespace {

using Op = ops::QuantizedProduct;

Convolution describe_product(const Planner& planner, const Node& node, const Op& op) {
  const ValueId weights = node.input(Op::kWeights);
  if (op.conv) return describe_convolution(planner, node, *op.conv, weights);
  const Shape& matrix = planner.shape(weights);
  const int64_t rows = element_count(planner.shape(node.inputs[0])) / matrix[0];
  return {.input = node.inputs[0],
          .weights = weights,
          .bias = kAbsent,
          .images = 1,
          .input_channels = matrix[0],
          .output_channels = matrix[1],
          .groups = 1,
          .window = ops::resolve_window({}, Shape{rows}, Shape{1}),
          .node = &node,
          .result = node.outputs[0]};
}

std::vector<double> for_each_column(const Tensor* tensor, int64_t columns) {
  std::vector<double> values = tensor != nullptr ? widen<double>(*tensor) : std::vector<double>{0};
  values.resize(columns, values.front());
  return values;
}

float input_scale(const KernelCall& call) {
  return call.has_input(Op::kInputScale) ? *input_floats(call, Op::kInputScale) : 1;
}

void read_input(const Int8Product& product, const KernelCall& call) {
  const Tensor& input = call.input(Op::kInput);
  if (input.type() == ElementType::Float32)
    return product.read_floats(call, input.data<float>().data(), input_scale(call));
  product.read_bytes(call, input, call.optional_input(Op::kInputZeroPoint));
}

/// The result is float32, so it takes post-ops. Its scales are constant.
void claim_as_floats(Planner& planner, const Node& node, Claim claim, const Int8Product& product,
                     Layout layout) {
  std::vector<float> scales;
  for (const double scale :
       for_each_column(&planner.graph()[node.input(Op::kWeightScales)].constant->tensor(), product.columns()))
    scales.push_back(static_cast<float>(scale * planner.scalar(node.input(Op::kInputScale)).value_or(1)));
  Stage anchor{{}, {&node}, node.outputs[0]};
  if (const ValueId bias = node.input(Op::kBias); bias != kAbsent)
    anchor.post_ops.push_back(post_op_with(planner, ElementOp::Add, bias, planner.shape(anchor.result), 1));
  claim.nodes.clear();
  Epilogue epilogue = fuse_epilogue(claim, planner, std::move(anchor), {layout, product.columns()});
  epilogue.split_off_tile_epilogue();
  claim.footprint = scales.size() * sizeof(float);
  claim.run = [=, scales = std::move(scales), epilogue = std::move(epilogue)](const KernelCall& call) {
    const simd::Rows<float> result{output_floats(call), product.columns()};
    simd::TileEpilogue tile_epilogue = epilogue.tile_epilogue(call);
    tile_epilogue.scales = scales.data();
    read_input(product, call);
    product.multiply(call, result.data, tile_epilogue, [&](const Block& block) {
      epilogue.apply(call, result.from(block.row, block.column), block);
    });
  };
  planner.add(std::move(claim));
}

/// From [pixels, channels] to the row-major result.
template <class Element>
void store_block(const std::int32_t* accumulators, const Block& block, int64_t columns,
                 int64_t pixels_per_image, Element* to) {
  for (int64_t row = block.row; row < block.row + block.rows; ++row) {
    Element* pixel = to + row / pixels_per_image * columns * pixels_per_image + row % pixels_per_image;
    for (int64_t column = block.column; column < block.column + block.columns; ++column)
      pixel[column * pixels_per_image] = static_cast<Element>(accumulators[row * columns + column]);
  }
}

/// The result is the accumulators themselves, or 8 bits on another scale.
void claim_as_integers(Planner& planner, Claim claim, const Int8Product& product, int64_t pixels_per_image) {
  const int64_t columns = product.columns();
  claim.scratch_bytes += product.rows() * columns * sizeof(std::int32_t);
  claim.run = [=](const KernelCall& call) {
    auto* accumulators = reinterpret_cast<std::int32_t*>(call.scratch() + product.scratch_bytes());
    Tensor& output = call.output(0);
    read_input(product, call);
    if (output.type() == ElementType::Int32) {
      return product.accumulate(call, accumulators, [&](const Block& block) {
        store_block(accumulators, block, columns, pixels_per_image,
                    output.mutable_data<std::int32_t>().data());
      });
    }
    const std::vector bias = for_each_column(call.optional_input(Op::kBias), columns);
    const std::vector scales = for_each_column(&call.input(Op::kWeightScales), columns);
    const double scale = input_scale(call), output_scale = *input_floats(call, Op::kOutputScale);
    const simd::ByteQuantization quantization =
        quantization_of(output.type(), &call.input(Op::kOutputZeroPoint));
    product.accumulate(call, accumulators, [&](const Block& block) {
      for (int64_t row = block.row; row < block.row + block.rows; ++row) {
        simd::requantize(accumulators + row * columns + block.column, block.columns,
                         {&bias[block.column], scale, &scales[block.column], output_scale, quantization});
      }
      store_block(accumulators, block, columns, pixels_per_image, output.mutable_bytes().data());
    });
  };
  planner.add(std::move(claim));
}

}  // namespace

void claim_quantized_product(Planner& planner, const Node& node) {
  const auto& op = node.op->as<Op>();
  if (!planner.has_usable_size(node.input(Op::kInput)) || !planner.has_usable_size(node.output(0)))
    return planner.refuse(node, "a tensor is empty or too large");
  if (!planner.graph().is_weight(node.input(Op::kWeights)))
    return planner.refuse(node, "its weights are not constant");
  const Convolution conv = describe_product(planner, node, op);
  const Int8Product product(planner, conv, !op.conv, node.input(Op::kWeightZeroPoints));
  const Layout layout = op.conv ? kNhwc : Layout::RowMajor;
  Claim claim = claim_as_it_is(node, simd::kernel_name("level_product"));
  claim.scratch_bytes = product.scratch_bytes();
  claim.inputs[Op::kWeights] = {kAbsent};
  if (planner.is_float(conv.input)) claim.inputs[Op::kInput] = planner.place(conv.input, layout);
  if (op.result_type == ElementType::Float32)
    return claim_as_floats(planner, node, std::move(claim), product, layout);
  claim_as_integers(planner, std::move(claim), product, op.conv ? element_count(conv.window.output) : 1);
}

}  // namespace sardonyx::onednn
