#include "ops/math/math.h"

#include "ops/families.h"
#include "ops/math/elementwise.h"

namespace sardonyx::ops {
namespace {

std::optional<Dim> negative_of(Dim x) { return -x; }
std::optional<Dim> magnitude_of(Dim x) { return max(x, -x); }

void infer_float_test(ShapeContext& node) {
  node.input(0).require_type(kFloats | kTinyFloats);
  node.output(0).unify_type(ElementType::Bool);
  node.output(0).unify_shape(node.input(0));
}

IsInf parse_is_inf(NodeParser& node) {
  return {.detect_negative = node.flag("detect_negative", true),
          .detect_positive = node.flag("detect_positive", true)};
}

void infer_is_inf(const IsInf&, ShapeContext& node) { infer_float_test(node); }

}  // namespace

Family math_operators() {
  return {
      {"Abs", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kNumbers, magnitude_of>},
      {"Neg", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kSignedNumbers, negative_of>},
      {"Sign", {9, 13}, inputs(1), outputs(1), infer_unary<kNumbers>},
      {"Erf", {9, 13}, inputs(1), outputs(1), infer_unary<kNumbers>},
      {"Sqrt", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Exp", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Log", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Expm1", {29}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Log1p", {29}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Reciprocal", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Floor", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Ceil", {1, 6, 13}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Round", {11, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Sin", {7, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Cos", {7, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Tan", {7, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Asin", {7, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Acos", {7, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Atan", {7, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Sinh", {9, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Cosh", {9, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Asinh", {9, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Acosh", {9, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"Atanh", {9, 22}, inputs(1), outputs(1), infer_unary<kFloats>},
      {"IsNaN", {9, 13, 20}, inputs(1), outputs(1), infer_float_test},
      {"IsInf", {10, 20}, inputs(1), outputs(1), parse_is_inf, infer_is_inf},
  };
}

}  // namespace sardonyx::ops
