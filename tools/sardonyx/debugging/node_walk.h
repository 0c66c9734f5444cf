// Runs a model one node at a time, so that nothing is fused and every value can be looked at.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "tools/sardonyx/debugging/model_cut.h"

namespace sardonyx::tools {

class Watchdog;

using StepObserver = decltype(SessionOptions::observer);

/// Compiles a model and runs it once. The observer may be empty.
using ModelRunner = std::function<Outputs(const Model&, const std::vector<NamedValue>&, const StepObserver&)>;

ModelRunner make_runner(const CompileOptions& compile, std::size_t max_memory, Watchdog& watchdog);

/// Holds a value only until the last node that needs it has had its turn.
class NodeWalk {
 public:
  /// `model` must come from `with_unique_names`.
  NodeWalk(Model model, const std::vector<NamedValue>& inputs, ModelRunner runner);

  /// The positions of the nodes to run, in order.
  const std::vector<std::size_t>& positions() const { return positions_; }

  /// Keeps what `node` reads and computes until the node at `position` has had its turn. Call before the
  /// walk.
  void keep_until(const Node& node, std::size_t position);

  /// Ends the turn of the node before, and runs this one.
  void run(std::size_t position);
  /// Makes the node's results constants to the nodes that read them.
  void freeze_results(const Node& node);

  /// The nodes that are still to run read this in place of the value that was computed.
  void replace(ValueId id, const Value& value) { known_[id] = {.value = value}; }

  const std::vector<KnownValue>& known() const { return known_; }
  Value value(ValueId id) const;

 private:
  Model model_;
  const Graph& graph_;
  ModelRunner runner_;
  std::vector<std::size_t> positions_;
  std::vector<KnownValue> known_;
  std::vector<std::size_t> last_use_;
  /// The results that are still held, by their last use.
  std::multimap<std::size_t, ValueId> held_;
};

}  // namespace sardonyx::tools
