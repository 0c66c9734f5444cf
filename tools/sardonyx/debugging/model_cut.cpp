#include "tools/sardonyx/debugging/model_cut.h"

#include <unordered_map>
#include <unordered_set>

#include "core/error.h"
#include "loader/unique_names.h"
#include "runtime/model_access.h"
#include "tools/sardonyx/support/suggestion.h"

namespace sardonyx::tools {
namespace {

constexpr ValueType kIgnored{.optional = true};

void collect_inner_labels(const Graph& graph, UniqueNames& labels) {
  for (const Node& owner : graph.nodes) {
    for (const GraphPtr& subgraph : owner.subgraphs()) {
      for (const Node& node : subgraph->nodes) labels.claim(label(*subgraph, node));
      collect_inner_labels(*subgraph, labels);
    }
  }
}

// A constant keeps the elements that a kernel asks for. This one's go with the cut.
ConstantPtr without_lasting_copy(const ConstantPtr& constant) {
  if (const Tensor elements = constant->in_memory(); elements.type() != ElementType::Undefined)
    return make_constant(elements);
  return std::make_shared<const Constant>(constant->type(), constant->shape(),
                                          [constant](std::span<std::byte> to) { constant->read(to); });
}

// A node's name is let through, since `with_outputs` answers it with the name of the node's result.
void require_known_names(const Graph& graph, const std::vector<std::string>& names) {
  std::vector<std::string> values;
  for (const GraphValue& value : graph.values) {
    if (!value.declared.name.empty()) values.push_back(value.declared.name);
  }
  std::unordered_set<std::string_view> known(values.begin(), values.end());
  for (const Node& node : graph.nodes) known.insert(node.name);
  for (const std::string& name : names) {
    if (known.contains(name)) continue;
    const std::string suggestion = did_you_mean(name, values);
    invalid_input("--output: no value is named {:?}{}", name,
                  suggestion.empty() ? "; `sardonyx inspect` lists them" : suggestion);
  }
}

}  // namespace

const Graph& graph_of(const Model& model) { return ModelAccess::unwrap(model).graph; }

Model with_fetched(const Model& model, const std::vector<std::string>& names) {
  if (names.empty()) return model;
  require_known_names(graph_of(model), names);
  return model.with_outputs(names);
}

bool is_ignored(const ValueInfo& input) { return input.type == kIgnored; }

Model with_unique_names(const Model& model) {
  LoadedModel copy = ModelAccess::unwrap(model);
  Graph& graph = copy.graph;
  UniqueNames labels;
  collect_inner_labels(graph, labels);
  for (Node& node : graph.nodes) node.name = labels.claim(label(graph, node));
  // The file's own values come before those of inlined functions, so inputs and outputs keep their names.
  UniqueNames names;
  for (auto& [declared, constant] : graph.values) {
    if (!constant || !declared.name.empty()) declared.name = names.claim(declared.name);
  }
  return ModelAccess::wrap(std::move(copy));
}

ValueInfo info_of(const std::string& name, const Value& value, const ValueType& declared) {
  ValueInfo info{name, value.has_value() ? value.type() : declared};
  info.type.optional = declared.optional || !value.has_value();
  if (value.is_tensor()) {
    info.shape.emplace();
    for (const std::int64_t size : value.shape()) info.shape->push_back({size});
  }
  return info;
}

ModelCut cut_out(const Model& model, std::span<const std::size_t> positions, std::span<const ValueId> outputs,
                 std::span<const KnownValue> known) {
  const LoadedModel& whole = ModelAccess::unwrap(model);
  LoadedModel part{.source = whole.source, .opsets = whole.opsets};
  std::vector<NamedValue> inputs;
  std::unordered_map<ValueId, ValueId> ids{{kAbsent, kAbsent}};
  const auto add_operand = [&](ValueId value) {
    const auto& [name, type, shape] = whole.graph.values[value].declared;
    const auto& [constant, content] = known[value];
    if (constant) return part.graph.add_value({{name}, without_lasting_copy(constant)});
    inputs.push_back({name, content});
    return part.graph.inputs.emplace_back(part.graph.add_value({info_of(name, content, type)}));
  };
  for (const std::size_t position : positions) {
    Node node = whole.graph.nodes[position];
    for (ValueId& input : node.inputs) {
      if (!ids.contains(input)) ids[input] = add_operand(input);
      input = ids[input];
    }
    for (ValueId& output : node.outputs) {
      if (output == kAbsent) continue;
      const ValueId id = part.graph.add_value({{whole.graph.name_of(output)}});
      ids[output] = id;
      output = id;
    }
    part.graph.nodes.push_back(std::move(node));
  }
  for (const ValueId output : outputs) part.graph.outputs.push_back(ids.at(output));
  return {ModelAccess::wrap(std::move(part)), std::move(inputs)};
}

}  // namespace sardonyx::tools
