// The values that a session carries from each run to the next. They change only when a run has succeeded.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/kv_cache.h"
#include "runtime/prepared_graph.h"
#include "runtime/state/initial_state.h"

namespace sardonyx {

class StateStore {
 public:
  /// Throws for a name that the graph lacks, or that two pairs have.
  StateStore(const Graph& graph, const std::vector<StatePair>& pairs, RunContext& context);

  /// Positions among the graph's outputs, in the order of the pairs.
  const std::vector<std::size_t>& outputs() const { return outputs_; }

  Value get(std::string_view input) const;
  void set(std::string_view input, const Value& value);
  void shorten(int64_t length);
  void reset();

  // A run calls these in turn.

  /// The state as inputs. `given` are the run's others.
  std::span<const NamedValue> begin_run(std::span<const NamedValue> given);
  /// Makes a `KvCache` of each state that `prepared` extends in place, and a plain tensor of each other. The
  /// graph has the state as its last outputs. Returns whether that has changed the inputs.
  bool adapt_to(const PreparedGraph& prepared);
  /// `results` end with the new state, which this takes off them.
  void commit(std::vector<Value>& results);
  void roll_back() noexcept;

 private:
  struct Entry {
    ValueId input;
    bool keeps_if_empty;
    std::optional<int> length_axis;
    bool is_set = false;
    /// Null unless its value is that cache's handle.
    std::unique_ptr<KvCache> cache;
  };

  std::size_t index_of(std::string_view input) const;
  Value dense_copy(std::size_t index) const;
  void replace(std::size_t index, Value value) noexcept;
  void update_context() noexcept;

  const Graph& graph_;
  RunContext& context_;
  InitialStates initial_;
  std::vector<std::size_t> outputs_;
  std::vector<Entry> entries_;
  std::vector<NamedValue> values_;
};

}  // namespace sardonyx
