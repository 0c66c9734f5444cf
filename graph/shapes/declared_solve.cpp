#include "graph/shapes/declared_solve.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "graph/shapes/claims.h"
#include "graph/shapes/explanation.h"

namespace sardonyx {
namespace {

/// A claim that is refuted only after it has spread costs a new start. After this many, the rest are ignored.
constexpr std::size_t kMaxRefutedClaims = 8;

enum class Names { Shared, Separate };

/// The first value of each name that the query gives a shape.
std::map<std::string, ValueId> find_pinned_values(const Graph& graph, const ShapeQuery& query) {
  std::map<std::string, ValueId> found;
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    if (query.shapes.contains(graph.name_of(value))) found.emplace(graph.name_of(value), value);
  }
  return found;
}

void solve_or_explain(Solver& solver) {
  try {
    solver.solve();
  } catch (const Error& error) {
    throw Error(error.kind(), explain_contradiction(solver, error));
  }
}

void state_shape(DeclaredSolve& solve, ValueId value, const std::vector<Dimension>& sizes, Names names) {
  FactStore& facts = solve.solver.facts();
  const std::string& name = solve.solver.graph().name_of(value);
  const std::optional<Dims> known = facts.fact(value).shape;
  Dims shape;
  for (const Dimension& size : sizes) {
    const std::size_t axis = shape.size();
    std::optional<Dim> dim = size.size || names == Names::Shared ? solve.symbols.find(size) : std::nullopt;
    if (!dim && known && axis < known->size() && (is_anonymous(size) || !has_unknown((*known)[axis]))) {
      dim = (*known)[axis];
      solve.symbols.alias(size, *dim);
    }
    shape.push_back(dim ? *dim : solve.symbols.add(size, name, axis));
  }
  try {
    state_sizes(facts, value, shape);
  } catch (const Error& error) {
    rethrow_in(fmt::format("the shape given for \"{}\" does not fit", name), error);
  }
}

/// The pin comes first, so that its names are the ones that are shown.
void state_input(DeclaredSolve& solve, ValueId input, const ShapeQuery& query, Names names) {
  const ValueInfo& declared = solve.solver.graph().values[input].declared;
  FactStore& facts = solve.solver.facts();
  if (facts.stated(input).constant) return;
  facts.unify_fact(input, fact_without_sizes(declared));
  if (declared.type.kind == ValueKind::Sequence || declared.type.kind == ValueKind::Map) return;
  if (const auto pin = query.shapes.find(declared.name); pin != query.shapes.end()) {
    std::vector<Dimension> sizes = pin->second;
    for (std::size_t axis = 0; declared.shape && axis < std::min(sizes.size(), declared.shape->size());
         ++axis) {
      if (is_anonymous(sizes[axis])) sizes[axis] = (*declared.shape)[axis];
    }
    state_shape(solve, input, sizes, Names::Shared);
  }
  if (declared.shape) state_shape(solve, input, *declared.shape, names);
}

std::unique_ptr<DeclaredSolve> solve_facts(const Graph& graph, const ShapeQuery& query, Names names) {
  auto solve = std::make_unique<DeclaredSolve>(graph, query);
  std::vector<ValueId> inputs = graph.inputs;
  std::ranges::stable_partition(inputs,
                                [&](ValueId input) { return query.shapes.contains(graph.name_of(input)); });
  for (const ValueId input : inputs) state_input(*solve, input, query, names);
  solve_or_explain(solve->solver);
  const std::map<std::string, ValueId> pinned = find_pinned_values(graph, query);
  for (const auto& [name, sizes] : query.shapes) {
    if (!pinned.contains(name)) invalid_input("there is no input or output called \"{}\"", name);
    state_shape(*solve, pinned.at(name), sizes, Names::Shared);
    solve_or_explain(solve->solver);
  }
  solve->solver.renew_visits();
  solve_or_explain(solve->solver);
  return solve;
}

std::unique_ptr<DeclaredSolve> solve_facts(const Graph& graph, const ShapeQuery& query) {
  try {
    return solve_facts(graph, query, Names::Shared);
  } catch (const Error& error) {
    if (!query.shapes.empty()) throw;
    std::unique_ptr<DeclaredSolve> solve;
    try {
      solve = solve_facts(graph, query, Names::Separate);
    } catch (const Error&) {
      throw Error(error);
    }
    solve->warnings.push_back(fmt::format(
        "the inputs use one name for sizes that differ, so each has its own symbol: {}", error.what()));
    return solve;
  }
}

/// Returns false after adding to `refuted`, when the solve is spoilt.
bool take_claims(DeclaredSolve& solve, const std::vector<ModelClaim>& claims,
                 std::map<ValueId, std::string>& refuted) {
  std::size_t skipped = 0;
  for (const ModelClaim& claim : claims) {
    if (const auto found = refuted.find(claim.value); found != refuted.end()) {
      solve.warnings.push_back(found->second);
      if (++skipped < kMaxRefutedClaims) continue;
      solve.warnings.emplace_back("so many declared shapes are wrong that the rest are ignored");
      break;
    }
    try {
      take_claim(solve, claim);
      solve_or_explain(solve.solver);
    } catch (const Error& error) {
      refuted[claim.value] =
          fmt::format("{}, which cannot hold: {}", describe(solve.solver.graph(), claim), error.what());
      return false;
    }
  }
  return true;
}

/// Visits the nodes that so many claims reached that they stopped following them. Returns the contradiction,
/// if there is one, for which no single claim can be blamed.
std::optional<std::string> catch_up(Solver& solver) {
  try {
    solver.renew_visits();
    solver.solve();
    return std::nullopt;
  } catch (const Error& error) {
    return explain_contradiction(solver, error);
  }
}

}  // namespace

std::unique_ptr<DeclaredSolve> solve_declared(const Graph& graph, const ShapeQuery& query) {
  const std::vector<ModelClaim> claims = claims_of(graph);
  std::map<ValueId, std::string> refuted;
  for (;;) {
    std::unique_ptr<DeclaredSolve> solve = solve_facts(graph, query);
    if (!take_claims(*solve, claims, refuted)) continue;
    if (const std::optional<std::string> contradiction = catch_up(solve->solver)) {
      solve = solve_facts(graph, query);
      solve->warnings.push_back("the declared shapes cannot all hold, so they are ignored: " +
                                *contradiction);
    }
    solve->symbols.require_pins_used();
    return solve;
  }
}

}  // namespace sardonyx
