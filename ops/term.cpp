// Not even ranks are known when gradients are expanded, so every shape is computed by nodes. Where the shapes
// are fixed, the runtime folds those away.
#include "ops/term.h"

#include <algorithm>

#include "graph/operator_name.h"
#include "ops/registry.h"

namespace sardonyx::ops {

Term::Term(const Term& other) = default;
Term& Term::operator=(const Term& other) = default;
Term::~Term() = default;

ValueId Term::record(const Term& sibling) const {
  if (tape_ != nullptr) return value();
  Tape& tape = *sibling.tape_;
  const auto add = [&](const Tensor& tensor) {
    return tape.graph.add_value({.constant = make_constant(tensor)});
  };
  if (const Ints* list = std::get_if<Ints>(&content_)) return add({{std::ssize(*list)}, *list});
  return cast_like({tape, add({{}, std::vector{std::get<double>(content_)}})}, sibling).value();
}

Term call(std::string_view op, const std::vector<Term>& inputs, Attributes attributes) {
  const Term& sibling =
      *std::find_if(inputs.rbegin(), inputs.rend(), [](const Term& t) { return t.tape_ != nullptr; });
  Tape& tape = *sibling.tape_;
  const auto [domain, op_type] = OperatorName(op);
  Node node{.domain = domain, .op_type = op_type, .attributes = std::move(attributes)};
  if (!domain.empty()) node.opset = find_definition(op)->versions().back();
  for (const Term& input : inputs) node.inputs.push_back(input.record(sibling));
  node.name = fmt::format("{}/{}_{}", tape.name, node.op_type, tape.nodes.size());
  node.outputs = {tape.graph.add_value({})};
  find_definition(op)->parse(tape.graph, node);
  return {tape, tape.nodes.emplace_back(std::move(node)).outputs.front()};
}

Term filled_like(const Term& like, double number) {
  return call("Expand", {cast_like(number, like), shape_of(like)});
}

Term for_missing_axes(const Term& x, const Term& rank, std::int64_t number) {
  const Term missing = call("Max", {rank - shape_of(shape_of(x)), Ints{0}});
  return call("Expand", {Ints{number}, missing});
}

Term sum_to_shape_of(const Term& operand, const Term& gradient) {
  const Term shape = shape_of(operand);
  const Term aligned = concat({for_missing_axes(operand, shape_of(shape_of(gradient)), 1), shape});
  const Term axes = call("Squeeze", {call("NonZero", {equal(aligned, Ints{1})}), Ints{0}});
  return reshape(call("ReduceSum", {gradient, axes}, {{"noop_with_empty_axes", 1}}), shape);
}

}  // namespace sardonyx::ops
