// Formulas that turn into nodes. `dy * (1 - y * y)` records a Mul, a CastLike of the 1, a Sub and another
// Mul.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/graph.h"

namespace sardonyx::ops {

/// New, parsed nodes for a graph, in an order in which they can run. Their values are in the graph already.
struct Tape {
  Graph& graph;
  /// What the names of the nodes start with.
  std::string name;
  std::vector<Node> nodes;
};

/// A value of the graph, or a literal that becomes one when it is used.
class Term {
 public:
  Term(Tape& tape, ValueId value) : tape_(&tape), content_(value) {}
  /// Takes the type of the last operand beside it that is not a literal.
  Term(double number) : content_(number) {}
  /// An int64 vector.
  Term(Ints list) : content_(std::move(list)) {}

  // Out of line, since formulas copy terms by the hundred and would be slow to compile.
  Term(const Term& other);
  Term& operator=(const Term& other);
  ~Term();

  /// Of a term that is not a literal.
  ValueId value() const { return std::get<ValueId>(content_); }

 private:
  friend Term call(std::string_view op, const std::vector<Term>& inputs, Attributes attributes);

  ValueId record(const Term& sibling) const;

  Tape* tape_ = nullptr;
  std::variant<ValueId, double, Ints> content_;
};

/// Records an operator of the latest opset. At least one input must not be a literal.
Term call(std::string_view op, const std::vector<Term>& inputs, Attributes attributes = {});

inline Term operator+(const Term& a, const Term& b) { return call("Add", {a, b}); }
inline Term operator-(const Term& a, const Term& b) { return call("Sub", {a, b}); }
inline Term operator*(const Term& a, const Term& b) { return call("Mul", {a, b}); }
inline Term operator/(const Term& a, const Term& b) { return call("Div", {a, b}); }
inline Term operator-(const Term& a) { return call("Neg", {a}); }
inline Term operator<(const Term& a, const Term& b) { return call("Less", {a, b}); }
inline Term operator>(const Term& a, const Term& b) { return call("Greater", {a, b}); }
inline Term equal(const Term& a, const Term& b) { return call("Equal", {a, b}); }
inline Term where(const Term& test, const Term& a, const Term& b) { return call("Where", {test, a, b}); }
inline Term cast_like(const Term& x, const Term& like) { return call("CastLike", {x, like}); }
inline Term cast_to(ElementType type, const Term& x) {
  return call("Cast", {x}, {{"to", static_cast<std::int64_t>(type)}});
}
inline Term shape_of(const Term& x) { return call("Shape", {x}); }
inline Term reshape(const Term& x, const Term& shape) {
  return call("Reshape", {x, shape}, {{"allowzero", 1}});
}
inline Term concat(const std::vector<Term>& vectors) { return call("Concat", vectors, {{"axis", 0}}); }

/// `number` in the type and the shape of `like`.
Term filled_like(const Term& like, double number);

/// An int64 vector that has `number` once for each axis that `x` lacks to be of `rank`, itself such a vector.
Term for_missing_axes(const Term& x, const Term& rank, std::int64_t number);

/// Undoes broadcasting: sums over the axes along which `operand` was repeated, to give its shape.
Term sum_to_shape_of(const Term& operand, const Term& gradient);

}  // namespace sardonyx::ops
