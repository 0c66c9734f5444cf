#include "ops/definition.h"

#include <algorithm>

#include "ops/formula.h"
#include "ops/registry.h"
#include "ops/standard_attributes.h"

namespace sardonyx::ops {
namespace {

using PlainRule = void (*)(ShapeContext&);

void apply_plain_rule(const PlainRule& rule, ShapeContext& node) { rule(node); }

void check_arity(std::string_view what, std::span<const ValueId> ports, Arity arity, bool allows_gaps) {
  while (std::ssize(ports) > arity.most && ports.back() == kAbsent) ports = ports.first(ports.size() - 1);
  const auto count = static_cast<int>(ports.size());
  if (count < arity.required) invalid_model("needs {} {}s, but has {}", arity.required, what, count);
  if (count > arity.most) invalid_model("takes at most {} {}s, but has {}", arity.most, what, count);
  for (int i = arity.optional_first; i < (allows_gaps ? arity.required : count); ++i) {
    if (ports[i] == kAbsent) invalid_model("{} {} is required, but has no name", what, i);
  }
}

}  // namespace

Definition::Definition(std::string_view name, std::initializer_list<int> versions, Arity inputs,
                       Arity outputs, Factory factory)
    : name_(name), versions_(versions), inputs_(inputs), outputs_(outputs), factory_(std::move(factory)) {}

Definition::Definition(std::string_view name, std::initializer_list<int> versions, Arity inputs,
                       Arity outputs, PlainRule infer, OperatorTraits traits)
    : Definition(name, versions, inputs, outputs, +[](NodeParser&) {}, infer, traits) {}

Definition::Definition(std::string_view name, std::initializer_list<int> versions, Arity inputs,
                       Arity outputs, void (*upgrade)(NodeParser&), PlainRule infer, OperatorTraits traits)
    : Definition(name, versions, inputs, outputs, [=](NodeParser& node) -> const Operation* {
        upgrade(node);
        return new OperationWith<PlainRule>(name, traits, infer, apply_plain_rule);
      }) {}

Definition::Definition(std::string_view name, std::initializer_list<int> versions, Arity inputs,
                       Arity outputs, Formula (*parse)(NodeParser&))
    : Definition(name, versions, inputs, outputs, parse, +[](const Formula&, ShapeContext&) {}) {
  is_formula_ = true;
}

void Definition::parse(Graph& graph, Node& node) const {
  const int version = *std::prev(std::ranges::upper_bound(versions_, node.opset));
  NodeParser parser(graph, node, version);
  const bool is_standard = is_standard_operator(name_);
  if (is_standard) require_standard_attributes(name_, node.opset, node.attributes);
  std::shared_ptr<const Operation> op(factory_(parser));
  for (const auto& [name, value] : node.attributes) {
    if (!is_standard && !parser.was_read(name) && !is_annotation(name))
      unsupported("attribute \"{}\" is not supported", name);
  }
  check_arity("input", std::span(node.inputs).first(node.own_input_count()), inputs_,
              /*allows_gaps=*/inputs_.most != kVariadic);
  check_arity("output", node.outputs, outputs_, /*allows_gaps=*/true);
  node.op = std::move(op);
}

}  // namespace sardonyx::ops
