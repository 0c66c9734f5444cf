// Runs a graph's shape rules to a fixed point. Every node starts in a queue, and joins it again when one of
// its values, or a symbol in one of them, changes. So facts flow from outputs to inputs too.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "graph/shapes/fact_store.h"

namespace sardonyx {

/// The most subgraphs that one node's rule may have solved for it. Beyond that, their outputs are unknown.
inline constexpr int kSubgraphBudget = 512;

class Solver {
 public:
  /// Knows the graph's constants. The symbols that the pool has so far are frozen.
  Solver(const Graph& graph, DimPool& pool, Purpose purpose);

  const Graph& graph() const { return graph_; }
  FactStore& facts() { return facts_; }
  const FactStore& facts() const { return facts_; }

  /// Follows up all that was stated since the last call. Throws what a rule throws, after which it can be
  /// called again to go on without that node. Nodes with unsupported operators are passed over.
  void solve();
  /// A node has only so many visits in all, or facts that come one by one would cost a wide node its width
  /// each. This renews them, and queues the nodes that missed news for want of one.
  void renew_visits();
  /// The node whose rule ran last.
  const Node& current_node() const { return graph_.nodes[current_]; }

  /// What the rules require beyond the symbols' solutions and bounds.
  std::vector<Condition> conditions() const;
  /// Null unless a rule solved or narrowed the symbol.
  const Node* last_changed_by(const Symbol& symbol) const;

 private:
  static constexpr int kNoNode = -1;

  struct NodeState {
    bool is_queued = false;
    bool has_missed_news = false;
    int visits = 0;
    std::vector<Condition> conditions;
  };
  struct SymbolState {
    std::vector<int> watchers;
    int changed_by = kNoNode;
  };

  void visit(int node);
  void enqueue(int node);
  void wake_watchers(int cause);
  void watch_symbols(int node, std::span<const ValueId> values);
  SymbolState& state_of(const Symbol& symbol);

  const Graph& graph_;
  FactStore facts_;
  std::deque<int> queue_;
  int current_ = 0;
  std::vector<NodeState> nodes_;
  std::vector<SymbolState> symbols_;
  /// For each value, the nodes that read or write it.
  std::vector<std::vector<int>> neighbours_;
};

/// Implements `ShapeContext::infer_subgraph`.
std::optional<std::vector<Fact>> solve_subgraph(FactStore& outer, const Graph& subgraph,
                                                std::span<const Fact> inputs, std::span<const Fact> captures);

}  // namespace sardonyx
