#include "ops/math/random.h"

#include <bit>
#include <cmath>

#include "ops/families.h"
#include "ops/math/elementwise.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

// A whole number seeds the generator as it would in NumPy. Any other float gives its bits.
Seed parse_float_seed(const NodeParser& node) {
  const std::optional<float> seed = node.find<float>("seed");
  if (!seed) return std::nullopt;
  const bool is_whole = *seed >= 0 && *seed < 0x1p32F && *seed == std::trunc(*seed);
  return is_whole ? static_cast<std::uint32_t>(*seed) : std::bit_cast<std::uint32_t>(*seed);
}

RandomTensor parse_random_like(NodeParser& node) {
  return {.seed = parse_float_seed(node),
          .type = node.element_type("dtype"),
          .mean = node.get("mean", 0.0F),
          .scale = node.get("scale", 1.0F),
          .low = node.get("low", 0.0F),
          .high = node.get("high", 1.0F)};
}

RandomTensor parse_random(NodeParser& node) {
  RandomTensor op = parse_random_like(node);
  op.type = op.type.value_or(ElementType::Float32);
  op.shape = node.require<Ints>("shape");
  return op;
}

void unify_random_output(const RandomTensor& op, ShapeContext& node, TypeSet allowed) {
  const Port x = node.input(0), y = node.output(0);
  if (op.type) {
    y.unify_type(*op.type);
  } else {
    y.unify_type(x);
  }
  y.require_type(allowed);
  if (op.shape) return y.unify_shape(to_dims(*op.shape));
  y.unify_shape(x);
}

void infer_random(const RandomTensor& op, ShapeContext& node) { unify_random_output(op, node, kFloats); }

void infer_bernoulli(const RandomTensor& op, ShapeContext& node) {
  node.input(0).require_type(kFloats);
  unify_random_output(op, node, kNumbers | kBool);
}

Multinomial parse_multinomial(NodeParser& node) {
  const auto sample_size = node.get<int64_t>("sample_size", 1);
  if (sample_size < 0) invalid_model("sample_size is {}, but must not be negative", sample_size);
  return {parse_float_seed(node), node.element_type("dtype").value_or(ElementType::Int32), sample_size};
}

void infer_multinomial(const Multinomial& op, ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  x.require_type(kFloats);
  y.unify_type(op.type);
  y.require_type(kIndices);
  y.unify_shape({x.with_rank(2)[0], op.sample_size});
}

Dropout parse_dropout(NodeParser& node) {
  if (node.version() < 7 && !node.flag("is_test")) {
    node.attribute_as_input("ratio", 1);
    node.set_input(2, Tensor({}, std::vector<bool>{true}));
  }
  return {.seed = node.find<int64_t>("seed"), .mask_is_bool = node.version() >= 10};
}

void infer_dropout(const Dropout& op, ShapeContext& node) {
  const Port x = node.input(0), ratio = node.input(1), training = node.input(2), mask = node.output(1);
  unify_unary(node, kFloats | kTinyFloats);
  ratio.require_type(kFloats | kTinyFloats);
  require_single_element(node, ratio, "the ratio is one number");
  training.unify_type(ElementType::Bool);
  require_single_element(node, training, "the training mode is one flag");
  mask.unify_shape(x);
  if (op.mask_is_bool) return mask.unify_type(ElementType::Bool);
  mask.unify_type(x);
}

}  // namespace

Family random_operators() {
  constexpr OperatorTraits kRandom{.random = true};
  return {
      {"RandomNormal", {1, 22}, inputs(0), outputs(1), parse_random, infer_random, kRandom},
      {"RandomUniform", {1, 22}, inputs(0), outputs(1), parse_random, infer_random, kRandom},
      {"RandomNormalLike", {1, 22}, inputs(1), outputs(1), parse_random_like, infer_random, kRandom},
      {"RandomUniformLike", {1, 22}, inputs(1), outputs(1), parse_random_like, infer_random, kRandom},
      {"Bernoulli", {15, 22}, inputs(1), outputs(1), parse_random_like, infer_bernoulli, kRandom},
      {"Multinomial", {7, 22}, inputs(1), outputs(1), parse_multinomial, infer_multinomial, kRandom},
      {"Dropout",
       {1, 6, 7, 10, 12, 13, 22},
       inputs(1, 3),
       outputs(1, 2),
       parse_dropout,
       infer_dropout,
       kRandom},
  };
}

}  // namespace sardonyx::ops
