#include "graph/symbolic/dim.h"

#include <algorithm>

#include "graph/symbolic/polynomial.h"

namespace sardonyx {
namespace {

/// The operands of both, looking inside those that are atoms of `kind`, sorted and without repeats.
Dims flatten(AtomKind kind, Dim a, Dim b) {
  Dims operands;
  for (const Dim dim : {a, b}) {
    if (const Atom* atom = as_atom(dim); atom && atom->kind == kind) {
      operands.insert(operands.end(), atom->operands.begin(), atom->operands.end());
    } else {
      operands.push_back(dim);
    }
  }
  std::ranges::sort(operands, dim_precedes);
  operands.erase(std::ranges::unique(operands).begin(), operands.end());
  return operands;
}

Dim extremum(AtomKind kind, Dim a, Dim b) {
  const auto beats = [kind](Dim winner, Dim loser) {
    return kind == AtomKind::Min ? certainly_at_most(winner, loser) : certainly_at_most(loser, winner);
  };
  if (beats(a, b)) return a;
  if (beats(b, a)) return b;
  Dims operands = flatten(kind, a, b), kept;
  // Comparing every pair again as each joins would make the maximum of a long list cubic.
  constexpr std::size_t kMostCompared = 8;
  if (operands.size() > kMostCompared) return pool_of(a, b).atom(kind, std::move(operands));
  for (const Dim operand : operands) {
    if (std::ranges::any_of(kept, [&](Dim other) { return beats(other, operand); })) continue;
    std::erase_if(kept, [&](Dim other) { return beats(operand, other); });
    kept.push_back(operand);
  }
  return kept.size() == 1 ? kept[0] : pool_of(a, b).atom(kind, std::move(kept));
}

}  // namespace

Dim operator+(Dim a, Dim b) {
  if (a.is_known() && b.is_known()) return checked_add(*a.known(), *b.known());
  if (a == 0) return b;
  if (b == 0) return a;
  Terms terms = terms_of(a);
  for (Term& term : terms_of(b)) terms.push_back(std::move(term));
  return pool_of(a, b).sum(std::move(terms));
}

Dim operator-(Dim a, Dim b) {
  if (a == b) return 0;
  if (b != Interval{}.low) return a + -b;
  // The lowest integer has no negative.
  return a + Interval{}.high + 1;
}

Dim operator-(Dim a) { return a * -1; }

Dim operator*(Dim a, Dim b) {
  if (a.is_known() && b.is_known()) return checked_multiply(*a.known(), *b.known());
  if (a == 1) return b;
  if (b == 1) return a;
  DimPool& pool = pool_of(a, b);
  const Terms right_terms = terms_of(b);
  Terms terms;
  for (const Term& left : terms_of(a)) {
    for (const Term& right : right_terms) {
      Term& term = terms.emplace_back();
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient))
        return pool.unknown();
      term.factors.resize(left.factors.size() + right.factors.size());
      std::ranges::merge(left.factors, right.factors, term.factors.begin(), atom_precedes);
    }
  }
  return pool.sum(std::move(terms));
}

Dim min(Dim a, Dim b) { return extremum(AtomKind::Min, a, b); }

Dim max(Dim a, Dim b) { return extremum(AtomKind::Max, a, b); }

Dim broadcast(Dim a, Dim b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_known()) return a;
  if (b.is_known()) return b;
  if (!may_equal(a, 1)) return a;
  if (!may_equal(b, 1)) return b;
  return pool_of(a).atom(AtomKind::Broadcast, flatten(AtomKind::Broadcast, a, b));
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim dim : dims) result = result * dim;
  return result;
}

Dims to_dims(ShapeView shape) { return {shape.begin(), shape.end()}; }

std::optional<Shape> known_shape(std::span<const Dim> dims) {
  if (!std::ranges::all_of(dims, &Dim::is_known)) return std::nullopt;
  Shape shape(dims.size());
  std::ranges::transform(dims, shape.begin(), [](Dim dim) { return *dim.known(); });
  return shape;
}

}  // namespace sardonyx
