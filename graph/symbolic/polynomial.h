// What a symbolic `Dim` is made of. 2*batch*((height+1)//2) - 1 is a polynomial of two terms. The factors of
// the first are two atoms: the symbol `batch`, and a floor division whose operands are again Dims.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/symbolic/dim.h"

namespace sardonyx {

class DimPool;
struct Symbol;

enum class AtomKind { Symbol, FloorDiv, Min, Max, Broadcast };

struct Atom {
  AtomKind kind = AtomKind::Symbol;
  /// Orders the factors of a term. Symbols come first, oldest first.
  int id = 0;
  Dims operands;
  Symbol* symbol = nullptr;
};

using Factors = std::vector<const Atom*>;

struct Term {
  int64_t coefficient = 0;
  /// In order, with repeats for powers. Empty for the constant term.
  Factors factors;

  friend bool operator==(const Term&, const Term&) = default;
};

using Terms = std::vector<Term>;

struct Polynomial {
  DimPool* pool = nullptr;
  /// Highest degree first, so any constant is last.
  Terms terms;
  /// Each symbol that occurs at any depth, once.
  std::vector<Symbol*> symbols;
  /// How many terms and factors it takes to write out.
  int weight = 0;

  /// What it was found to equal. For a lone symbol, this is the symbol's solution.
  mutable std::optional<Dim> successor;
  /// When, on the pool's clock, it was last seen to need no successor.
  mutable int64_t checked_at = 0;
};

/// From the least to the most important: an equation is solved for the least important symbol in it.
enum class SymbolKind { Unknown, DataDependent, AnonymousInput, NamedInput };

struct Symbol {
  SymbolKind kind = SymbolKind::Unknown;
  std::string name;
  Interval bounds;
  /// Expressions found not to be negative, such as 1024-past-seq, of which this is the newest symbol.
  Dims slacks;
  /// How many subgraphs deep it was made.
  int depth = 0;
  /// When, on the pool's clock, it was last solved or narrowed.
  int64_t changed_at = 0;
  int times_narrowed = 0;
  Atom atom;
  Polynomial polynomial;

  int id() const { return atom.id; }
  Dim dim() const { return Dim::of(polynomial); }
  bool is_solved() const { return polynomial.successor.has_value(); }
};

inline constexpr Interval kAnySize{.low = 0};
/// Symbolic reasoning leaves empty inputs out, or nothing could be cancelled.
inline constexpr Interval kInputSize{.low = 1};

/// Owns symbols and expressions, and keeps one copy of each so that they compare by address.
class DimPool {
 public:
  DimPool() = default;
  DimPool(const DimPool&) = delete;
  DimPool& operator=(const DimPool&) = delete;

  Symbol& add_symbol(SymbolKind kind, Interval bounds, std::string name = {});
  Dim unknown(Interval bounds = {}) { return add_symbol(SymbolKind::Unknown, bounds).dim(); }
  int symbol_count() const { return symbol_count_; }

  /// The sum of `terms`. One that overflows or is too long to be of use becomes an unknown, which bounds the
  /// cost of every operation.
  Dim sum(Terms terms);
  /// The atom as it is given, without simplifying.
  Dim atom(AtomKind kind, Dims operands);

  void note_change(Symbol& symbol) { symbol.changed_at = ++clock_; }
  int64_t now() const { return clock_; }

  /// Invalidates every Dim, and keeps the symbols' memory.
  void clear();

  /// How many subgraphs deep the solver is.
  int depth = 0;

 private:
  Dim intern(Terms terms);

  std::deque<Symbol> symbols_;
  int symbol_count_ = 0;
  // Both by hash.
  std::unordered_multimap<std::size_t, Atom> atoms_;
  std::unordered_multimap<std::size_t, Polynomial> polynomials_;
  int64_t clock_ = 0;
};

/// The pool of whichever is not an integer.
DimPool& pool_of(Dim a, Dim b = 0);
Terms terms_of(Dim dim);
int64_t constant_term(Dim dim);
std::span<Symbol* const> symbols_of(Dim dim);
bool mentions(Dim dim, const Symbol& symbol);
bool has_symbol(Dim dim, SymbolKind kind);
inline bool has_unknown(Dim dim) { return has_symbol(dim, SymbolKind::Unknown); }
Dim to_dim(DimPool& pool, const Atom& atom);
/// Null unless `dim` is exactly one atom, or one symbol.
const Atom* as_atom(Dim dim);
Symbol* as_symbol(Dim dim);

/// The orders in which factors, terms and the operands of an atom are kept.
bool atom_precedes(const Atom* a, const Atom* b);
bool term_precedes(const Term& a, const Term& b);
bool dim_precedes(Dim a, Dim b);

/// A polynomial seen as `slope * atom + rest`, where no term of `rest` has the atom as a factor.
struct Linear {
  Dim slope;
  Dim rest;
};
Linear split_by(Dim dim, const Atom& atom);

/// The largest term that divides every one of `terms`. Its coefficient is positive.
Term common_factor(const Terms& terms);
/// `a / b`, if that is a polynomial.
std::optional<Dim> divide_exactly(Dim a, Dim b);

/// `dim` with solved symbols substituted, and simplified as far as the present bounds allow.
Dim resolved(Dim dim);
Dims resolved(Dims dims);

}  // namespace sardonyx
