#include "graph/shapes/claims.h"

#include <fmt/format.h>

#include <algorithm>

namespace sardonyx {
namespace {

template <class Part>
bool differ(Part a, Part b) {
  return a != Part{} && b != Part{} && a != b;
}

bool types_conflict(const ValueType& a, const ValueType& b) {
  return differ(a.kind, b.kind) || differ(a.element, b.element) || differ(a.key, b.key);
}

bool has_tensor_shape(const ValueInfo& declared) {
  return declared.shape && declared.type.kind != ValueKind::Sequence && declared.type.kind != ValueKind::Map;
}

/// Whether the claim that a size is `claimed` may decide it. Names are reused for sizes that differ, and
/// numbers on inner values are left over from before the inputs were made dynamic.
bool may_decide(const ModelClaim& claim, Dim claimed, Dim inferred) {
  if (has_unknown(inferred)) return true;
  return claim.is_output && (claimed.is_known() || has_symbol(inferred, SymbolKind::AnonymousInput));
}

enum class Verdict { Agrees, Restricts, Conflicts };

Verdict judge(DeclaredSolve& solve, const ModelClaim& claim, const ValueInfo& declared, const Fact& fact) {
  if (types_conflict(declared.type, fact.type)) return Verdict::Conflicts;
  if (!has_tensor_shape(declared)) return Verdict::Agrees;
  if (!fact.shape) return Verdict::Agrees;
  if (declared.shape->size() != fact.shape->size()) return Verdict::Conflicts;
  Verdict verdict = Verdict::Agrees;
  for (std::size_t axis = 0; axis < fact.shape->size(); ++axis) {
    const Dim inferred = (*fact.shape)[axis];
    const Dim claimed = resolved(solve.symbols.find((*declared.shape)[axis]).value_or(inferred));
    if (!may_equal(claimed, inferred)) return Verdict::Conflicts;
    if (!(*declared.shape)[axis].size || !claimed.is_known() || inferred.is_known() || has_unknown(inferred))
      continue;
    if (!claim.is_output && !has_symbol(inferred, SymbolKind::DataDependent)) return Verdict::Conflicts;
    if (claim.is_output && has_symbol(inferred, SymbolKind::NamedInput)) verdict = Verdict::Restricts;
  }
  return verdict;
}

}  // namespace

std::vector<ModelClaim> claims_of(const Graph& graph) {
  std::vector<bool> is_output(graph.values.size());
  for (const ValueId output : graph.outputs) is_output[output] = true;
  std::vector<ModelClaim> after_unsupported;
  std::vector<ModelClaim> others;
  for (const Node& node : graph.nodes) {
    for (const ValueId value : node.outputs) {
      if (value == kAbsent) continue;
      const ValueInfo& declared = graph.values[value].declared;
      if (!declared.shape && declared.type == ValueType{}) continue;
      (node.op ? others : after_unsupported).push_back({value, is_output[value]});
    }
  }
  std::ranges::stable_partition(others, &ModelClaim::is_output);
  others.insert(others.begin(), after_unsupported.begin(), after_unsupported.end());
  return others;
}

void take_claim(DeclaredSolve& solve, const ModelClaim& claim) {
  const Graph& graph = solve.solver.graph();
  const ValueInfo& declared = graph.values[claim.value].declared;
  FactStore& facts = solve.solver.facts();
  const Fact fact = facts.fact(claim.value);
  const Verdict verdict = judge(solve, claim, declared, fact);
  if (verdict != Verdict::Agrees) {
    solve.warnings.push_back(fmt::format(
        "{}, {} {}{}", describe(graph, claim), verdict == Verdict::Conflicts ? "but is" : "which restricts",
        to_string(fact.type), fact.shape ? " " + to_string(*fact.shape) : ""));
  }
  if (verdict == Verdict::Conflicts) return;
  facts.unify_fact(claim.value, fact_without_sizes(declared));
  if (!has_tensor_shape(declared)) return;
  Dims shape = facts.with_rank(claim.value, std::ssize(*declared.shape));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::optional<Dim> claimed = solve.symbols.find((*declared.shape)[axis]);
    if (claimed && may_decide(claim, *claimed, shape[axis])) shape[axis] = *claimed;
  }
  state_sizes(facts, claim.value, shape);
}

std::string describe(const Graph& graph, const ModelClaim& claim) {
  const ValueInfo& declared = graph.values[claim.value].declared;
  return fmt::format("{} \"{}\" is declared as {}{}", claim.is_output ? "output" : "value", declared.name,
                     to_string(declared.type), declared.shape ? " " + to_string(*declared.shape) : "");
}

Fact fact_without_sizes(const ValueInfo& declared) {
  Fact fact{.type = declared.type};
  if (declared.type.kind != ValueKind::Sequence || !declared.shape) return fact;
  fact.item_shape.emplace();
  for (const Dimension& size : *declared.shape) {
    fact.item_shape->push_back(size.size >= 0 ? std::optional<Dim>(size.size) : std::nullopt);
  }
  return fact;
}

void state_sizes(FactStore& facts, ValueId value, const Dims& shape) {
  facts.equations().conditions.clear();
  facts.unify_shape(value, shape);
  facts.adopt_known_sizes({&value, 1});
}

}  // namespace sardonyx
