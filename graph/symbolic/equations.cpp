#include "graph/symbolic/equations.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/symbolic/dim_bounds.h"

namespace sardonyx {
namespace {

/// Bounds can creep for ever, so only the first few steps count as news.
constexpr int kMaxReportedNarrowings = 16;
/// A symbol with at most this many values left has them tried one by one.
constexpr int64_t kMaxTriedValues = 64;
constexpr std::size_t kMaxSlacks = 4;
constexpr std::string_view kMustBroadcast = "sizes must be equal or 1 to broadcast";

[[noreturn]] void throw_unequal(Dim a, Dim b, std::string_view why) {
  for (const auto& [open, other] : {std::pair(a, b), std::pair(b, a)}) {
    const Symbol* symbol = as_symbol(open);
    if (!symbol || !other.is_known() || symbol->bounds.contains(*other.known())) continue;
    const bool is_below = other.known() < symbol->bounds.low;
    throw Clash(fmt::format("{}: {} would be {}, but must be at {} {}", why,
                            symbol->name.empty() ? "a size" : symbol->name, to_string(other),
                            is_below ? "least" : "most", is_below ? symbol->bounds.low : symbol->bounds.high),
                a, b);
  }
  throw Clash(fmt::format("{}: {} is not {}", why, to_string(a), to_string(b)), a, b);
}

/// Something that is 0 exactly when `zero` is.
Dim cancel_factors(Dim zero) {
  if (zero.is_known()) return zero;
  DimPool& pool = pool_of(zero);
  Term common = common_factor(zero.polynomial()->terms);
  std::erase_if(common.factors, [&](const Atom* factor) { return may_equal(to_dim(pool, *factor), 0); });
  return divide_exactly(zero, pool.sum({common})).value_or(zero);
}

bool has_negative_term(Dim dim) {
  return std::ranges::any_of(terms_of(dim), [](const Term& term) { return term.coefficient < 0; });
}

/// The value of `symbol` that makes `zero` 0. With `may_round`, whatever divides for that is taken on trust.
std::optional<Dim> isolate(Dim zero, const Symbol& symbol, bool may_round) {
  const auto [slope, rest] = split_by(zero, symbol.atom);
  if (mentions(slope, symbol) || mentions(rest, symbol) || rest == kNoLow || may_equal(slope, 0))
    return std::nullopt;
  if (const std::optional<Dim> exact = divide_exactly(-rest, slope)) return exact;
  if (!may_round) return std::nullopt;
  return certainly_at_most(slope, 0) ? floor_div(rest, -slope) : floor_div(-rest, slope);
}

bool is_one_whenever(Dim dim, Dim other_is_one) {
  return bounds_assuming(dim, implied_bounds(other_is_one, exactly(1))) == exactly(1);
}

}  // namespace

void Equations::clear() {
  changed_symbols.clear();
  conditions.clear();
  remembered_.clear();
}

void Equations::unify(Dim a, Dim b, std::string_view why) {
  if (a == b) return;
  a = resolved(a);
  b = resolved(b);
  if (a == b) return;
  if (const std::optional<Solution> direct = solve_directly(a, b)) {
    if (!bind(*direct)) throw_unequal(a, b, why);
    return;
  }
  if (!may_equal(a, b)) throw_unequal(a, b, why);
  if (order_operands(a, b, why) || order_operands(b, a, why)) return;
  const Dim zero = cancel_factors(a - b);
  const std::optional<Solution> solution = solve(zero);
  const bool holds = solution ? bind(*solution) : confine(zero, exactly(0)) && trim_to_roots(resolved(zero));
  if (!holds || !may_equal(resolved(a), resolved(b))) throw_unequal(a, b, why);
  if (resolved(a) != resolved(b)) conditions.push_back({Condition::Kind::Equal, a, b});
}

void Equations::require_at_most(Dim a, Dim b, std::string_view why) {
  a = resolved(a);
  b = resolved(b);
  if (at_most_within_bounds(a, b)) return;
  if ((a.is_known() && b.is_known()) || !confine(b - a, kAnySize)) {
    throw Clash(fmt::format("{}: {} is more than {}", why, to_string(a), to_string(b)), a, b);
  }
  conditions.push_back({Condition::Kind::AtMost, a, b});
  remember_inequality(resolved(a), resolved(b));
}

/// Bounds cannot hold past+seq <= 1024, which is what makes min(past+seq, 1024) simple.
void Equations::remember_inequality(Dim a, Dim b) {
  if (certainly_at_most(a, b) || (a.is_known() && b.is_known())) return;
  const Dim slack = b - a;
  if (symbols_of(slack).size() < 2 || has_unknown(slack)) return;
  Symbol& newest = *symbols_of(slack).back();
  if (!is_free(newest) || newest.slacks.size() == kMaxSlacks) return;
  newest.slacks.push_back(slack);
  remembered_.push_back({Condition::Kind::AtMost, a, b});
  note_change(newest);
}

void Equations::require_size(Dim size) {
  if (!confine(resolved(size), kAnySize)) {
    throw Clash(fmt::format("a size cannot be negative, as {} is", to_string(resolved(size))), size, 0);
  }
}

void Equations::require_broadcasts_to(Dim size, Dim result) {
  size = resolved(size);
  result = resolved(result);
  if (size == result || size == 1) return;
  if (!may_equal(size, 1) || is_one_whenever(result, size)) {
    unify(size, result, kMustBroadcast);
  } else if (!may_equal(size, result)) {
    unify(size, 1, kMustBroadcast);
  } else {
    const auto [low, high] = result.bounds();
    if (!confine(size, {std::min<int64_t>(low, 1), std::max<int64_t>(high, 1)})) {
      throw_unequal(size, result, kMustBroadcast);
    }
    conditions.push_back({Condition::Kind::OneOrEqual, size, result});
  }
}

Dim Equations::broadcast_together(Dim a, Dim b) {
  a = resolved(a);
  b = resolved(b);
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  const auto prevails = [](Dim size, Dim other) {
    return !may_equal(size, 1) || is_one_whenever(other, size);
  };
  const bool a_prevails = prevails(a, b);
  const bool b_prevails = prevails(b, a);
  if (a_prevails && b_prevails) {
    unify(a, b, kMustBroadcast);
    return b.is_known() ? b : a;
  }
  if (a_prevails || b_prevails) {
    if (b_prevails) std::swap(a, b);
    require_broadcasts_to(b, a);
    return a;
  }
  const Dim result = broadcast(a, b);
  if (result != a && result != b) conditions.push_back({Condition::Kind::Broadcastable, a, b});
  return result;
}

/// The commonest equation by far has a lone unknown on one side, and needs no algebra.
std::optional<Equations::Solution> Equations::solve_directly(Dim a, Dim b) const {
  std::optional<Solution> best;
  for (const auto& [side, other] : {std::pair(a, b), std::pair(b, a)}) {
    Symbol* symbol = as_symbol(side);
    if (!symbol || symbol->kind != SymbolKind::Unknown || !is_free(*symbol) || mentions(other, *symbol))
      continue;
    if (!best || symbol->id() > best->symbol->id()) best = {symbol, other};
  }
  return best;
}

std::optional<Equations::Solution> Equations::solve(Dim zero) const {
  std::vector<Symbol*> candidates;
  for (Symbol* symbol : symbols_of(zero)) {
    if (!is_free(*symbol) || (!candidates.empty() && symbol->kind > candidates[0]->kind)) continue;
    if (!candidates.empty() && symbol->kind < candidates[0]->kind) candidates.clear();
    candidates.push_back(symbol);
  }
  const bool may_round = candidates.size() == 1 && candidates[0]->kind == SymbolKind::Unknown;
  // The newest symbol gives way, except that total = past+seq reads better than seq = total-past.
  std::optional<Solution> best;
  for (Symbol* symbol : candidates) {
    const std::optional<Dim> value = isolate(zero, *symbol, may_round);
    if (value && (!best || has_negative_term(best->value) || !has_negative_term(*value)))
      best = {symbol, *value};
  }
  return best;
}

/// min(seq, 512) == seq says that seq <= 512. False if the equation is not of that form.
bool Equations::order_operands(Dim extremum, Dim chosen, std::string_view why) {
  const Atom* atom = as_atom(extremum);
  if (!atom || (atom->kind != AtomKind::Min && atom->kind != AtomKind::Max)) return false;
  if (std::ranges::count(atom->operands, chosen) == 0) return false;
  const bool is_min = atom->kind == AtomKind::Min;
  for (const Dim other : atom->operands)
    require_at_most(is_min ? chosen : other, is_min ? other : chosen, why);
  return true;
}

bool Equations::bind(const Solution& solution) {
  Symbol& symbol = *solution.symbol;
  if (!confine(solution.value, symbol.bounds)) return false;
  symbol.bounds = intersect(symbol.bounds, solution.value.bounds());
  symbol.polynomial.successor = solution.value;
  note_change(symbol);
  return true;
}

void Equations::note_change(Symbol& symbol) {
  symbol.polynomial.pool->note_change(symbol);
  if (symbol.is_solved() || ++symbol.times_narrowed <= kMaxReportedNarrowings)
    changed_symbols.push_back(&symbol);
}

bool Equations::confine(Dim dim, Interval target) {
  const Interval bounds = dim.bounds();
  if (is_within(bounds, target)) return true;
  if (is_empty(intersect(bounds, target))) return false;
  return std::ranges::all_of(implied_bounds(dim, target), [&](const SymbolBounds& implied) {
    return narrow(*implied.symbol, implied.bounds);
  });
}

bool Equations::narrow(Symbol& symbol, Interval target) {
  const Interval bounds = intersect(symbol.bounds, target);
  if (is_empty(bounds)) return false;
  if (bounds == symbol.bounds || !is_free(symbol) || symbol.is_solved()) return true;
  if (bounds.low == bounds.high) return bind({&symbol, bounds.low});
  symbol.bounds = bounds;
  note_change(symbol);
  return true;
}

bool Equations::trim_to_roots(Dim zero) {
  if (symbols_of(zero).size() != 1) return true;
  Symbol& symbol = *symbols_of(zero)[0];
  Interval roots = symbol.bounds;
  if ((roots - roots).high >= kMaxTriedValues) return true;
  const auto is_root = [&](int64_t value) {
    const SymbolBounds assumed{&symbol, exactly(value)};
    return bounds_assuming(zero, {&assumed, 1}).contains(0);
  };
  while (!is_empty(roots) && !is_root(roots.low)) ++roots.low;
  while (!is_empty(roots) && !is_root(roots.high)) --roots.high;
  return narrow(symbol, roots);
}

}  // namespace sardonyx
