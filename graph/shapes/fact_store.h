#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "graph/graph.h"
#include "graph/shapes/fact.h"
#include "graph/symbolic/equations.h"

namespace sardonyx {

enum class Purpose {
  /// Sizing outputs for a run, where what depends on data is simply left open.
  Sizing,
  /// Learning what holds for every run.
  Inference,
  /// The same, for a reader, for whom what a subgraph declares of its outputs is better than nothing.
  Inspection,
};

/// The facts about the values of one graph, which only ever grow. `Port` documents the statements.
class FactStore {
 public:
  FactStore(DimPool& pool, Purpose purpose) : pool_(pool), equations_(pool), purpose_(purpose) {}
  FactStore(const FactStore&) = delete;
  FactStore& operator=(const FactStore&) = delete;

  /// Forgets everything, and makes room for `value_count` values.
  void reset(std::size_t value_count);

  /// Calls the node's rule until it has nothing more to learn. Leaves what changed in `changed_values` and
  /// in the equations, along with the conditions of the last call.
  void apply_rule(const Node& node, std::span<const ValueId> inputs, std::span<const ValueId> outputs);
  /// Notes that the rule asked for something unknown, so it is worth calling again if it learns anything.
  void note_gap() { has_gap_ = true; }
  /// Where a condition says that one of these values' sizes is an integer, puts the integer in its place.
  void adopt_known_sizes(std::span<const ValueId> values);

  DimPool& pool() const { return pool_; }
  Equations& equations() { return equations_; }
  const Equations& equations() const { return equations_; }
  Purpose purpose() const { return purpose_; }

  /// As stated, without solutions substituted.
  const Fact& stated(ValueId value) const { return facts_[value]; }
  /// With solutions substituted.
  Fact fact(ValueId value) const;
  std::optional<Dims> elements(ValueId value);
  std::optional<Ints> integers(ValueId value);
  /// Makes one if every element is known.
  const ConstantPtr& constant(ValueId value);

  void unify_type(ValueId value, ValueType type);
  Dims with_rank(ValueId value, int64_t rank);
  void unify_shape(ValueId value, const Dims& shape);
  void unify_elements(ValueId value, const Dims& elements);
  void set_constant(ValueId value, const ConstantPtr& constant);
  void unify_fact(ValueId value, const Fact& fact);

  std::vector<ValueId> changed_values;
  /// How many more subgraphs the rule being applied may solve, nested ones included. Rules are called
  /// repeatedly, so without this the cost would be exponential in the depth.
  int subgraph_budget = 0;

 private:
  std::optional<int64_t> tracked_count(ValueId value);
  void fill_item_shape(ValueId value, const PartialDims& shape);

  DimPool& pool_;
  Equations equations_;
  Purpose purpose_;
  std::vector<Fact> facts_;
  bool has_gap_ = false;
};

/// Visits the sizes, the elements and the length.
void for_each_dim(Fact& fact, FunctionRef<void(Dim&)> visit);

}  // namespace sardonyx
