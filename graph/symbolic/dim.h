// A size, or an element of a small integer tensor, that may depend on symbols: 768, batch*seq, (height+1)//2.
//
// A Dim is an integer held inline, or an interned polynomial in canonical form, so expressions that are equal
// as polynomials compare equal. Floor division, min, max and broadcast are atoms of that polynomial.
// Arithmetic on integers throws when it overflows.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/shape.h"

namespace sardonyx {

struct Polynomial;

/// Both ends are included. The limits of int64_t mean that there is no bound.
struct Interval {
  int64_t low = std::numeric_limits<int64_t>::min();
  int64_t high = std::numeric_limits<int64_t>::max();

  bool contains(int64_t value) const { return low <= value && value <= high; }
  friend bool operator==(const Interval&, const Interval&) = default;
};

class Dim {
 public:
  constexpr Dim(int64_t value = 0) : value_(value) {}
  /// Valid for as long as the solver that interned `polynomial`.
  static Dim of(const Polynomial& polynomial) {
    Dim dim;
    dim.polynomial_ = &polynomial;
    return dim;
  }

  bool is_known() const { return polynomial_ == nullptr; }
  std::optional<int64_t> known() const { return is_known() ? std::optional(value_) : std::nullopt; }
  /// Null for an integer.
  const Polynomial* polynomial() const { return polynomial_; }
  Interval bounds() const;

  /// True when the two are certainly equal. False says nothing: see `may_equal`.
  friend bool operator==(const Dim&, const Dim&) = default;

 private:
  int64_t value_;
  const Polynomial* polynomial_ = nullptr;
};

using Dims = std::vector<Dim>;

Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator-(Dim a);
Dim operator*(Dim a, Dim b);
/// Rounds down, as Python's `//`. Throws when `b` is the integer 0.
Dim floor_div(Dim a, Dim b);
Dim ceil_div(Dim a, Dim b);
/// Has the sign of `b`, as Python's `%`.
Dim floor_mod(Dim a, Dim b);
Dim min(Dim a, Dim b);
Dim max(Dim a, Dim b);
/// For sizes that broadcast together: `b` if `a` is 1, else `a`.
Dim broadcast(Dim a, Dim b);
Dim product(std::span<const Dim> dims);

bool may_equal(Dim a, Dim b);
bool certainly_at_most(Dim a, Dim b);

Dims to_dims(ShapeView shape);
/// Empty unless every one is an integer.
std::optional<Shape> known_shape(std::span<const Dim> dims);

/// In Python's syntax.
std::string to_string(Dim dim);
std::string to_string(std::span<const Dim> dims);

}  // namespace sardonyx
