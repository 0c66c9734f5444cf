#pragma once

#include <string>
#include <vector>

#include "core/function_ref.h"
#include "ops/term.h"
#include "runtime/passes/pattern.h"

namespace sardonyx::passes {

class Rewriter;

/// What the parts of a pattern stand for at one place in a graph.
class Match {
 public:
  explicit Match(Rewriter& graph) : graph_(graph) {}

  /// Calls `accept` for each way in which the pattern matches the node, until it returns true.
  bool search(const Pattern& pattern, const Node& root, FunctionRef<bool()> accept);

  /// For building the replacement.
  ops::Term operator[](const Pattern& part) const;
  ValueId value(const Pattern& part) const { return binding_of(part).value; }
  const Node& node(const Pattern& operator_part) const { return *binding_of(operator_part).node; }
  double number(const Pattern& scalar_or_coefficient) const {
    return binding_of(scalar_or_coefficient).number;
  }

  /// All that the pattern covers. One may be there twice.
  const std::vector<const Node*>& nodes() const { return nodes_; }
  /// What keeps a match of the right form from being one, such as a wrong number. Empty if nothing does.
  std::string flaw() const;

 private:
  using Next = FunctionRef<bool()>;
  struct Binding {
    const Pattern::Part* part;
    ValueId value;
    const Node* node = nullptr;
    double number = 0;
  };
  /// A product that is partly matched.
  struct Factors {
    const Pattern::Part* product;
    std::vector<ValueId> values;
    std::vector<const Pattern*> patterns;
    double coefficient = 1;
    int nodes_left;
  };
  struct Number {
    double found;
    double wanted;
  };

  const Binding* find(const Pattern::Part& part) const;
  const Binding& binding_of(const Pattern& part) const;

  // Each of these calls `next` for every way to match, and leaves all as it was unless that returns true.
  bool match(const Pattern& pattern, ValueId value, Next next);
  bool match_operator(const Pattern::Part& part, const Node& node, Next next);
  bool match_inputs(std::span<const Pattern> patterns, std::span<const ValueId> inputs, Next next);
  bool match_factors(Factors factors, Next next);
  bool match_expanded(Factors factors, const Node& node, Next next);
  bool match_coefficient(const Factors& factors, Next next);
  bool with_producer(ValueId value, FunctionRef<bool(const Node&)> next);
  bool with_scalar(ValueId value, FunctionRef<bool(double)> next);

  Rewriter& graph_;
  std::vector<Binding> bindings_;
  std::vector<const Node*> nodes_;
  std::vector<Number> numbers_;
  std::vector<std::size_t> scalar_ranks_;
};

}  // namespace sardonyx::passes
