#include "backends/onednn/planning/planner.h"

#include <algorithm>
#include <cstring>

#include "core/convert.h"

namespace sardonyx::onednn {

Planner::Planner(const SizedGraph& graph, WeightStore& weights, Precision precision)
    : graph_(graph),
      weights_(weights),
      precision_(precision),
      claim_of_(graph.nodes().empty() ? 0 : index_of(*graph.nodes().back()) + 1, -1),
      is_read_(graph.graph().values.size()) {}

bool Planner::has_usable_size(ValueId value) const {
  constexpr int64_t kMostElements = int64_t{1} << 40;
  if (value == kAbsent || !graph_[value].shape) return false;
  const int64_t count = element_count(shape(value));
  return count > 0 && count <= kMostElements;
}

bool Planner::is_float(ValueId value) const {
  return value != kAbsent && graph_[value].type.element == ElementType::Float32 && has_usable_size(value);
}

bool Planner::is_bytes(ValueId value) const {
  return has_usable_size(value) && (graph_[value].type.element == ElementType::Int8 ||
                                    graph_[value].type.element == ElementType::UInt8);
}

std::optional<float> Planner::scalar(ValueId value) const {
  if (!is_float(value) || !graph_[value].constant || graph_[value].constant->size() != 1) return std::nullopt;
  float number = 0;
  std::memcpy(&number, graph_[value].constant->bytes().data(), sizeof number);
  return number;
}

std::optional<Ints> Planner::integers(ValueId value) const {
  if (value == kAbsent) return Ints{};
  if (!graph_[value].constant) return std::nullopt;
  return widen<int64_t>(graph_[value].constant->tensor());
}

const Node* Planner::free_producer(ValueId value, std::string_view op) const {
  const Node* node = graph_[value].producer;
  return is_free(node) && node->is(op) ? node : nullptr;
}

const Node* Planner::free_only_reader(ValueId value, std::string_view op) const {
  const Node* node = graph_.only_reader(value);
  return is_free(node) && node->is(op) ? node : nullptr;
}

bool Planner::is_closed(std::span<const Node* const> nodes, ValueId result) const {
  const auto is_member = [&](const Node* node) { return std::ranges::find(nodes, node) != nodes.end(); };
  const auto stays_inside = [&](ValueId value) {
    return value == kAbsent || value == result ||
           (!graph_[value].escapes && std::ranges::all_of(graph_[value].readers, is_member));
  };
  return std::ranges::all_of(
      nodes, [&](const Node* node) { return std::ranges::all_of(node->outputs, stays_inside); });
}

Layout Planner::layout_of(ValueId value) const {
  const auto found = layouts_.find(value);
  return found == layouts_.end() ? Layout::RowMajor : found->second;
}

void Planner::add(Claim claim) {
  for (const Node* node : claim.nodes)
    claim_of_[index_of(*node)] = static_cast<int>(partition_.claims.size());
  for (const PlacedValue& input : claim.inputs) {
    if (input.value != kAbsent) is_read_[input.value] = true;
  }
  for (const auto& [value, layout] : claim.outputs) {
    if (layout != Layout::RowMajor) layouts_[value] = layout;
  }
  partition_.claims.push_back(std::move(claim));
}

void Planner::postpone(const Node& node) {
  if (const Layout layout = layout_of(node.inputs[0]); layout != Layout::RowMajor)
    layouts_[node.outputs[0]] = layout;
}

bool Planner::drop_if_unread(const Node& node) {
  const SizedGraph::Entry& result = graph_[node.outputs[0]];
  const auto does_without = [&](const Node* reader) {
    return !is_free(reader) && std::ranges::count(partition_.claims[claim_of_[index_of(*reader)]].inputs,
                                                  node.outputs[0], &PlacedValue::value) == 0;
  };
  if (result.escapes || result.readers.empty() || !std::ranges::all_of(result.readers, does_without))
    return false;
  const int first = claim_of_[index_of(node)] = claim_of_[index_of(*result.readers.front())];
  partition_.claims[first].nodes.push_back(&node);
  return true;
}

void Planner::refuse(const Node& node, std::string reason) { partition_.refusals[&node] = std::move(reason); }

Claim claim_as_it_is(const Node& node, std::string kernel) {
  Claim claim{.nodes = {&node}, .kernel = std::move(kernel)};
  for (const ValueId input : node.inputs) claim.inputs.push_back({input});
  for (const ValueId output : node.outputs) claim.outputs.push_back({output});
  return claim;
}

void add_note(Claim& claim, std::string_view note) {
  claim.note.append(claim.note.empty() ? "" : "; ").append(note);
}

int add_input(Claim& claim, PlacedValue input) {
  claim.inputs.push_back(input);
  return static_cast<int>(claim.inputs.size()) - 1;
}

}  // namespace sardonyx::onednn
