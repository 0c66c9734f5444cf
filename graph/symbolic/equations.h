// Taking in statements about sizes. An equation is solved for its least important symbol where that can be
// done. Otherwise it narrows the bounds of its symbols, and is kept as a condition:
//
//   12*batch*x == 768*batch   solves x as 64
//   (height+1)//2 == 5        narrows height to 9 or 10
//   height*width == 12        narrows both to at most 12, and is kept
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/printable.h"
#include "graph/symbolic/polynomial.h"
#include "sardonyx/error.h"

namespace sardonyx {

/// A statement that cannot hold, with the two sizes that stand against each other.
class Clash : public Error {
 public:
  Clash(const std::string& message, Dim a, Dim b)
      : Error(ErrorKind::InvalidInput, printable(message)), a(a), b(b) {}

  Dim a;
  Dim b;
  /// Set by a broadcast, whose message shows the shapes: the result's axis, and that counted from the end.
  std::optional<int> axis;
  int axis_from_end = 0;
};

struct Condition {
  enum class Kind { Equal, AtMost, OneOrEqual, Broadcastable };

  Kind kind;
  Dim a;
  Dim b;
};

/// Each statement throws `Clash` when it cannot hold.
class Equations {
 public:
  /// The symbols that the pool has so far are frozen: never solved or narrowed.
  explicit Equations(DimPool& pool) : first_free_symbol_(pool.symbol_count()) {}

  /// For use after `DimPool::clear`.
  void clear();

  void unify(Dim a, Dim b, std::string_view why);
  void require_at_most(Dim a, Dim b, std::string_view why);
  void require_size(Dim size);
  /// `size` is 1 or `result`.
  void require_broadcasts_to(Dim size, Dim result);
  /// States that the two broadcast together, and returns the result.
  Dim broadcast_together(Dim a, Dim b);

  /// The inequalities that expressions have been simplified with, which rules may therefore no longer state.
  const std::vector<Condition>& remembered() const { return remembered_; }

  int first_free_symbol() const { return first_free_symbol_; }
  bool is_free(const Symbol& symbol) const { return symbol.id() >= first_free_symbol_; }

  // The caller empties these two.

  std::vector<Symbol*> changed_symbols;
  /// What was stated but is not captured by solutions and bounds.
  std::vector<Condition> conditions;

 private:
  struct Solution {
    Symbol* symbol;
    Dim value;
  };

  std::optional<Solution> solve_directly(Dim a, Dim b) const;
  std::optional<Solution> solve(Dim zero) const;
  bool order_operands(Dim extremum, Dim chosen, std::string_view why);
  void remember_inequality(Dim a, Dim b);
  void note_change(Symbol& symbol);

  // These return false for a contradiction.
  bool bind(const Solution& solution);
  bool confine(Dim dim, Interval target);
  bool narrow(Symbol& symbol, Interval target);
  bool trim_to_roots(Dim zero);

  int first_free_symbol_;
  std::vector<Condition> remembered_;
};

}  // namespace sardonyx
