#include "loader/functions.h"

#include <set>

#include "core/error.h"

namespace sardonyx::loader {
namespace {

void require_at_most(std::string_view what, int given, int declared) {
  if (given > declared) invalid_model("the function has {} {}, but the call has {}", declared, what, given);
}

}  // namespace

FunctionTable::FunctionTable(const onnx::ModelProto& model) {
  for (const onnx::FunctionProto& proto : model.functions()) {
    Function function{proto, read_opsets(proto.opset_import())};
    for (const onnx::AttributeProto& attribute : proto.attribute_proto())
      function.defaults.emplace(attribute.name(), &attribute);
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

std::string_view label_of(const onnx::NodeProto& node) {
  if (!node.name().empty()) return node.name();
  return node.output_size() > 0 && !node.output(0).empty() ? node.output(0) : node.op_type();
}

BoundAttribute bind_attribute(const onnx::AttributeProto& attribute, const Site& site) {
  const std::string& reference = attribute.ref_attr_name();
  if (reference.empty()) return {&attribute, &site};
  if (site.invocation == nullptr) {
    invalid_model(R"(attribute "{}" refers to "{}", but its node is not in a function)", attribute.name(),
                  reference);
  }
  return site.invocation->attribute_named(reference);
}

Invocation::Invocation(const Function& function, const onnx::NodeProto& node, const Site& caller,
                       Scope& body_scope)
    : function(function), caller(caller), body{body_scope, this} {
  for (const onnx::AttributeProto& attribute : node.attribute())
    given_.emplace(attribute.name(), bind_attribute(attribute, caller));
}

BoundAttribute Invocation::attribute_named(std::string_view name) const {
  if (const auto given = given_.find(name); given != given_.end() && given->second.proto != nullptr)
    return given->second;
  const auto found = function.defaults.find(name);
  return {found == function.defaults.end() ? nullptr : found->second, &body};
}

Call::Call(const Function& function, const onnx::NodeProto& node, const Site& caller)
    : node_(node),
      scope_(caller.scope.draft(), nullptr, fmt::format("{}{}/", caller.scope.prefix(), label_of(node))),
      invocation_(function, node, caller, scope_) {
  const onnx::FunctionProto& proto = function.proto;
  require_at_most("inputs", node.input_size(), proto.input_size());
  require_at_most("outputs", node.output_size(), proto.output_size());
  for (int i = 0; i < proto.input_size(); ++i) {
    scope_.bind(proto.input(i), i < node.input_size() ? caller.scope.resolve(node.input(i)) : kAbsent);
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
  const onnx::FunctionProto& proto = invocation_.function.proto;
  const std::set<std::string_view> inputs(proto.input().begin(), proto.input().end());
  for (int i = 0; i < node_.output_size(); ++i) {
    const ValueId wanted = invocation_.caller.scope.resolve(node_.output(i));
    if (wanted == kAbsent) continue;
    const std::string& name = proto.output(i);
    const ValueId computed = scope_.resolve(name);
    if (computed == kAbsent)
      invalid_model("the function's output \"{}\" is an input that was left out", name);
    // A call that is fed its own result must still show up as a cycle.
    if (computed != wanted || inputs.contains(name)) {
      scope_.graph().nodes.push_back({.op_type = "Identity", .inputs = {computed}, .outputs = {wanted}});
    }
  }
}

}  // namespace sardonyx::loader
