#include "ops/tape_results.h"

#include <unordered_map>
#include <unordered_set>

namespace sardonyx::ops {

void deliver(Tape& tape, std::span<const Term> results, std::span<const ValueId> outputs) {
  std::unordered_set<ValueId> unclaimed;
  for (const Node& node : tape.nodes) unclaimed.insert(node.outputs.begin(), node.outputs.end());
  std::unordered_map<ValueId, ValueId> renamed;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const bool is_own = unclaimed.erase(results[i].value()) > 0;
    renamed[(is_own ? results[i] : call("Identity", {results[i]})).value()] = outputs[i];
  }
  for (Node& node : tape.nodes) {
    for (std::vector<ValueId>* values : {&node.inputs, &node.outputs}) {
      for (ValueId& value : *values) {
        if (const auto found = renamed.find(value); found != renamed.end()) value = found->second;
      }
    }
  }
}

}  // namespace sardonyx::ops
