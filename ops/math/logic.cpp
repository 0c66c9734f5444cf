#include "ops/math/logic.h"

#include <array>

#include "ops/families.h"
#include "ops/math/elementwise.h"

namespace sardonyx::ops {
namespace {

constexpr TypeSet kEquatable = kNumbers | kBool | kString;

std::optional<Dim> decide_less(Dim a, Dim b) {
  if (certainly_at_most(b, a)) return 0;
  if (certainly_at_most(a + 1, b)) return 1;
  return std::nullopt;
}
std::optional<Dim> decide_greater(Dim a, Dim b) { return decide_less(b, a); }
std::optional<Dim> decide_at_most(Dim a, Dim b) { return decide_less(a, b + 1); }
std::optional<Dim> decide_at_least(Dim a, Dim b) { return decide_less(b, a + 1); }

std::optional<Dim> decide_not(Dim x) { return x.is_known() ? decide_equal(x, 0) : std::nullopt; }

/// For And, where one operand that is 0 settles the result, and for Or, where one that is 1 does.
template <int64_t Settling>
std::optional<Dim> decide_junction(Dim a, Dim b) {
  if (a == Settling || b == Settling) return Settling;
  if (a.is_known() && b.is_known()) return 1 - Settling;
  return std::nullopt;
}

std::optional<Dim> decide_xor(Dim a, Dim b) {
  const std::optional<Dim> equal = decide_equal(a, b);
  return equal ? decide_not(*equal) : std::nullopt;
}

template <const TypeSet& Allowed, BinaryRule Rule>
void infer_comparison(const Binary& op, ShapeContext& node) {
  unify_operand_types(std::array{node.input(0), node.input(1)}, Allowed);
  node.output(0).unify_type(ElementType::Bool);
  unify_binary_shapes(op, node);
  if (!op.legacy_axis) follow_elements(node, Rule);
}

template <BinaryRule Rule>
void infer_logical(const Binary& op, ShapeContext& node) {
  node.output(0).unify_type(ElementType::Bool);
  unify_binary(op, node, kBool, Rule);
}

void infer_not(ShapeContext& node) {
  node.output(0).unify_type(ElementType::Bool);
  infer_unary<kBool, decide_not>(node);
}

BitShift parse_bit_shift(NodeParser& node) {
  node.require<std::string>("direction");
  return {.left = node.choose<bool>("direction", {{"LEFT", true}, {"RIGHT", false}})};
}

void infer_bit_shift(const BitShift&, ShapeContext& node) { unify_binary({}, node, kIntegers, nullptr); }

void infer_where(ShapeContext& node) {
  const std::array operands{node.input(0), node.input(1), node.input(2)};
  const Port result = node.output(0);
  operands[0].unify_type(ElementType::Bool);
  unify_operand_types(std::array{operands[1], operands[2], result},
                      kEquatable | kComplex | kTinyFloats | kTinyIntegers);
  node.unify_broadcast(result, operands);
  follow_elements(result, operands, [](std::span<const Dim> values) -> std::optional<Dim> {
    if (!values[0].is_known() && values[1] != values[2]) return std::nullopt;
    return values[0] == 0 ? values[2] : values[1];
  });
}

}  // namespace

Family logic_operators() {
  const Arity two = inputs(2), one = outputs(1);
  return {
      {"Equal", {1, 7, 11, 13, 19}, two, one, parse_binary, infer_comparison<kEquatable, decide_equal>},
      {"Less", {1, 7, 9, 13}, two, one, parse_binary, infer_comparison<kNumbers, decide_less>},
      {"Greater", {1, 7, 9, 13}, two, one, parse_binary, infer_comparison<kNumbers, decide_greater>},
      {"LessOrEqual", {12, 16}, two, one, parse_binary, infer_comparison<kNumbers, decide_at_most>},
      {"GreaterOrEqual", {12, 16}, two, one, parse_binary, infer_comparison<kNumbers, decide_at_least>},
      {"And", {1, 7}, two, one, parse_binary, infer_logical<decide_junction<0>>},
      {"Or", {1, 7}, two, one, parse_binary, infer_logical<decide_junction<1>>},
      {"Xor", {1, 7}, two, one, parse_binary, infer_logical<decide_xor>},
      {"Not", {1}, inputs(1), one, infer_not},
      {"BitwiseAnd", {18}, two, one, parse_binary, infer_binary<kIntegers>},
      {"BitwiseOr", {18}, two, one, parse_binary, infer_binary<kIntegers>},
      {"BitwiseXor", {18}, two, one, parse_binary, infer_binary<kIntegers>},
      {"BitwiseNot", {18}, inputs(1), one, infer_unary<kIntegers>},
      {"BitShift", {11, 28}, two, one, parse_bit_shift, infer_bit_shift},
      {"Where", {9, 16}, inputs(3), one, infer_where},
  };
}

}  // namespace sardonyx::ops
