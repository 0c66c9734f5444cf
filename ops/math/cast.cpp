#include "ops/math/cast.h"

#include <algorithm>
#include <cctype>

#include "ops/families.h"
#include "ops/math/elementwise.h"

namespace sardonyx::ops {
namespace {

constexpr TypeSet kReals = kNumbers | kTinyFloats | kTinyIntegers | kBool;

/// Opset 1 names the type as TensorProto does: "FLOAT", "INT32".
ElementType type_named(const std::string& name) {
  if (name == "FLOAT") return ElementType::Float32;
  if (name == "DOUBLE") return ElementType::Float64;
  const auto upper = [](char letter) { return std::toupper(letter); };
  for (int code = 1; code <= static_cast<int>(kLastElementType); ++code) {
    const ElementType type = element_type_from_code(code);
    if (std::ranges::equal(to_string(type), name, {}, upper)) return type;
  }
  invalid_model(R"(attribute "to" is "{}", which is not an element type)", name);
}

Cast parse_cast_like(NodeParser& node) {
  const auto mode = node.choose<RoundMode>(
      "round_mode", {{"up", RoundMode::Up}, {"down", RoundMode::Down}, {"nearest", RoundMode::Nearest}});
  return {.rounding = {node.flag("saturate", true), mode}, .fnuz_infinity_is_nan = node.version() < 24};
}

Cast parse_cast(NodeParser& node) {
  Cast op = parse_cast_like(node);
  op.to = node.version() == 1 ? type_named(node.require<std::string>("to"))
                              : element_type_from_code(node.require<int64_t>("to"));
  return op;
}

std::optional<Dim> same_number(Dim x) { return x; }

std::optional<Dim> truth_of(Dim x) {
  const std::optional<Dim> is_zero = decide_equal(x, 0);
  return is_zero ? std::optional(1 - *is_zero) : std::nullopt;
}

void infer_cast(const Cast& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  if (op.to) {
    y.unify_type(*op.to);
  } else {
    y.unify_type(node.input(1));
  }
  x.require_type(kReals | kString);
  y.require_type(kReals | kString);
  y.unify_shape(x);
  follow_elements(node, y.type() == ElementType::Bool && x.type() != y.type() ? truth_of : same_number);
}

void infer_bit_cast(const Cast& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(*op.to);
  x.require_type(kReals | kComplex);
  y.require_type(kReals | kComplex);
  y.unify_shape(x);
  if (x.type() != ElementType::Undefined && element_bits(x.type()) != element_bits(*op.to)) {
    invalid_input("cannot reinterpret {} as {}, which has another width", to_string(x.type()),
                  to_string(*op.to));
  }
}

}  // namespace

Family cast_operators() {
  return {
      {"Cast", {1, 6, 9, 13, 19, 21, 23, 24, 25, 28}, inputs(1), outputs(1), parse_cast, infer_cast},
      {"CastLike", {15, 19, 21, 23, 24, 25}, inputs(2), outputs(1), parse_cast_like, infer_cast},
      {"BitCast", {26}, inputs(1), outputs(1), parse_cast, infer_bit_cast},
  };
}

}  // namespace sardonyx::ops
