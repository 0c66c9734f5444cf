#include "runtime/state/pairing.h"

#include <algorithm>
#include <string>
#include <unordered_set>

namespace sardonyx {
namespace {

std::vector<std::string> inputs_that_may_follow(std::string_view output) {
  constexpr std::pair<std::string_view, std::string_view> kPrefixes[] = {{"present", "past_key_values"},
                                                                         {"present", "past"}};
  // Of recurrent layers.
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"stateN", "state"}, {"hn", "h"}, {"cn", "c"}};
  std::vector<std::string> inputs;
  for (const auto& [present, past] : kPrefixes) {
    if (output.starts_with(present)) inputs.emplace_back(past).append(output.substr(present.size()));
  }
  for (const auto& [next, current] : kNames) {
    if (output == next) inputs.emplace_back(current);
  }
  return inputs;
}

}  // namespace

bool is_usual_pair(std::string_view output, std::string_view input) {
  return std::ranges::count(inputs_that_may_follow(output), input) != 0;
}

std::vector<StatePair> usual_pairs(const Graph& graph) {
  std::unordered_set<std::string_view> unpaired;
  for (const ValueId input : graph.inputs) unpaired.insert(graph.name_of(input));
  std::vector<StatePair> pairs;
  for (const ValueId output : graph.outputs) {
    const std::string& name = graph.name_of(output);
    for (const std::string& input : inputs_that_may_follow(name)) {
      if (unpaired.erase(input) == 0) continue;
      pairs.push_back({name, input, name.find(".encoder.") != std::string::npos});
      break;
    }
  }
  return pairs;
}

}  // namespace sardonyx
