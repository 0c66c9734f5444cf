#include "backends/sized_graph.h"

namespace sardonyx {

const Node* SizedGraph::only_reader(ValueId value) const {
  const Entry& entry = entries_[value];
  return !entry.escapes && entry.readers.size() == 1 ? entry.readers.front() : nullptr;
}

void SizedGraph::clear() {
  for (const ValueId value : in_use_) {
    Entry& entry = entries_[value];
    static_cast<SizedValue&>(entry) = {};
    entry.producer = nullptr;
    entry.readers.clear();
  }
  in_use_.clear();
  nodes_.clear();
}

void SizedGraph::set_value(ValueId value, SizedValue sized, bool escapes) {
  static_cast<SizedValue&>(entries_[value]) = std::move(sized);
  entries_[value].escapes = escapes;
  in_use_.push_back(value);
}

void SizedGraph::add_node(const Node& node) {
  nodes_.push_back(&node);
  for (const ValueId input : node.inputs) {
    if (input != kAbsent) entries_[input].readers.push_back(&node);
  }
  for (const ValueId output : node.outputs) {
    if (output != kAbsent) entries_[output].producer = &node;
  }
}

}  // namespace sardonyx
