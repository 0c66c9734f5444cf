// Statically quantised operators. Most dequantise their inputs, apply a float operator and quantise the
// result.
#include "ops/extensions/qlinear.h"

#include <algorithm>
#include <numeric>

#include "ops/extensions/families.h"
#include "ops/nn/window.h"

namespace sardonyx::ops {
namespace {

using Function = std::function<Term(const Term&)>;

/// By the scale at the input `scale` and the zero point after it, to the type of the input `like`.
Results quantized(const Operands& in, const Term& real, int scale, int like = 0) {
  const Term zero_point = in.has(scale + 1) ? per_tensor(in, scale + 1) : cast_like(0, in[like]);
  return {{0, call("QuantizeLinear", {real, per_tensor(in, scale), zero_point})}};
}

Formula standard_quantization(const NodeParser& node, std::string_view op) {
  return {[op, attributes = attributes_of<int64_t>(node, {"axis"})](const Operands& in) {
    return Results{{0, call(op, {in[0], in[1], in[2]}, attributes)}};
  }};
}

Formula parse_quantize(NodeParser& node) { return standard_quantization(node, "QuantizeLinear"); }
Formula parse_dequantize(NodeParser& node) { return standard_quantization(node, "DequantizeLinear"); }

Formula binary(const NodeParser& node, std::string_view op) {
  require_inputs(node, {3, 4, 6});
  return {[op](const Operands& in) {
    return quantized(
        in, call(op, {dequantize(in, QuantizedPorts::from(0)), dequantize(in, QuantizedPorts::from(3))}), 6);
  }};
}

Formula parse_add(NodeParser& node) { return binary(node, "Add"); }
Formula parse_mul(NodeParser& node) { return binary(node, "Mul"); }

Formula unary(const NodeParser& node, Function function) {
  require_inputs(node, {3});
  return {[function = std::move(function)](const Operands& in) {
    return quantized(in, function(dequantize(in, QuantizedPorts::from(0))), 3);
  }};
}

Function standard(std::string_view op, Attributes attributes = {}) {
  return [op, attributes = std::move(attributes)](const Term& x) { return call(op, {x}, attributes); };
}

Formula parse_leaky_relu(NodeParser& node) {
  return unary(node, standard("LeakyRelu", attributes_of<float>(node, {"alpha"})));
}

Formula parse_sigmoid(NodeParser& node) { return unary(node, standard("Sigmoid")); }

Formula parse_softmax(NodeParser& node) {
  const Attributes axis{{"axis", node.get<int64_t>("axis", -1)}};
  if (node.require<int64_t>("opset") >= 13) return unary(node, standard("Softmax", axis));
  return unary(node, [axis](const Term& x) {
    return reshape(call("Softmax", {call("Flatten", {x}, axis)}), shape_of(x));
  });
}

Formula parse_reduce_mean(NodeParser& node) {
  return unary(node,
               [axes = node.require<Ints>("axes"), keepdims = attributes_of<int64_t>(node, {"keepdims"})](
                   const Term& x) { return call("ReduceMean", {x, axes}, keepdims); });
}

Formula parse_where(NodeParser& /*node*/) {
  return {[](const Operands& in) {
    const Term x = dequantize(in, QuantizedPorts::from(1)), y = dequantize(in, QuantizedPorts::from(4));
    return quantized(in, where(in[0], x, y), 7);
  }};
}

Formula parse_concat(NodeParser& node) {
  if (node.input_count() % 3 != 2) invalid_model("each tensor needs a scale and a zero point");
  return {[axis = node.require<int64_t>("axis")](const Operands& in) {
    std::vector<Term> parts;
    for (int first = 2; first < in.count(); first += 3)
      parts.push_back(dequantize(in, QuantizedPorts::from(first)));
    return quantized(in, call("Concat", parts, {{"axis", axis}}), 0);
  }};
}

/// Makes a function of NCHW images one of NHWC images. Einsum stands in where no attribute tells the rank.
Function on_channels_last(Function function, std::optional<int> spatial_rank) {
  return [function = std::move(function), spatial_rank](const Term& x) {
    if (!spatial_rank) {
      const Term y = function(call("Einsum", {x}, {{"equation", "n...c->nc..."}}));
      return call("Einsum", {y}, {{"equation", "nc...->n...c"}});
    }
    Ints to_first(*spatial_rank + 2);
    std::iota(to_first.begin(), to_first.end(), 0);
    Ints to_last = to_first;
    std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());
    std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
    return call("Transpose", {function(call("Transpose", {x}, {{"perm", to_first}}))}, {{"perm", to_last}});
  };
}

/// Those of a sliding window, and the integers named.
Attributes window_attributes(const NodeParser& node, std::initializer_list<std::string_view> integers) {
  Attributes attributes = attributes_of<int64_t>(node, integers);
  attributes.merge(attributes_of<Ints>(node, {"kernel_shape", "strides", "pads", "dilations"}));
  attributes.merge(attributes_of<std::string>(node, {"auto_pad"}));
  return attributes;
}

Formula parse_average_pool(NodeParser& node) {
  const Function pool = standard("AveragePool", window_attributes(node, {"ceil_mode", "count_include_pad"}));
  return unary(node, node.flag("channels_last") ? on_channels_last(pool, parse_window(node).rank) : pool);
}

Formula parse_global_average_pool(NodeParser& node) {
  const Function pool = standard("GlobalAveragePool");
  return unary(node, node.flag("channels_last") ? on_channels_last(pool, std::nullopt) : pool);
}

Formula parse_max_pool(NodeParser& node) {
  return {[pool = on_channels_last(standard("MaxPool", window_attributes(node, {"ceil_mode"})),
                                   parse_window(node).rank)](const Operands& in) {
    return Results{{0, pool(in[0])}};
  }};
}

Formula parse_conv(NodeParser& node) {
  return {[attributes = window_attributes(node, {"group"}), channels_last = node.flag("channels_last"),
           rank = parse_window(node).rank](const Operands& in) {
    const Function convolve = [&](const Term& x) {
      return call("QLinearConv", {x, in[1], in[2], in[3], in[4], in[5], in[6], in[7], in[8]}, attributes);
    };
    return Results{{0, (channels_last ? on_channels_last(convolve, rank) : convolve)(in[0])}};
  }};
}

/// Also states that `x` is a matrix.
Term transposed_if(bool transposed, const Term& x) {
  return call("Transpose", {x}, {{"perm", transposed ? Ints{1, 0} : Ints{0, 1}}});
}

Formula parse_gemm(NodeParser& node) {
  enum : std::uint8_t { kA, kAScale, kAZeroPoint, kB, kBScale, kBZeroPoint, kC, kYScale, kYZeroPoint };
  require_inputs(node, {kB, kBScale});
  if (node.has_input(kYScale) != node.has_input(kYZeroPoint))
    invalid_model("y_scale and y_zero_point must be given together");
  return {[alpha = node.get<float>("alpha", 1), transpose_a = node.flag("transA"),
           transpose_b = node.flag("transB")](const Operands& in) {
    const Term sums =
        call("MatMulInteger", {transposed_if(transpose_a, in[kA]), transposed_if(transpose_b, in[kB]),
                               per_tensor(in, kAZeroPoint), in[kBZeroPoint]});
    const Term product = cast_to(ElementType::Float32, sums);
    Term y = in.has(kC) ? product + cast_to(ElementType::Float32, in[kC]) : product;
    // The Reshape refuses a C or a b_scale that has enlarged the product.
    y = reshape(y * (alpha * per_tensor(in, kAScale) * reshape(in[kBScale], Ints{-1})), shape_of(product));
    return in.has(kYScale) ? quantized(in, y, kYScale) : Results{{0, y}};
  }};
}

}  // namespace

