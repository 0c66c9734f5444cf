#include "loader/scope.h"

#include "core/error.h"

namespace sardonyx::loader {
namespace {

// Each subgraph of a node has a value for all that any of them reads, which can be far more than the file
// holds.
constexpr std::size_t kMaxCapturedBytes = std::size_t{1} << 27U;

}  // namespace

ValueId Draft::reach(const Draft& home, ValueId value) {
  return &home == this || value == kAbsent ? value : captures->capture(home, value, graph);
}

ValueId CaptureList::capture(const Draft& home, ValueId value, Graph& subgraph) {
  const auto [entry, is_new] = positions_.try_emplace(outer_.reach(home, value), values_.size());
  if (is_new) values_.push_back(entry->first);
  add_stand_ins(subgraph);
  return subgraph.captures[entry->second];
}

void CaptureList::attach_to(Node& node) const {
  if (values_.empty()) return;
  for (const GraphPtr& subgraph : node.subgraphs()) add_stand_ins(*subgraph);
  node.inputs.insert(node.inputs.end(), values_.begin(), values_.end());
  node.capture_count = static_cast<int>(values_.size());
}

void CaptureList::add_stand_ins(Graph& subgraph) const {
  for (std::size_t i = subgraph.captures.size(); i < values_.size(); ++i) {
    const std::string& name = outer_.graph.name_of(values_[i]);
    outer_.captured_bytes += sizeof(GraphValue) + name.size();
    if (outer_.captured_bytes > kMaxCapturedBytes) {
      fail(ErrorKind::LimitExceeded, "listing the outer values that subgraphs read takes over {} MiB",
           kMaxCapturedBytes >> 20U);
    }
    subgraph.captures.push_back(subgraph.add_value({.declared = {.name = name}}));
  }
}

ValueId Scope::define(std::string_view name) {
  const ValueId value = graph().add_value({.declared = {.name = prefix_ + std::string(name)}});
  bind(name, value);
  return value;
}

void Scope::bind(std::string_view name, ValueId value) {
  if (name.empty()) invalid_model("an input, output or initializer has no name");
  if (!values_.emplace(name, value).second) invalid_model("value \"{}\" is defined twice", name);
}

const ValueId* Scope::find_own(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? nullptr : &found->second;
}

ValueId Scope::resolve(std::string_view name) const {
  if (name.empty()) return kAbsent;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const ValueId* value = scope->find_own(name)) return draft_.reach(scope->draft_, *value);
  }
  invalid_model("value \"{}\" is not an input, an initializer or the output of a node", name);
}

}  // namespace sardonyx::loader
