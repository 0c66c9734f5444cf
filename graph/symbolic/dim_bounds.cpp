#include "graph/symbolic/dim_bounds.h"

#include <algorithm>

namespace sardonyx {
namespace {

using Assumed = std::span<const SymbolBounds>;

Interval combine(AtomKind kind, Interval a, Interval b) {
  if (kind == AtomKind::FloorDiv) return floor_div(a, b);
  const auto [lower, higher] = std::minmax(a.low, b.low);
  if (kind == AtomKind::Min) return {lower, std::min(a.high, b.high)};
  // A broadcast is a maximum, except that 0 wins over 1.
  return {kind == AtomKind::Broadcast && lower < 1 ? lower : higher, std::max(a.high, b.high)};
}

Interval atom_bounds(const Atom& atom, Assumed assumed = {}) {
  Interval bounds = atom.symbol ? atom.symbol->bounds : bounds_assuming(atom.operands[0], assumed);
  for (std::size_t i = 1; i < atom.operands.size(); ++i) {
    bounds = combine(atom.kind, bounds, bounds_assuming(atom.operands[i], assumed));
  }
  for (const SymbolBounds& assumption : assumed) {
    if (assumption.symbol == atom.symbol) bounds = intersect(bounds, assumption.bounds);
  }
  return bounds;
}

Interval term_bounds(const Term& term, Assumed assumed = {}) {
  Interval bounds = exactly(term.coefficient);
  for (const Atom* factor : term.factors) bounds = bounds * atom_bounds(*factor, assumed);
  return bounds;
}

void imply(Dim dim, Interval target, std::vector<SymbolBounds>& found);

/// Whether `operand` is the only one of a minimum or maximum that can give a result in `target`.
bool decides(const Atom& atom, Dim operand, Interval target) {
  return std::ranges::all_of(atom.operands, [&](Dim other) {
    return other == operand || is_empty(intersect(other.bounds(), target));
  });
}

void imply_for_atom(const Atom& atom, Interval target, std::vector<SymbolBounds>& found) {
  if (is_within(atom_bounds(atom), target)) return;
  if (atom.symbol) {
    found.push_back({atom.symbol, target});
  } else if (atom.kind == AtomKind::FloorDiv) {
    const Interval divisor = atom.operands[1].bounds();
    if (divisor.low >= 1)
      imply(atom.operands[0], target * divisor + Interval{0, (divisor - exactly(1)).high}, found);
  } else {
    Interval each{std::min<int64_t>(target.low, 1), std::max<int64_t>(target.high, 1)};
    if (atom.kind == AtomKind::Min) each = {.low = target.low};
    if (atom.kind == AtomKind::Max) each = {.high = target.high};
    for (const Dim operand : atom.operands)
      imply(operand, decides(atom, operand, target) ? target : each, found);
  }
}

void imply_for_term(const Term& term, Interval target, std::vector<SymbolBounds>& found) {
  for (std::size_t i = 0; i < term.factors.size(); ++i) {
    Term others = term;
    others.factors.erase(others.factors.begin() + i);
    imply_for_atom(*term.factors[i], missing_factor(target, term_bounds(others)), found);
  }
}

void imply(Dim dim, Interval target, std::vector<SymbolBounds>& found) {
  if (dim.is_known()) return;
  const Terms& terms = dim.polynomial()->terms;
  std::vector<Interval> after(terms.size(), exactly(0));
  for (std::size_t i = terms.size() - 1; i > 0; --i) after[i - 1] = after[i] + term_bounds(terms[i]);
  Interval before = exactly(0);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    imply_for_term(terms[i], target - (before + after[i]), found);
    before = before + term_bounds(terms[i]);
  }
}

}  // namespace

Interval Dim::bounds() const { return bounds_assuming(*this, {}); }

Interval bounds_assuming(Dim dim, Assumed assumed) {
  if (dim.is_known()) return exactly(*dim.known());
  Interval bounds = exactly(0);
  for (const Term& term : dim.polynomial()->terms) bounds = bounds + term_bounds(term, assumed);
  return bounds;
}

std::vector<SymbolBounds> implied_bounds(Dim dim, Interval target) {
  std::vector<SymbolBounds> found;
  imply(dim, target, found);
  return found;
}

}  // namespace sardonyx
