#include "graph/symbolic/dim.h"

#include <algorithm>

#include "graph/symbolic/polynomial.h"

namespace sardonyx {
namespace {

/// Those of an atom of `kind`, or else `dim` alone.
Dims operands_of(AtomKind kind, Dim dim) {
  const Atom* atom = as_atom(dim);
  return atom && atom->kind == kind ? atom->operands : Dims{dim};
}

/// Of both, sorted and without repeats.
Dims united(Dims a, const Dims& b) {
  a.insert(a.end(), b.begin(), b.end());
  std::ranges::sort(a, dim_precedes);
  a.erase(std::ranges::unique(a).begin(), a.end());
  return a;
}

Dim extremum(AtomKind kind, Dim a, Dim b) {
  const auto beats = [kind](Dim winner, Dim loser) {
    return kind == AtomKind::Min ? certainly_at_most(winner, loser) : certainly_at_most(loser, winner);
  };
  if (beats(a, b)) return a;
  if (beats(b, a)) return b;
  // None beats another of its own side. Comparing those again would make the maximum of a long list cubic.
  Dims left = operands_of(kind, a), right = operands_of(kind, b);
  const auto drop_beaten = [&](Dims& losers, const Dims& winners) {
    std::erase_if(losers, [&](Dim loser) {
      return std::ranges::any_of(winners, [&](Dim winner) { return beats(winner, loser); });
    });
  };
  drop_beaten(right, left);
  drop_beaten(left, right);
  Dims kept = united(std::move(left), right);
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
  return pool_of(a).atom(AtomKind::Broadcast,
                         united(operands_of(AtomKind::Broadcast, a), operands_of(AtomKind::Broadcast, b)));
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
