// The operators that multiply 8-bit levels by constant ones: MatMulInteger, ConvInteger, QLinearMatMul,
// QLinearConv, and a MatMul or a Conv between DequantizeLinear nodes.
#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/gemm/gemm_int8.h"
#include "backends/onednn/bind/quantization.h"
#include "core/convert.h"
#include "ops/nn/convolution.h"

namespace sardonyx::onednn {
namespace {

// Where an operator has its inputs.
struct Ports {
  bool has_scales;
  int weights;
  int weight_zero_points;
};
constexpr Ports kIntegerPorts{false, 1, 3}, kLinearPorts{true, 3, 5};
constexpr int kInputScale = 1, kInputZeroPoint = 2, kWeightScales = 4;
constexpr int kOutputScale = 6, kOutputZeroPoint = 7, kBias = 8;

bool is_matmul(const Node& node) { return node.op->name().find("MatMul") != std::string_view::npos; }

Convolution describe_product(const Planner& planner, const Node& node, ValueId weights) {
  if (!is_matmul(node)) return describe_convolution(planner, node, weights);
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
          .nodes = {&node},
          .result = node.outputs[0]};
}

std::vector<double> for_each_column(const Tensor* tensor, int64_t columns) {
  std::vector<double> values = tensor != nullptr ? widen<double>(*tensor) : std::vector<double>{0};
  values.resize(columns, values.front());
  return values;
}

/// An input with one number for each column, widened only once if it is constant.
class ColumnNumbers {
 public:
  ColumnNumbers(const Planner& planner, const Node& node, int input, int64_t columns) : input_(input) {
    const ValueId value = node.input(input);
    const Constant* constant = value != kAbsent ? planner.graph()[value].constant.get() : nullptr;
    varies_ = value != kAbsent && constant == nullptr;
    numbers_ = for_each_column(constant != nullptr ? &constant->tensor() : nullptr, columns);
  }

  const double* read(const KernelCall& call) {
    if (varies_) numbers_ = for_each_column(&call.input(input_), std::ssize(numbers_));
    return numbers_.data();
  }

 private:
  int input_;
  bool varies_;
  std::vector<double> numbers_;
};

/// Claims `anchor`, whose result is the sums times `scales`, with its chain. `read` gives the product its
/// input.
void claim_as_floats(Planner& planner, Claim claim, const Int8Product& product, Stage anchor, Layout layout,
                     std::vector<float> scales,
                     const std::function<void(const Int8Product&, const KernelCall&)>& read) {
  Epilogue epilogue = fuse_epilogue(claim, planner, std::move(anchor), {layout, product.columns()});
  epilogue.split_off_tile_epilogue();
  claim.kernel = simd::kernel_name("level_product");
  claim.scratch_bytes = product.scratch_bytes();
  claim.footprint = scales.size() * sizeof(float);
  claim.run = [=, scales = std::move(scales), epilogue = std::move(epilogue)](const KernelCall& call) {
    const simd::Rows<float> result{output_floats(call), product.columns()};
    simd::TileEpilogue finish = epilogue.tile_epilogue(call);
    finish.scales = scales.data();
    read(product, call);
    product.multiply(call, result.data, finish, [&](const Block& block) {
      epilogue.apply(call, result.from(block.row, block.column), block);
    });
  };
  planner.add(std::move(claim));
}

/// From [pixels, channels] to the row-major result.
template <class Element>
void store_block(const std::int32_t* sums, const Block& block, int64_t columns, int64_t pixels_per_image,
                 Element* to) {
  for (int64_t row = block.row; row < block.row + block.rows; ++row) {
    Element* pixel = to + row / pixels_per_image * columns * pixels_per_image + row % pixels_per_image;
    for (int64_t column = block.column; column < block.column + block.columns; ++column)
      pixel[column * pixels_per_image] = static_cast<Element>(sums[row * columns + column]);
  }
}

void read_levels(const Int8Product& product, const KernelCall& call) {
  product.read_bytes(call, call.input(0), call.optional_input(kInputZeroPoint));
}

/// Claims a node whose result is the sums themselves, or their levels on another scale.
void claim_as_integers(Planner& planner, Claim claim, const Int8Product& product, const Node& node,
                       int64_t pixels_per_image) {
  const int64_t columns = product.columns();
  claim.scratch_bytes = product.scratch_bytes() + product.rows() * columns * sizeof(std::int32_t);
  claim.footprint = 2 * columns * sizeof(double);
  claim.run = [=, biases = ColumnNumbers(planner, node, kBias, columns),
               weight_scales =
                   ColumnNumbers(planner, node, kWeightScales, columns)](const KernelCall& call) mutable {
    auto* sums = reinterpret_cast<std::int32_t*>(call.scratch() + product.scratch_bytes());
    const auto multiply = [&](FunctionRef<void(const Block&)> on_block) {
      product.multiply(call, reinterpret_cast<float*>(sums), {}, on_block);
    };
    Tensor& output = call.output(0);
    read_levels(product, call);
    if (output.type() == ElementType::Int32)
      return multiply([&](const Block& block) {
        store_block(sums, block, columns, pixels_per_image, output.mutable_data<std::int32_t>().data());
      });

    const double* bias = biases.read(call);
    const double* scales = weight_scales.read(call);
    const auto input_scale = scalar_of<double>(call.input(kInputScale)),
               output_scale = scalar_of<double>(call.input(kOutputScale));
    const simd::ByteQuantization levels = quantization_of(output.type(), &call.input(kOutputZeroPoint));
    multiply([&](const Block& block) {
      for (int64_t row = block.row; row < block.row + block.rows; ++row)
        simd::requantize(sums + row * columns + block.column, block.columns,
                         {bias + block.column, input_scale, scales + block.column, output_scale, levels});
      store_block(sums, block, columns, pixels_per_image, output.mutable_bytes().data());
    });
  };
  planner.add(std::move(claim));
}

std::optional<std::string_view> obstacle_to(const Planner& planner, const Node& node, const Ports& ports) {
  const ValueId weights = node.input(ports.weights), zero_points = node.input(ports.weight_zero_points);
  if (!is_bytes(planner, node.inputs[0]) || !is_bytes(planner, weights) ||
      (ports.has_scales && !is_bytes(planner, node.outputs[0])) || !planner.has_usable_size(node.outputs[0]))
    return "a tensor is empty, too large or not of 8-bit integers";
  if (!planner.graph().is_weight(weights) ||
      (zero_points != kAbsent && !planner.graph().is_weight(zero_points)))
    return "its weights are not constant";
  if (!is_single(planner, node.input(kInputZeroPoint)) ||
      (ports.has_scales && !is_single(planner, node.input(kInputScale))))
    return "its rows have zero points or scales of their own";
  const Shape& shape = planner.shape(weights);
  if (is_matmul(node) ? shape.size() != 2 : shape.size() > 4 || node.op->as<ops::Conv>().group != 1)
    return "its weights are grouped, batched or 3-D";
  if (element_count(shape) / shape[is_matmul(node) ? 1 : 0] > kMostTerms) return "its sums are too long";
  return std::nullopt;
}

}  // namespace

