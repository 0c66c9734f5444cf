#include "sardonyx/model.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "core/threads/guest_scope.h"
#include "graph/pruning.h"
#include "loader/loader.h"
#include "runtime/compiled_model.h"
#include "runtime/state/pairing.h"

namespace sardonyx {
namespace {

std::shared_ptr<const LoadedModel> shared(LoadedModel&& loaded) {
  try {
    return std::make_shared<LoadedModel>(std::move(loaded));
  } catch (...) {
    rethrow_current_in(loaded.source);
  }
}

std::vector<ValueInfo> declared_inputs(const Graph& graph, bool with_initializer) {
  std::vector<ValueInfo> found;
  for (const ValueId input : graph.inputs) {
    const auto& [declared, constant] = graph.values[input];
    if ((constant != nullptr) == with_initializer) found.push_back(declared);
  }
  return found;
}

// Only those that are given or computed: an earlier choice of outputs may have pruned others.
std::unordered_map<std::string_view, ValueId> values_by_name(const Graph& graph) {
  std::unordered_map<std::string_view, ValueId> values;
  const auto add = [&](ValueId value) {
    if (value != kAbsent) values.try_emplace(graph.name_of(value), value);
  };
  std::ranges::for_each(graph.inputs, add);
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    if (graph.values[value].constant) add(value);
  }
  for (const Node& node : graph.nodes) std::ranges::for_each(node.outputs, add);
  values.erase("");
  return values;
}

[[noreturn]] void no_such_value(const Graph& graph, const std::string& name) {
  if (name.empty()) invalid_input("an output needs a name");
  const auto node = std::ranges::find(graph.nodes, name, &Node::name);
  if (node != graph.nodes.end() && node->output(0) != kAbsent) {
    invalid_input("{:?} is a node, not a value; its result is {:?}", name, graph.name_of(node->output(0)));
  }
  invalid_input("no value is named {:?}", name);
}

void choose_outputs(Graph& graph, const std::vector<std::string>& names) {
  const auto values = values_by_name(graph);
  graph.outputs.clear();
  for (const std::string& name : names) {
    if (!values.contains(name)) no_such_value(graph, name);
    graph.outputs.push_back(values.at(name));
  }
  const std::vector<bool> needed = remove_unneeded_nodes(graph);
  for (const ValueId input : graph.inputs) {
    if (!needed[input]) graph.values[input].declared.type = {.optional = true};
  }
}

}  // namespace

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  return Model(shared(load_model(path, options)));
}

Model Model::load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return Model(shared(load_model(bytes, options)));
}

std::vector<ValueInfo> Model::inputs() const { return declared_inputs(loaded_->graph, false); }

std::vector<ValueInfo> Model::optional_inputs() const { return declared_inputs(loaded_->graph, true); }

std::vector<ValueInfo> Model::outputs() const {
  std::vector<ValueInfo> found;
  found.reserve(loaded_->graph.outputs.size());
  for (const ValueId output : loaded_->graph.outputs) found.push_back(loaded_->graph.values[output].declared);
  return found;
}

std::vector<std::string> Model::warnings() const { return loaded_->warnings; }

Metadata Model::metadata() const { return loaded_->metadata; }

std::vector<StatePair> Model::state_pairs() const { return usual_pairs(loaded_->graph); }

Model Model::with_outputs(const std::vector<std::string>& names) const {
  try {
    auto copy = std::make_shared<LoadedModel>(*loaded_);
    choose_outputs(copy->graph, names);
    return Model(std::move(copy));
  } catch (...) {
    rethrow_current_in(loaded_->source);
  }
}

Program Model::compile(const CompileOptions& options) const {
  const GuestScope guest;
  try {
    return Program(std::make_shared<CompiledModel>(loaded_, options));
  } catch (...) {
    rethrow_current_in(loaded_->source);
  }
}

Session Program::session(SessionOptions options) const {
  try {
    return {compiled_, std::move(options)};
  } catch (...) {
    rethrow_current_in(compiled_->model().source);
  }
}

Backend Program::backend() const { return compiled_->backend(); }

int Program::threads() const { return compiled_->threads(); }

}  // namespace sardonyx
