// Bringing an expression up to date. Each polynomial remembers its successor, as in a union-find structure,
// so the work is done once. Solutions can chain through a whole graph, hence the explicit stack.
#include <algorithm>
#include <utility>

#include "graph/symbolic/polynomial.h"

namespace sardonyx {
namespace {

bool has_successor(Dim dim) { return !dim.is_known() && dim.polynomial()->successor; }

Dim last_successor(Dim dim) {
  Dim last = dim;
  while (has_successor(last)) last = *last.polynomial()->successor;
  while (has_successor(dim)) dim = *std::exchange(dim.polynomial()->successor, last);
  return last;
}

bool is_stale(Dim dim) {
  if (dim.is_known() || as_symbol(dim)) return false;
  return std::ranges::any_of(symbols_of(dim), [&](const Symbol* symbol) {
    return symbol->changed_at > dim.polynomial()->checked_at;
  });
}

Dim rebuild(Dim dim);

Dim rebuild(const Atom& atom) {
  if (atom.symbol) return last_successor(atom.symbol->dim());
  Dim result = rebuild(atom.operands[0]);
  for (const Dim operand : std::span(atom.operands).subspan(1)) {
    switch (atom.kind) {
      case AtomKind::Min: result = min(result, rebuild(operand)); break;
      case AtomKind::Max: result = max(result, rebuild(operand)); break;
      case AtomKind::Broadcast: result = broadcast(result, rebuild(operand)); break;
      default: result = floor_div(result, rebuild(operand));
    }
  }
  return result;
}

/// Computes `dim` again from the solutions of its symbols, which must be up to date.
Dim rebuild(Dim dim) {
  if (dim.is_known()) return dim;
  Dim sum = 0;
  for (const Term& term : dim.polynomial()->terms) {
    Dim product = term.coefficient;
    for (const Atom* factor : term.factors) product = product * rebuild(*factor);
    sum = sum + product;
  }
  return sum;
}

void refresh(Dim dim) {
  const Dim fresh = rebuild(dim);
  dim.polynomial()->successor = fresh;
  if (fresh.is_known()) return;
  fresh.polynomial()->successor.reset();
  fresh.polynomial()->checked_at = pool_of(fresh).now();
}

}  // namespace

Dim resolved(Dim dim) {
  dim = last_successor(dim);
  if (!is_stale(dim)) return dim;
  for (Dims pending{dim}; !pending.empty();) {
    const Dim next = last_successor(pending.back());
    if (!is_stale(next)) {
      pending.pop_back();
      continue;
    }
    const std::size_t waiting = pending.size();
    for (const Symbol* symbol : symbols_of(next)) {
      if (is_stale(last_successor(symbol->dim()))) pending.push_back(symbol->dim());
    }
    if (pending.size() == waiting) refresh(next);
  }
  return last_successor(dim);
}

Dims resolved(Dims dims) {
  for (Dim& dim : dims) {
    if (!dim.is_known()) dim = resolved(dim);
  }
  return dims;
}

}  // namespace sardonyx
