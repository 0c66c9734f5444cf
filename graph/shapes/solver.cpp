#include "graph/shapes/solver.h"

#include <algorithm>
#include <utility>

namespace sardonyx {
namespace {

/// Keeps the whole solve linear, whatever the rules do.
constexpr int kMaxVisits = 64;

class InsideSubgraph {
 public:
  explicit InsideSubgraph(DimPool& pool) : pool_(pool) { ++pool_.depth; }
  ~InsideSubgraph() { --pool_.depth; }
  InsideSubgraph(const InsideSubgraph&) = delete;
  InsideSubgraph& operator=(const InsideSubgraph&) = delete;

 private:
  DimPool& pool_;
};

void state_facts(FactStore& facts, std::span<const ValueId> values, std::span<const Fact> given) {
  for (std::size_t i = 0; i < std::min(values.size(), given.size()); ++i)
    facts.unify_fact(values[i], given[i]);
}

void fill_gaps(Fact& fact, const ValueInfo& declared) {
  if (fact.type.element == ElementType::Undefined && declared.type.kind != ValueKind::Unknown)
    fact.type = declared.type;
  if (!fact.shape || !declared.shape || fact.shape->size() != declared.shape->size()) return;
  for (std::size_t axis = 0; axis < fact.shape->size(); ++axis) {
    Dim& size = (*fact.shape)[axis];
    const std::optional<int64_t> claimed = (*declared.shape)[axis].size;
    if (claimed && has_unknown(size) && may_equal(size, *claimed)) size = *claimed;
  }
}

}  // namespace

Solver::Solver(const Graph& graph, DimPool& pool, Purpose purpose)
    : graph_(graph), facts_(pool, purpose), nodes_(graph.nodes.size()), neighbours_(graph.values.size()) {
  facts_.reset(graph.values.size());
  // A subgraph's input is always fed, whether or not it has an initializer.
  std::vector<bool> is_fed(graph.values.size());
  for (const ValueId input : graph.inputs) is_fed[input] = pool.depth > 0;
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    if (graph.values[value].constant && !is_fed[value])
      facts_.set_constant(value, graph.values[value].constant);
  }
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    for (const auto* values : {&graph.nodes[node].inputs, &graph.nodes[node].outputs}) {
      for (const ValueId value : *values) {
        if (value != kAbsent) neighbours_[value].push_back(node);
      }
    }
    enqueue(node);
  }
}

void Solver::solve() {
  wake_watchers(kNoNode);
  while (!queue_.empty()) {
    current_ = queue_.front();
    queue_.pop_front();
    visit(current_);
  }
}

void Solver::renew_visits() {
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    nodes_[node].visits = 0;
    if (std::exchange(nodes_[node].has_missed_news, false)) enqueue(node);
  }
}

void Solver::visit(int node) {
  const Node& visited = graph_.nodes[node];
  if (facts_.pool().depth == 0) facts_.subgraph_budget = kSubgraphBudget;
  // The node counts as queued until its rule has returned, so one that throws is never visited again.
  facts_.apply_rule(visited, visited.inputs, visited.outputs);
  nodes_[node].conditions = facts_.equations().conditions;
  wake_watchers(node);
  watch_symbols(node, visited.inputs);
  watch_symbols(node, visited.outputs);
  nodes_[node].is_queued = false;
}

void Solver::enqueue(int node) {
  NodeState& state = nodes_[node];
  if (state.is_queued || !graph_.nodes[node].op) return;
  if (state.visits == kMaxVisits) {
    state.has_missed_news = true;
    return;
  }
  state.is_queued = true;
  ++state.visits;
  queue_.push_back(node);
}

void Solver::wake_watchers(int cause) {
  for (const ValueId value : facts_.changed_values) {
    for (const int node : neighbours_[value]) enqueue(node);
  }
  facts_.changed_values.clear();
  for (const Symbol* symbol : facts_.equations().changed_symbols) {
    SymbolState& state = state_of(*symbol);
    for (const int node : state.watchers) enqueue(node);
    state = {.changed_by = cause};
  }
  facts_.equations().changed_symbols.clear();
}

void Solver::watch_symbols(int node, std::span<const ValueId> values) {
  for (const ValueId value : values) {
    if (value == kAbsent) continue;
    Fact fact = facts_.fact(value);
    for_each_dim(fact, [&](Dim dim) {
      for (const Symbol* symbol : symbols_of(dim)) {
        if (!facts_.equations().is_free(*symbol)) continue;
        std::vector<int>& watchers = state_of(*symbol).watchers;
        if (watchers.empty() || watchers.back() != node) watchers.push_back(node);
      }
    });
  }
}

Solver::SymbolState& Solver::state_of(const Symbol& symbol) {
  const std::size_t index = symbol.id() - facts_.equations().first_free_symbol();
  if (index >= symbols_.size()) symbols_.resize(index + 1);
  return symbols_[index];
}

std::vector<Condition> Solver::conditions() const {
  std::vector<Condition> all = facts_.equations().remembered();
  for (const NodeState& node : nodes_) all.insert(all.end(), node.conditions.begin(), node.conditions.end());
  return all;
}

const Node* Solver::last_changed_by(const Symbol& symbol) const {
  const std::size_t index = symbol.id() - facts_.equations().first_free_symbol();
  if (index >= symbols_.size() || symbols_[index].changed_by == kNoNode) return nullptr;
  return &graph_.nodes[symbols_[index].changed_by];
}

std::optional<std::vector<Fact>> solve_subgraph(FactStore& outer, const Graph& subgraph,
                                                std::span<const Fact> inputs,
                                                std::span<const Fact> captures) {
  if (outer.subgraph_budget <= 0) return std::vector<Fact>(subgraph.outputs.size());
  const InsideSubgraph inside(outer.pool());
  Solver solver(subgraph, outer.pool(), outer.purpose());
  FactStore& facts = solver.facts();
  facts.subgraph_budget = outer.subgraph_budget - 1;
  std::optional<std::vector<Fact>> outputs(std::in_place);
  try {
    state_facts(facts, subgraph.inputs, inputs);
    state_facts(facts, subgraph.captures, captures);
    solver.solve();
    for (const ValueId output : subgraph.outputs) {
      if (facts.stated(output).constant) facts.elements(output);
      Fact& fact = outputs->emplace_back(facts.fact(output));
      if (facts.purpose() == Purpose::Inspection) fill_gaps(fact, subgraph.values[output].declared);
    }
  } catch (const Error&) {
    outputs.reset();
  }
  outer.subgraph_budget = facts.subgraph_budget;
  return outputs;
}

}  // namespace sardonyx
