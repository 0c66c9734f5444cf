#include "graph/symbolic/polynomial.h"

#include <algorithm>

namespace sardonyx {
namespace {

constexpr int kMaxWeight = 160;
constexpr int kFirstCompoundId = 1 << 30;

std::size_t mix(std::size_t hash, uint64_t value) { return (hash ^ value) * 0x100000001b3 + (hash >> 29); }

std::size_t hash_of(const Terms& terms) {
  std::size_t hash = terms.size();
  for (const Term& term : terms) {
    hash = mix(hash, term.coefficient);
    for (const Atom* factor : term.factors) hash = mix(hash, factor->id);
  }
  return hash;
}

/// Adds up like terms and drops zeros. Fails on overflow, and on a coefficient that could not be negated.
bool collect(Terms& terms) {
  std::ranges::sort(terms, term_precedes);
  Term* like = nullptr;
  for (Term& term : terms) {
    if (!like || like->factors != term.factors) {
      like = &term;
      continue;
    }
    if (__builtin_add_overflow(like->coefficient, term.coefficient, &like->coefficient)) return false;
    term.coefficient = 0;
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  return std::ranges::none_of(
      terms, [](const Term& term) { return term.coefficient == Interval{}.low && !term.factors.empty(); });
}

void take_in(Polynomial& polynomial, const Atom& factor) {
  ++polynomial.weight;
  if (factor.symbol) polynomial.symbols.push_back(factor.symbol);
  for (const Dim operand : factor.operands) {
    polynomial.weight += operand.is_known() ? 1 : operand.polynomial()->weight;
    for (Symbol* symbol : symbols_of(operand)) polynomial.symbols.push_back(symbol);
  }
}

}  // namespace

Symbol& DimPool::add_symbol(SymbolKind kind, Interval bounds, std::string name) {
  if (symbol_count_ == std::ssize(symbols_)) {
    Symbol& added = symbols_.emplace_back();
    added.atom = {.id = symbol_count_, .symbol = &added};
    added.polynomial = {.pool = this, .terms = {{1, {&added.atom}}}, .symbols = {&added}, .weight = 2};
  }
  Symbol& symbol = symbols_[symbol_count_++];
  symbol.kind = kind;
  symbol.name = std::move(name);
  symbol.bounds = bounds;
  symbol.slacks.clear();
  symbol.depth = depth;
  symbol.changed_at = 0;
  symbol.times_narrowed = 0;
  symbol.polynomial.successor.reset();
  return symbol;
}

Dim DimPool::sum(Terms terms) {
  if (!collect(terms)) return unknown();
  if (terms.empty()) return 0;
  const auto& [coefficient, factors] = terms.front();
  if (factors.empty()) return coefficient;
  if (terms.size() == 1 && coefficient == 1 && factors.size() == 1 && factors[0]->symbol) {
    return factors[0]->symbol->dim();
  }
  return intern(std::move(terms));
}

Dim DimPool::intern(Terms terms) {
  const std::size_t hash = hash_of(terms);
  for (auto [entry, end] = polynomials_.equal_range(hash); entry != end; ++entry) {
    if (entry->second.terms == terms) return Dim::of(entry->second);
  }
  Polynomial made{.pool = this, .terms = std::move(terms)};
  for (const Term& term : made.terms) {
    ++made.weight;
    for (const Atom* factor : term.factors) take_in(made, *factor);
  }
  if (made.weight > kMaxWeight) return unknown(Dim::of(made).bounds());
  std::ranges::sort(made.symbols, {}, &Symbol::id);
  made.symbols.erase(std::ranges::unique(made.symbols).begin(), made.symbols.end());
  return Dim::of(polynomials_.emplace(hash, std::move(made))->second);
}

Dim DimPool::atom(AtomKind kind, Dims operands) {
  auto hash = static_cast<std::size_t>(kind);
  for (const Dim operand : operands) {
    hash = mix(hash, operand.known().value_or(reinterpret_cast<std::intptr_t>(operand.polynomial())));
  }
  for (auto [entry, end] = atoms_.equal_range(hash); entry != end; ++entry) {
    if (entry->second.kind == kind && entry->second.operands == operands) return to_dim(*this, entry->second);
  }
  const int id = kFirstCompoundId + static_cast<int>(atoms_.size());
  return to_dim(*this, atoms_.emplace(hash, Atom{kind, id, std::move(operands)})->second);
}

void DimPool::clear() {
  symbol_count_ = 0;
  if (!atoms_.empty()) atoms_.clear();
  if (!polynomials_.empty()) polynomials_.clear();
}

DimPool& pool_of(Dim a, Dim b) { return *(a.is_known() ? b : a).polynomial()->pool; }

Terms terms_of(Dim dim) {
  if (!dim.is_known()) return dim.polynomial()->terms;
  return dim == 0 ? Terms{} : Terms{{*dim.known(), {}}};
}

int64_t constant_term(Dim dim) {
  if (dim.is_known()) return *dim.known();
  const Term& last = dim.polynomial()->terms.back();
  return last.factors.empty() ? last.coefficient : 0;
}

std::span<Symbol* const> symbols_of(Dim dim) {
  if (dim.is_known()) return {};
  return dim.polynomial()->symbols;
}

bool mentions(Dim dim, const Symbol& symbol) { return std::ranges::count(symbols_of(dim), &symbol) != 0; }

bool has_symbol(Dim dim, SymbolKind kind) {
  return std::ranges::count(symbols_of(dim), kind, &Symbol::kind) != 0;
}

Dim to_dim(DimPool& pool, const Atom& atom) { return pool.sum({{1, {&atom}}}); }

const Atom* as_atom(Dim dim) {
  if (dim.is_known()) return nullptr;
  const Terms& terms = dim.polynomial()->terms;
  const bool is_lone = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
  return is_lone ? terms[0].factors[0] : nullptr;
}

Symbol* as_symbol(Dim dim) {
  const Atom* atom = as_atom(dim);
  return atom ? atom->symbol : nullptr;
}

bool atom_precedes(const Atom* a, const Atom* b) { return a->id < b->id; }

bool term_precedes(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  if (a.factors == b.factors) return a.coefficient < b.coefficient;
  return std::ranges::lexicographical_compare(a.factors, b.factors, atom_precedes);
}

bool dim_precedes(Dim a, Dim b) {
  if (a.is_known() || b.is_known()) return a.known() < b.known();
  return std::ranges::lexicographical_compare(a.polynomial()->terms, b.polynomial()->terms, term_precedes);
}

Linear split_by(Dim dim, const Atom& atom) {
  Terms slope;
  Terms rest;
  for (Term& term : terms_of(dim)) {
    const auto found = std::ranges::find(term.factors, &atom);
    const bool has_atom = found != term.factors.end();
    if (has_atom) term.factors.erase(found);
    (has_atom ? slope : rest).push_back(std::move(term));
  }
  return {pool_of(dim).sum(std::move(slope)), pool_of(dim).sum(std::move(rest))};
}

}  // namespace sardonyx
