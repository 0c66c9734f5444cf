// Proving inequalities. Bounds alone cannot show that min(seq, 512) <= seq or that h//2 <= h, because they
// forget that both sides move together. So an atom is replaced by what is known of it, a few times over.
#include <algorithm>

#include "graph/symbolic/dim_bounds.h"

namespace sardonyx {
namespace {

constexpr int kMaxProofSteps = 24;
/// No tensor has a size this large. Slices use such numbers to mean "the end".
constexpr int64_t kBeyondAnySize = int64_t{1} << 62;

class Prover {
 public:
  explicit Prover(bool uses_slacks) : uses_slacks_(uses_slacks) {}

  bool is_at_most(Dim a, Dim b) {
    if (a.is_known() && b.is_known()) return a.known() <= b.known();
    if (a == b || a == kNoLow || b == kNoHigh) return true;
    const Interval gap = exactly(constant_term(b)) - exactly(constant_term(a));
    return (gap.low >= kBeyondAnySize && !has_unknown(a) && !has_unknown(b)) || is_nonnegative(b - a);
  }

 private:
  bool is_nonnegative(Dim dim) {
    const Interval bounds = dim.bounds();
    if (bounds.low >= 0) return true;
    if (bounds.high < 0 || --steps_left_ < 0) return false;
    if (uses_slacks_ && exceeds_a_slack(dim)) return true;
    const Terms& terms = dim.polynomial()->terms;
    const Factors& leading = terms.front().factors;
    if (leading.size() > 1) return holds_as_factor_grows(dim, *leading.front());
    // The newest atom is the outermost.
    const Term& last = terms[terms.size() - (terms.back().factors.empty() ? 2 : 1)];
    const Atom& atom = *last.factors.front();
    if (atom.symbol) return false;
    const Linear linear = split_by(dim, atom);
    return atom.kind == AtomKind::FloorDiv ? holds_for_quotient(atom, linear)
                                           : holds_for_choice(atom, linear);
  }

  static bool exceeds_a_slack(Dim dim) {
    return std::ranges::any_of(symbols_of(dim), [&](const Symbol* symbol) {
      return std::ranges::any_of(symbol->slacks, [&](Dim slack) { return (dim - slack).bounds().low >= 0; });
    });
  }

  /// It holds at the factor's lowest value, and the slope is not negative.
  bool holds_as_factor_grows(Dim dim, const Atom& factor) {
    const int64_t low = to_dim(pool_of(dim), factor).bounds().low;
    if (low == kNoLow) return false;
    const auto [slope, rest] = split_by(dim, factor);
    if (slope.is_known()) return false;
    return is_nonnegative(slope) && is_nonnegative(slope * low + rest);
  }

  /// k*(x//k) is between x-(k-1) and x.
  bool holds_for_quotient(const Atom& atom, const Linear& linear) {
    const Dim divisor = atom.operands[1];
    if (!divisor.is_known() || !is_small(divisor) || !is_small(linear.slope) || !is_small(linear.rest))
      return false;
    const Dim worst = linear.slope.known() > 0 ? atom.operands[0] - (divisor - 1) : atom.operands[0];
    return is_nonnegative(linear.slope * worst + (linear.rest * divisor + (divisor - 1)));
  }

  /// The atom equals one of its operands, and a minimum or maximum is also bounded by each.
  bool holds_for_choice(const Atom& atom, const Linear& linear) {
    const auto holds = [&](Dim operand) {
      return is_small(operand) && is_small(linear.slope) && is_small(linear.rest) &&
             is_nonnegative(linear.slope * operand + linear.rest);
    };
    const bool one_suffices = atom.kind == (linear.slope.known() > 0 ? AtomKind::Max : AtomKind::Min);
    return one_suffices ? std::ranges::any_of(atom.operands, holds)
                        : std::ranges::all_of(atom.operands, holds);
  }

  /// Arithmetic on integers throws when it overflows, and a failed proof must not.
  static bool is_small(Dim dim) {
    return Interval{-(1LL << 31), 1LL << 31}.contains(dim.known().value_or(0));
  }

  bool uses_slacks_;
  int steps_left_ = kMaxProofSteps;
};

}  // namespace

bool certainly_at_most(Dim a, Dim b) { return Prover(/*uses_slacks=*/true).is_at_most(a, b); }

bool at_most_within_bounds(Dim a, Dim b) { return Prover(/*uses_slacks=*/false).is_at_most(a, b); }

bool may_equal(Dim a, Dim b) {
  if (a == b) return true;
  if (is_empty(intersect(a.bounds(), b.bounds()))) return false;
  if ((as_symbol(a) && b.is_known()) || (as_symbol(b) && a.is_known())) return true;
  const Dim difference = a - b;
  if (difference.is_known()) return difference == 0;
  const int64_t constant = constant_term(difference);
  if (constant % common_factor(terms_of(difference - constant)).coefficient != 0) return false;
  return !certainly_at_most(1, difference) && !certainly_at_most(difference, -1);
}

}  // namespace sardonyx
