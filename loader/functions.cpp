#include "loader/functions.h"

#include <algorithm>

#include "core/error.h"

namespace sardonyx::loader {
namespace {

const onnx::AttributeProto* find_named(const Repeated<onnx::AttributeProto>& attributes,
                                       std::string_view name) {
  const auto found =
      std::find_if(attributes.begin(), attributes.end(),
                   [&](const onnx::AttributeProto& attribute) { return attribute.name() == name; });
  return found == attributes.end() ? nullptr : &*found;
}

void require_at_most(std::string_view what, int given, int declared) {
  if (given > declared) invalid_model("the function has {} {}, but the call has {}", declared, what, given);
}

}  // namespace

FunctionTable::FunctionTable(const onnx::ModelProto& model, const Opsets& model_opsets) {
  for (const onnx::FunctionProto& proto : model.functions()) {
    Function function{proto, read_opsets(proto.opset_import())};
    function.opsets.insert(model_opsets.begin(), model_opsets.end());
    if (!functions_.try_emplace({normalized_domain(proto.domain()), proto.name(), proto.overload()}, function)
             .second) {
      invalid_model(R"(function "{}" of domain "{}" is defined twice)", proto.name(), proto.domain());
    }
  }
}

const Function* FunctionTable::find(const onnx::NodeProto& node) const {
  const auto found = functions_.find({normalized_domain(node.domain()), node.op_type(), node.overload()});
  return found == functions_.end() ? nullptr : &found->second;
}

BoundAttribute bind_attribute(const onnx::AttributeProto& attribute, const Site& site) {
  const std::string& reference = attribute.ref_attr_name();
  if (reference.empty()) return {&attribute, &site};
  if (site.call == nullptr)
    invalid_model("it refers to \"{}\", but the node is not in a function", reference);
  const Call& call = *site.call;
  if (const auto* given = find_named(call.node.attribute(), reference)) {
    const BoundAttribute bound = bind_attribute(*given, call.caller);
    if (bound.proto != nullptr) return bound;
  }
  return {find_named(call.function.proto.attribute_proto(), reference), &call.body};
}

Call::Call(const Function& function, const onnx::NodeProto& node, const Site& caller, std::string_view label)
    : function(function),
      node(node),
      caller(caller),
      scope(caller.scope.draft(), nullptr, fmt::format("{}{}/", caller.scope.prefix(), label)),
      body{scope, function.opsets, this} {
  const onnx::FunctionProto& proto = function.proto;
  for (const Call* outer = caller.call; outer != nullptr; outer = outer->caller.call) {
    if (&outer->function == &function) invalid_model("function \"{}\" calls itself", proto.name());
  }
  require_at_most("inputs", node.input_size(), proto.input_size());
  require_at_most("outputs", node.output_size(), proto.output_size());
  for (int i = 0; i < proto.input_size(); ++i) {
    scope.bind(proto.input(i), i < node.input_size() ? caller.scope.resolve(node.input(i)) : kAbsent);
  }
  for (int i = 0; i < node.output_size(); ++i) {
    if (!node.output(i).empty()) results_.try_emplace(proto.output(i), caller.scope.resolve(node.output(i)));
  }
}

ValueId Call::result_named(std::string_view name) const {
  const auto found = results_.find(name);
  return found == results_.end() ? kAbsent : found->second;
}

void Call::forward_results() const {
  for (int i = 0; i < node.output_size(); ++i) {
    const ValueId wanted = caller.scope.resolve(node.output(i));
    if (wanted == kAbsent) continue;
    const std::string& name = function.proto.output(i);
    const ValueId computed = scope.resolve(name);
    if (computed == kAbsent)
      invalid_model("the function's output \"{}\" is an input that was left out", name);
    // A call that is fed its own result must still show up as a cycle.
    const bool is_input = std::find(function.proto.input().begin(), function.proto.input().end(), name) !=
                          function.proto.input().end();
    if (computed != wanted || is_input) {
      scope.graph().nodes.push_back({.op_type = "Identity", .inputs = {computed}, .outputs = {wanted}});
    }
  }
}

}  // namespace sardonyx::loader
