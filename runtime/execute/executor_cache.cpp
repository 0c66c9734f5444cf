#include "runtime/execute/executor_cache.h"

#include <algorithm>

namespace sardonyx {
namespace {

constexpr std::size_t kMostExecutors = 4;

}  // namespace

ExecutorCache::Entry& ExecutorCache::find(const std::vector<ValueId>& inputs,
                                          const std::vector<std::size_t>& outputs) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.outputs == outputs && entry.variant->prepared.graph.inputs == inputs;
  });
  if (found != entries_.end() && found == entries_.begin()) return *found;
  // Their plans stay, but only one arena counts against the memory limit.
  if (!entries_.empty()) entries_.front().executor->release_arenas();
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
    return *found;
  }

  std::list<Entry> made(1);
  Entry& entry = made.front();
  entry.outputs = outputs;
  entry.variant = compiled_.variant_for(inputs);
  const PreparedGraph& whole = entry.variant->prepared;
  std::vector<ValueId> values;
  values.reserve(outputs.size());
  for (const std::size_t position : outputs) values.push_back(whole.graph.outputs[position]);
  if (values != whole.graph.outputs) entry.pruned = whole.with_outputs(std::move(values));
  entry.executor.emplace(entry.prepared(), compiled_.fast(), context_);
  if (entries_.size() == kMostExecutors) entries_.pop_back();
  entries_.splice(entries_.begin(), made);
  return entry;
}

}  // namespace sardonyx
