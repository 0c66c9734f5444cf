// Floor division in one canonical form, so that ((h-1)//2 + 1 - 1)//2 + 1 and (h+3)//4 are the same Dim.
#include <algorithm>
#include <iterator>
#include <numeric>

#include "core/error.h"
#include "graph/symbolic/interval.h"
#include "graph/symbolic/polynomial.h"

namespace sardonyx {
namespace {

/// Long division gives up after this many steps, which is more terms than a polynomial may have.
constexpr int kMaxQuotientTerms = 100;

int64_t divide_integers(int64_t a, int64_t b) {
  if (b == -1) return checked_multiply(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

std::optional<Term> divide_term(const Term& a, const Term& b) {
  if (a.coefficient == kNoLow || a.coefficient % b.coefficient != 0) return std::nullopt;
  if (!std::ranges::includes(a.factors, b.factors, atom_precedes)) return std::nullopt;
  Term quotient{a.coefficient / b.coefficient};
  std::ranges::set_difference(a.factors, b.factors, std::back_inserter(quotient.factors), atom_precedes);
  return quotient;
}

/// The quotient as an atom, unless bounds leave it one value.
Dim quotient_atom(Dim a, Dim b) {
  const Interval bounds = floor_div(a.bounds(), b.bounds());
  if (bounds.low == bounds.high) return bounds.low;
  return pool_of(a, b).atom(AtomKind::FloorDiv, {a, b});
}

/// (x//m + rest)//divisor is (x + m*rest)//(m*divisor).
std::optional<Dim> merge_nested(Dim a, int64_t divisor) {
  for (const auto& [coefficient, factors] : a.polynomial()->terms) {
    if (coefficient != 1 || factors.size() != 1 || factors[0]->kind != AtomKind::FloorDiv) continue;
    const std::optional<int64_t> inner = factors[0]->operands[1].known();
    int64_t merged = 0;
    if (!inner || __builtin_mul_overflow(*inner, divisor, &merged)) continue;
    return floor_div(factors[0]->operands[0] + (a - to_dim(pool_of(a), *factors[0])) * *inner, merged);
  }
  return std::nullopt;
}

/// For an `a` whose constant is in [0, divisor), and none of whose terms the divisor divides.
Dim divide_remainder(Dim a, int64_t divisor) {
  if (a.is_known()) return 0;
  if (a.polynomial()->terms.front().coefficient < 0) return -floor_div(divisor - 1 - a, divisor);
  const int64_t constant = constant_term(a);
  const Dim variable = a - constant;
  if (const int64_t shared = std::gcd(common_factor(terms_of(variable)).coefficient, divisor); shared > 1) {
    return floor_div(floor_div(variable, shared) + constant / shared, divisor / shared);
  }
  if (const std::optional<Dim> merged = merge_nested(a, divisor)) return *merged;
  return quotient_atom(a, divisor);
}

Dim divide_by_positive(Dim a, int64_t divisor) {
  Terms whole;
  Terms remainder;
  for (const Term& term : a.polynomial()->terms) {
    const int64_t excess = term.coefficient % divisor;
    if (term.factors.empty()) {
      whole.push_back({divide_down(term.coefficient, divisor)});
      remainder.push_back({excess < 0 ? excess + divisor : excess});
    } else if (excess == 0) {
      whole.push_back({term.coefficient / divisor, term.factors});
    } else {
      remainder.push_back(term);
    }
  }
  DimPool& pool = pool_of(a);
  return pool.sum(std::move(whole)) + divide_remainder(pool.sum(std::move(remainder)), divisor);
}

Dim divide_by_polynomial(Dim a, Dim b) {
  const Terms& divisor = b.polynomial()->terms;
  const int64_t scale = common_factor(divisor).coefficient;
  if (const auto quotient = divide_exactly(a, floor_div(b, scale))) return floor_div(*quotient, scale);
  Terms both = terms_of(a);
  both.insert(both.end(), divisor.begin(), divisor.end());
  const Dim shared = pool_of(b).sum({common_factor(both)});
  const std::optional<Dim> top = divide_exactly(a, shared);
  const std::optional<Dim> bottom = divide_exactly(b, shared);
  return shared != 1 && top && bottom ? floor_div(*top, *bottom) : quotient_atom(a, b);
}

}  // namespace

Term common_factor(const Terms& terms) {
  Term common{0, terms.front().factors};
  for (const Term& term : terms) {
    common.coefficient = term.coefficient == kNoLow ? 1 : std::gcd(common.coefficient, term.coefficient);
    Factors shared;
    std::ranges::set_intersection(common.factors, term.factors, std::back_inserter(shared), atom_precedes);
    common.factors = std::move(shared);
  }
  return common;
}

std::optional<Dim> divide_exactly(Dim a, Dim b) {
  if (b == 0) return std::nullopt;
  if (b == 1) return a;
  const Term leading = terms_of(b).front();
  Dim quotient = 0;
  for (int step = 0; a != 0; ++step) {
    const std::optional<Term> term = divide_term(terms_of(a).front(), leading);
    if (!term || step == kMaxQuotientTerms) return std::nullopt;
    const Dim part = term->factors.empty() ? term->coefficient : pool_of(a).sum({*term});
    quotient = quotient + part;
    a = a - part * b;
  }
  return quotient;
}

Dim floor_div(Dim a, Dim b) {
  if (b == 0) invalid_input("a size is divided by zero");
  if (b == 1) return a;
  if (!b.is_known()) return divide_by_polynomial(a, b);
  const int64_t divisor = *b.known();
  if (a.is_known()) return divide_integers(*a.known(), divisor);
  if (divisor == kNoLow) return pool_of(a).unknown();
  return divisor < 0 ? floor_div(-a, -divisor) : divide_by_positive(a, divisor);
}

Dim ceil_div(Dim a, Dim b) {
  if (a.is_known() && b.known() > 0) return divide_up(*a.known(), *b.known());
  return -floor_div(-a, b);
}

Dim floor_mod(Dim a, Dim b) {
  if (!a.is_known() || !b.is_known() || b == 0) return a - b * floor_div(a, b);
  const int64_t divisor = *b.known();
  const int64_t excess = divisor == -1 ? 0 : *a.known() % divisor;
  return excess != 0 && (excess < 0) != (divisor < 0) ? excess + divisor : excess;
}

}  // namespace sardonyx
