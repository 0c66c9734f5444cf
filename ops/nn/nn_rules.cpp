#include "ops/nn/nn_rules.h"

namespace sardonyx::ops {

int64_t parse_positive(const NodeParser& node, std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = fallback ? node.get<int64_t>(name, *fallback) : node.require<int64_t>(name);
  if (value < 1) invalid_model("attribute \"{}\" must be at least 1, but is {}", name, value);
  return value;
}

std::optional<float> parse_nonzero(const NodeParser& node, std::string_view name) {
  const auto value = node.get<float>(name, 0);
  return value != 0 ? std::optional(value) : std::nullopt;
}

void unify_types(std::initializer_list<Port> ports, TypeSet allowed) {
  const Port first = *ports.begin();
  for (const Port port : std::span(ports).subspan(1)) port.unify_type(first);
  first.require_type(allowed);
}

void unify_like_input(ShapeContext& node) {
  unify_types({node.input(0), node.output(0)}, kFloats);
  node.output(0).unify_shape(node.input(0));
}

void unify_sizes(ShapeContext& node, Port port, const Dims& shape, std::string_view why) {
  if (!port) return;
  const Dims sizes = port.with_rank(std::ssize(shape));
  for (std::size_t i = 0; i < sizes.size(); ++i) node.unify(sizes[i], shape[i], why);
}

void require_single(ShapeContext& node, Port port, std::string_view why) {
  for (const Dim size : port.shape().value_or(Dims{})) node.unify(size, 1, why);
}

void require_divisible(ShapeContext& node, Dim size, int64_t divisor, std::string_view why) {
  node.unify(floor_mod(node.resolve(size), divisor), 0, why);
}

std::optional<Dims> shape_of_at_least(Port port, int rank) {
  std::optional<Dims> shape = port.shape();
  if (shape && std::ssize(*shape) < rank) {
    invalid_input("needs a tensor of rank {} or more, but has {}", rank, to_string(*shape));
  }
  return shape;
}

void unify_quantized_types(ShapeContext& node, TypeSet values, TypeSet scales) {
  unify_types({node.input(0), node.input(2)}, values);
  unify_types({node.input(3), node.input(5)}, values);
  unify_types({node.input(7), node.output(0)}, values);
  unify_types({node.input(1), node.input(4), node.input(6)}, scales);
  require_single(node, node.input(6), "the output has one scale");
  require_single(node, node.input(7), "the output has one zero point");
}

void unify_integer_product_types(ShapeContext& node) {
  unify_types({node.input(0), node.input(2)}, kBytes);
  unify_types({node.input(1), node.input(3)}, kBytes);
  node.output(0).unify_type(ElementType::Int32);
}

}  // namespace sardonyx::ops
