#include "runtime/passes/pattern.h"

namespace sardonyx::passes {

using Kind = Pattern::Kind;

Pattern::Pattern(double number) : Pattern(Part{.kind = Kind::Number, .number = number}) {}
Pattern::Pattern(Part part) : part_(std::make_shared<const Part>(std::move(part))) {}

Pattern any() { return Pattern(Pattern::Part{.kind = Kind::Any}); }
Pattern constant() { return Pattern(Pattern::Part{.kind = Kind::Constant}); }
Pattern scalar() { return Pattern(Pattern::Part{.kind = Kind::Scalar}); }
Pattern coefficient() { return Pattern(Pattern::Part{.kind = Kind::Coefficient}); }
Pattern op(std::string_view name, std::vector<Pattern> inputs) {
  return Pattern(Pattern::Part{Kind::Operator, std::move(inputs), name});
}
Pattern either(std::vector<Pattern> choices) {
  return Pattern(Pattern::Part{Kind::Either, std::move(choices)});
}

Pattern operator+(const Pattern& a, const Pattern& b) { return op("Add", {a, b}); }
Pattern operator-(const Pattern& a, const Pattern& b) { return op("Sub", {a, b}); }

Pattern operator*(const Pattern& a, const Pattern& b) {
  Pattern::Part product{.kind = Kind::Product};
  for (const Pattern& factor : {a, b}) {
    const Pattern::Part& part = factor.part();
    if (part.kind == Kind::Number || part.kind == Kind::Product) {
      product.number *= part.number;
      product.operands.insert(product.operands.end(), part.operands.begin(), part.operands.end());
    } else {
      product.operands.push_back(factor);
    }
  }
  return Pattern(std::move(product));
}

Pattern operator/(const Pattern& a, const Pattern& b) {
  return b.part().kind == Kind::Number ? a * (1 / b.part().number) : op("Div", {a, b});
}

}  // namespace sardonyx::passes
