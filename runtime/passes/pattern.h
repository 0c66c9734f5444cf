// A pattern is written like the formula that it matches:
//
//   const Pattern x = any();
//   0.5 * x * (1 + op("Erf", {x / sqrt2}))
//
// A part that is used twice must match one value. The terms of a sum may be in either order. The factors of a
// product may be in any order and grouping, and its numbers multiplied together: `x / 2` is `0.5 * x`, and
// `Pow(x, 2)` is `x * x`. Identity, and a Cast from float32 to itself, are looked through.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace sardonyx::passes {

class Pattern {
 public:
  enum class Kind { Any, Constant, Scalar, Number, Coefficient, Operator, Product, Either };
  struct Part;

  /// A float32 constant of one element with this value, but for its rounding.
  Pattern(double number);
  explicit Pattern(Part part);

  const Part& part() const { return *part_; }

 private:
  std::shared_ptr<const Part> part_;
};

struct Pattern::Part {
  Kind kind;
  std::vector<Pattern> operands;
  std::string_view op;
  /// Of a number, or what the numbers in a product come to.
  double number = 1;
};

Pattern any();
Pattern constant();
/// A float32 constant of one element.
Pattern scalar();
/// As a factor: whatever the product's numbers come to, which is 1 if it has none.
Pattern coefficient();
/// The first output of such a node. It may have more inputs than these.
Pattern op(std::string_view name, std::vector<Pattern> inputs);
Pattern either(std::vector<Pattern> choices);

Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);

}  // namespace sardonyx::passes
