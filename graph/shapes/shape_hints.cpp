#include "graph/shapes/shape_hints.h"

#include <algorithm>
#include <map>

#include "graph/shapes/solver.h"

namespace sardonyx {
namespace {

ShapeHint declared_hint(const ValueInfo& declared) {
  ShapeHint hint{.type = declared.type};
  if (!declared.shape || declared.type.kind != ValueKind::Tensor) return hint;
  hint.shape.emplace();
  for (const Dimension& size : *declared.shape) hint.shape->push_back(size.size.value_or(ShapeHint::kVaries));
  return hint;
}

/// Each size that varies gets a symbol of its own: sharing a name does not make two sizes equal in a run. It
/// may be 0.
void assume(FactStore& facts, ValueId value, const ShapeHint& hint) {
  if (facts.stated(value).constant) return;
  facts.unify_type(value, hint.type);
  if (!hint.shape || std::ssize(*hint.shape) > kMaxRank) return;
  Dims shape;
  for (const int64_t size : *hint.shape) {
    shape.push_back(size >= 0 ? size : facts.pool().add_symbol(SymbolKind::AnonymousInput, {.low = 0}).dim());
  }
  facts.unify_shape(value, shape);
}

/// False when a node contradicted its inputs, and there may be more to solve without it.
bool try_to_solve(Solver& solver) {
  try {
    solver.solve();
    return true;
  } catch (const Error&) {
    return false;
  }
}

int64_t hinted_size(Dim size) {
  try {
    return std::max(resolved(size).known().value_or(ShapeHint::kVaries), ShapeHint::kVaries);
  } catch (const Error&) {
    return ShapeHint::kVaries;
  }
}

FactStore& solve(Solver& solver, std::span<const ShapeHint> captures) {
  const Graph& graph = solver.graph();
  FactStore& facts = solver.facts();
  for (const ValueId input : graph.inputs) assume(facts, input, declared_hint(graph.values[input].declared));
  for (std::size_t i = 0; i < captures.size(); ++i) assume(facts, graph.captures[i], captures[i]);
  while (!try_to_solve(solver)) {
  }
  return facts;
}

}  // namespace

std::vector<SizeIdentities> size_identities(const Graph& graph, std::span<const ShapeHint> captures) {
  DimPool pool;
  Solver solver(graph, pool, Purpose::Inference);
  FactStore& facts = solve(solver, captures);
  std::map<std::pair<const Polynomial*, int64_t>, int64_t> known;
  const auto identify = [&](const std::optional<Dims>& dims) -> std::optional<Ints> {
    if (!dims) return std::nullopt;
    Ints identities;
    for (const Dim dim : resolved(*dims)) {
      const int64_t number = dim.known().value_or(-1);
      identities.push_back(
          number >= 0 ? number
                      : known.try_emplace({dim.polynomial(), number}, -1 - std::ssize(known)).first->second);
    }
    return identities;
  };
  std::vector<SizeIdentities> all(graph.values.size());
  for (ValueId value = 0; value < std::ssize(all); ++value) {
    const Fact& fact = facts.stated(value);
    try {
      all[value] = {identify(fact.shape),
                    identify(fact.type.element == ElementType::Int64 ? facts.elements(value) : std::nullopt)};
    } catch (const Error&) {
      all[value] = {};  // A size overflows.
    }
  }
  return all;
}

std::vector<ShapeHint> shape_hints(const Graph& graph, std::span<const ShapeHint> captures) {
  DimPool pool;
  Solver solver(graph, pool, Purpose::Inference);
  const FactStore& facts = solve(solver, captures);
  std::vector<ShapeHint> hints(graph.values.size());
  for (ValueId value = 0; value < std::ssize(hints); ++value) {
    const Fact& fact = facts.stated(value);
    hints[value].type = fact.type;
    if (!fact.shape) continue;
    Shape& shape = hints[value].shape.emplace();
    for (const Dim size : *fact.shape) shape.push_back(hinted_size(size));
  }
  return hints;
}

}  // namespace sardonyx
