#include "sardonyx/model.h"

#include <algorithm>

#include "core/error.h"
#include "graph/pruning.h"
#include "loader/loader.h"
#include "runtime/compiled_model.h"
#include "runtime/run_node.h"

namespace sardonyx {
namespace {

std::vector<ValueInfo> declared_inputs(const Graph& graph, bool with_initializer) {
  std::vector<ValueInfo> found;
  for (const ValueId input : graph.inputs) {
    const auto& [declared, constant] = graph.values[input];
    if ((constant != nullptr) == with_initializer) found.push_back(declared);
  }
  return found;
}

// Only among those that are given or computed: an earlier choice of outputs may have pruned others.
ValueId find_value(const Graph& graph, const std::string& name) {
  const auto is_it = [&](ValueId value) { return value != kAbsent && graph.name_of(value) == name; };
  if (name.empty()) invalid_input("an output needs a name");
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    if (is_it(value) && (graph.values[value].constant || std::ranges::count(graph.inputs, value) != 0))
      return value;
  }
  for (const Node& node : graph.nodes) {
    if (const auto found = std::ranges::find_if(node.outputs, is_it); found != node.outputs.end())
      return *found;
  }
  const auto node = std::ranges::find(graph.nodes, name, &Node::name);
  if (node != graph.nodes.end() && node->output(0) != kAbsent) {
    invalid_input("{:?} is a node, not a value; its result is {:?}", name, graph.name_of(node->output(0)));
  }
  invalid_input("no value is named {:?}", name);
}

}  // namespace

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  return Model(std::make_shared<LoadedModel>(load_model(path, options)));
}

Model Model::load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return Model(std::make_shared<LoadedModel>(load_model(bytes, options)));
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

Model Model::with_outputs(const std::vector<std::string>& names) const {
  auto copy = std::make_shared<LoadedModel>(*loaded_);
  Graph& graph = copy->graph;
  graph.outputs.clear();
  try {
    for (const std::string& name : names) graph.outputs.push_back(find_value(graph, name));
  } catch (...) {
    rethrow_current_in(loaded_->source);
  }
  const std::vector<bool> needed = remove_unneeded_nodes(graph);
  for (const ValueId input : graph.inputs) {
    if (!needed[input]) graph.values[input].declared.type = {.optional = true};
  }
  return Model(std::move(copy));
}

Program Model::compile(const CompileOptions& options) const {
  try {
    return Program(std::make_shared<CompiledModel>(loaded_, options));
  } catch (...) {
    rethrow_current_in(loaded_->source);
  }
}

Session Program::session(SessionOptions options) const { return {compiled_, std::move(options)}; }

Backend Program::backend() const { return compiled_->backend(); }

int Program::threads() const { return compiled_->threads(); }

}  // namespace sardonyx