Term per_tensor(const Operands& in, int input) {
  return in.has(input) ? reshape(in[input], Ints{}) : in.absent();
}

Term dequantize(const Operands& in, const QuantizedPorts& ports, const Term& quantized) {
  return call("DequantizeLinear", {quantized, per_tensor(in, ports.scale), per_tensor(in, ports.zero_point)});
}

void require_inputs(const NodeParser& node, std::initializer_list<int> inputs) {
  for (const int input : inputs) {
    if (!node.has_input(input)) invalid_model("input {} is required", input);
  }
}

Family qlinear_extensions() {
  return {
      {"com.microsoft.DequantizeLinear", {1}, inputs(2, 3), outputs(1), parse_dequantize},
      {"com.microsoft.NhwcMaxPool", {1}, inputs(1), outputs(1), parse_max_pool},
      {"com.microsoft.QGemm", {1}, inputs(2, 9), outputs(1), parse_gemm},
      {"com.microsoft.QLinearAdd", {1}, inputs(2, 8), outputs(1), parse_add},
      {"com.microsoft.QLinearAveragePool", {1}, inputs(2, 5), outputs(1), parse_average_pool},
      {"com.microsoft.QLinearConcat", {1}, inputs(5, kVariadic), outputs(1), parse_concat},
      {"com.microsoft.QLinearConv", {1}, inputs(8, 9), outputs(1), parse_conv},
      {"com.microsoft.QLinearGlobalAveragePool", {1}, inputs(5), outputs(1), parse_global_average_pool},
      {"com.microsoft.QLinearLeakyRelu", {1}, inputs(2, 5), outputs(1), parse_leaky_relu},
      {"com.microsoft.QLinearMul", {1}, inputs(2, 8), outputs(1), parse_mul},
      {"com.microsoft.QLinearReduceMean", {1}, inputs(2, 5), outputs(1), parse_reduce_mean},
      {"com.microsoft.QLinearSigmoid", {1}, inputs(2, 5), outputs(1), parse_sigmoid},
      {"com.microsoft.QLinearSoftmax", {1}, inputs(2, 5), outputs(1), parse_softmax},
      {"com.microsoft.QLinearWhere", {1}, inputs(9), outputs(1), parse_where},
      {"com.microsoft.QuantizeLinear", {1}, inputs(2, 3), outputs(1), parse_quantize},
  };
}

}  // namespace sardonyx::ops
