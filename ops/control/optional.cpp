// An optional is its content, or else an empty value, so these operators change little but the type.
#include "ops/families.h"

namespace sardonyx::ops {
namespace {

struct Optional {
  ValueType content;
};

Optional parse_optional(NodeParser& node) {
  if (node.has_input(0)) return {};
  return {node.require<ValueInfo>("type").type};
}

void infer_optional(const Optional& op, ShapeContext& node) {
  // An empty one gets no shape, which would have the runtime allocate a tensor for it.
  Fact fact = node.input(0) ? node.input(0).fact() : Fact{.type = op.content};
  fact.type.optional = true;
  node.output(0).unify_fact(fact);
}

void infer_has_element(ShapeContext& node) {
  node.output(0).unify_type(ElementType::Bool);
  node.output(0).unify_shape(Dims{});
}

void infer_get_element(ShapeContext& node) {
  Fact fact = node.input(0).fact();
  fact.type.optional = false;
  node.output(0).unify_fact(fact);
}

}  // namespace

Family optional_operators() {
  return {
      {"Optional", {15, 28}, inputs(0, 1), outputs(1), parse_optional, infer_optional},
      {"OptionalGetElement", {15, 18, 28}, inputs(1), outputs(1), infer_get_element},
      {"OptionalHasElement", {15, 18, 28}, inputs(0, 1), outputs(1), infer_has_element},
  };
}

}  // namespace sardonyx::ops
