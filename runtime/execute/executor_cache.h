#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/compiled_model.h"
#include "runtime/execute/executor.h"

namespace sardonyx {

/// A session's executors, one for each set of inputs and outputs that its latest runs had.
class ExecutorCache {
 public:
  /// Both must outlive the cache.
  ExecutorCache(const CompiledModel& compiled, RunContext& context)
      : compiled_(compiled), context_(context) {}

  struct Entry {
    std::vector<std::size_t> outputs;
    std::shared_ptr<const CompiledModel::Variant> variant;
    /// Empty if `outputs` are all of the graph's.
    std::optional<PreparedGraph> pruned;
    std::optional<Executor> executor;

    const PreparedGraph& prepared() const { return pruned ? *pruned : variant->prepared; }
  };

  /// `outputs` are positions among the graph's.
  Entry& find(const std::vector<ValueId>& inputs, const std::vector<std::size_t>& outputs);
  void clear() { entries_.clear(); }

 private:
  const CompiledModel& compiled_;
  RunContext& context_;
  /// The most recently used is first.
  std::list<Entry> entries_;
};

}  // namespace sardonyx
