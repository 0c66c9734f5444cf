// What the formulas of statically and dynamically quantised operators share.
#pragma once

#include "ops/formula.h"

namespace sardonyx::ops {

/// The inputs that hold a quantised tensor and its parameters.
struct QuantizedPorts {
  int quantized;
  int scale;
  int zero_point;

  static constexpr QuantizedPorts from(int first) { return {first, first + 1, first + 2}; }
};

/// A per-tensor parameter as a scalar, which it must be or a vector of one. Absent if the input is.
Term per_tensor(const Operands& in, int input);

/// `quantized`, all or part of the tensor at `ports`, as floats.
Term dequantize(const Operands& in, const QuantizedPorts& ports, const Term& quantized);
inline Term dequantize(const Operands& in, const QuantizedPorts& ports) {
  return dequantize(in, ports, in[ports.quantized]);
}

/// Throws unless the node has each of these inputs. For those that come after an optional one.
void require_inputs(const NodeParser& node, std::initializer_list<int> inputs);

/// Those of the attributes that the node has, to be handed to a standard operator.
template <class T>
Attributes attributes_of(const NodeParser& node, std::initializer_list<std::string_view> names) {
  Attributes attributes;
  for (const std::string_view name : names) {
    if (std::optional<T> value = node.find<T>(name)) attributes.emplace(name, std::move(*value));
  }
  return attributes;
}

}  // namespace sardonyx::ops
