#include "ops/math/arithmetic.h"

#include <array>
#include <limits>

#include "ops/families.h"
#include "ops/math/elementwise.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

std::optional<Dim> sum_of(Dim a, Dim b) { return a + b; }
std::optional<Dim> difference_of(Dim a, Dim b) { return a - b; }
std::optional<Dim> product_of(Dim a, Dim b) { return a * b; }
std::optional<Dim> least_of(Dim a, Dim b) { return min(a, b); }
std::optional<Dim> greatest_of(Dim a, Dim b) { return max(a, b); }

/// 1 or -1, where 0 may count as either.
std::optional<int64_t> sign_of(Dim value) {
  const Interval bounds = value.bounds();
  if (bounds.low >= 0) return 1;
  if (bounds.high <= 0) return -1;
  return std::nullopt;
}

// Div truncates but a Dim rounds down. They agree on magnitudes.
std::optional<Dim> quotient_of(Dim a, Dim b) {
  const std::optional<int64_t> sign_a = sign_of(a), sign_b = sign_of(b);
  if (!sign_a || !sign_b) return std::nullopt;
  return *sign_a * *sign_b * floor_div(*sign_a * a, *sign_b * b);
}

std::optional<Dim> remainder_of(Dim a, Dim b) {
  const std::optional<Dim> quotient = quotient_of(a, b);
  return quotient ? std::optional(a - b * *quotient) : std::nullopt;
}

std::optional<Dim> modulo_of(Dim a, Dim b) { return floor_mod(a, b); }

Mod parse_mod(NodeParser& node) { return {.fmod = node.flag("fmod")}; }

void infer_mod(const Mod& op, ShapeContext& node) {
  unify_binary({}, node, kNumbers, op.fmod ? remainder_of : modulo_of);
}

void infer_pow(const Binary& op, ShapeContext& node) {
  unify_operand_types(std::array{node.input(0), node.output(0)}, kFloats | kIndices);
  node.input(1).require_type(kNumbers);
  unify_binary_shapes(op, node);
}

template <const TypeSet& Allowed, BinaryRule Rule = nullptr>
void infer_variadic(ShapeContext& node) {
  std::vector<Port> ports = node.inputs();
  node.unify_broadcast(node.output(0), ports);
  ports.push_back(node.output(0));
  unify_operand_types(ports, Allowed);
  follow_elements(node, Rule);
}

PRelu parse_prelu(NodeParser& node) { return {.per_channel = node.version() < 7}; }

void infer_prelu(const PRelu& op, ShapeContext& node) {
  const Port x = node.input(0), slope = node.input(1), y = node.output(0);
  unify_operand_types(std::array{x, slope, y}, kNumbers);
  y.unify_shape(x);
  if (!x.rank() || !slope.rank()) return;
  if (const std::optional<int64_t> axis = op.legacy_axis(*x.rank(), *slope.rank())) {
    unify_binary_shapes({axis}, node);
  } else {
    node.require_broadcasts_to(*slope.shape(), *x.shape());
  }
}

struct Clip {
  bool bounds_were_attributes;
};

Clip parse_clip(NodeParser& node) {
  if (node.version() == 1) {
    node.attribute_as_input("min", 1);
    node.attribute_as_input("max", 2);
  } else if (node.version() == 6) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    node.set_input(1, Tensor({}, Floats{node.get("min", -kLargest)}));
    node.set_input(2, Tensor({}, Floats{node.get("max", kLargest)}));
  }
  return {.bounds_were_attributes = node.version() < 11};
}

void infer_clip(const Clip& op, ShapeContext& node) {
  const Port x = node.input(0), low = node.input(1), high = node.input(2);
  unify_unary(node, op.bounds_were_attributes ? kFloats : kNumbers);
  std::vector<Port> operands{x};
  for (const Port bound : {low, high}) {
    if (!bound) continue;
    if (!op.bounds_were_attributes) bound.unify_type(x);
    require_single_element(node, bound, "a bound of Clip is one number");
    if (bound.rank() == 0) operands.push_back(bound);
  }
  if (operands.size() != 1U + (low ? 1 : 0) + (high ? 1 : 0)) return;
  follow_elements(node.output(0), operands, [&](std::span<const Dim> values) -> std::optional<Dim> {
    const Dim raised = low ? max(values[0], values[1]) : values[0];
    return high ? min(raised, values.back()) : raised;
  });
}

}  // namespace

Family arithmetic_operators() {
  const Arity one = outputs(1), many = inputs(1, kVariadic);
  return {
      {"Add", {1, 6, 7, 13, 14}, inputs(2), one, parse_binary, infer_binary<kNumbers, sum_of>},
      {"Sub", {1, 6, 7, 13, 14}, inputs(2), one, parse_binary, infer_binary<kNumbers, difference_of>},
      {"Mul", {1, 6, 7, 13, 14}, inputs(2), one, parse_binary, infer_binary<kNumbers, product_of>},
      {"Div", {1, 6, 7, 13, 14}, inputs(2), one, parse_binary, infer_binary<kNumbers, quotient_of>},
      {"Mod", {10, 13, 28}, inputs(2), one, parse_mod, infer_mod},
      {"Pow", {1, 7, 12, 13, 15}, inputs(2), one, parse_binary, infer_pow},
      {"Min", {1, 6, 8, 12, 13}, many, one, infer_variadic<kNumbers, least_of>},
      {"Max", {1, 6, 8, 12, 13}, many, one, infer_variadic<kNumbers, greatest_of>},
      {"Sum", {1, 6, 8, 13}, many, one, infer_variadic<kFloats>},
      {"Mean", {1, 6, 8, 13}, many, one, infer_variadic<kFloats>},
      {"PRelu", {1, 6, 7, 9, 16}, inputs(2), one, parse_prelu, infer_prelu},
      {"Clip", {1, 6, 11, 12, 13}, inputs(1, 3), one, parse_clip, infer_clip},
  };
}

}  // namespace sardonyx::ops