void claim_integer_product(Planner& planner, const Node& node) {
  const Ports& ports = node.op->name().starts_with("QLinear") ? kLinearPorts : kIntegerPorts;
  if (const auto obstacle = obstacle_to(planner, node, ports))
    return planner.refuse(node, std::string(*obstacle));
  const Convolution conv = describe_product(planner, node, node.input(ports.weights));
  const Int8Product product(planner, conv, is_matmul(node), node.input(ports.weight_zero_points));
  Claim claim = claim_as_it_is(node, simd::kernel_name("level_product"));
  claim.inputs[ports.weights] = {kAbsent};
  // A chain's operands come next, and must not take the place of a zero point that was left out.
  if (claim.inputs.size() == kInputZeroPoint) add_input(claim, {kAbsent});

  const Node* cast = ports.has_scales ? nullptr : planner.free_only_reader(conv.result, "Cast");
  if (cast != nullptr && planner.is_float(cast->outputs[0])) {
    claim.nodes.clear();
    return claim_as_floats(planner, std::move(claim), product, {{}, {&node, cast}, cast->outputs[0]},
                           is_matmul(node) ? Layout::RowMajor : kNhwc,
                           std::vector<float>(product.columns(), 1), read_levels);
  }
  claim_as_integers(planner, std::move(claim), product, node,
                    is_matmul(node) ? 1 : element_count(conv.window.output));
}

void claim_dequantized_product(Planner& planner, const Node& dequantize) {
  const Node* node = planner.graph().only_reader(dequantize.outputs[0]);
  if (!planner.is_free(node) || node->input(1) != dequantize.outputs[0] ||
      !planner.is_float(node->input(0)) || !planner.is_float(node->output(0)))
    return;
  const Node* data = planner.graph()[node->inputs[0]].producer;
  if (!multiplies_levels(planner.graph().graph(), *node, data, &dequantize)) return;

  const Int8Product product(planner, describe_product(planner, *node, dequantize.inputs[0]), is_matmul(*node),
                            dequantize.input(2));
  const float scale = planner.scalar(data->inputs[1]).value();
  std::vector<float> scales;
  for (const double weight_scale :
       for_each_column(&planner.graph()[dequantize.inputs[1]].constant->tensor(), product.columns()))
    scales.push_back(static_cast<float>(weight_scale * scale));
  Stage anchor{{}, {&dequantize, node}, node->outputs[0]};
  if (node->input(2) != kAbsent)
    anchor.post_ops.push_back(
        post_op_with(planner, ElementOp::Add, node->input(2), planner.shape(anchor.result), 1));
  const Layout layout = is_matmul(*node) ? Layout::RowMajor : kNhwc;
  claim_as_floats(planner, {.inputs = {planner.place(node->inputs[0], layout)}}, product, std::move(anchor),
                  layout, std::move(scales), [=](const Int8Product& self, const KernelCall& call) {
                    self.read_floats(call, input_floats(call, 0), scale);
                  });
}

}  // namespace sardonyx::onednn
