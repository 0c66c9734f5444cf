#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "graph/symbolic/polynomial.h"

namespace sardonyx {
namespace {

std::vector<std::string> to_strings(std::span<const Dim> dims) {
  std::vector<std::string> texts;
  for (const Dim dim : dims) texts.push_back(to_string(dim));
  return texts;
}

std::string parenthesize_if(bool needed, const std::string& text) { return needed ? "(" + text + ")" : text; }

std::string quotient_text(Dim a, Dim b) {
  const Atom* divisor = as_atom(b);
  const bool is_simple = b.is_known() || (divisor && divisor->kind != AtomKind::FloorDiv);
  return parenthesize_if(terms_of(a).size() > 1, to_string(a)) + "//" +
         parenthesize_if(!is_simple, to_string(b));
}

std::string atom_text(const Atom& atom) {
  if (atom.symbol) return atom.symbol->name.empty() ? "?" : atom.symbol->name;
  if (atom.kind == AtomKind::FloorDiv) return quotient_text(atom.operands[0], atom.operands[1]);
  const std::vector<std::string> operands = to_strings(atom.operands);
  if (atom.kind != AtomKind::Broadcast) {
    return fmt::format("{}({})", atom.kind == AtomKind::Min ? "min" : "max", fmt::join(operands, ", "));
  }
  std::string text = operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i)
    text = fmt::format("broadcast({}, {})", text, operands[i]);
  return text;
}

std::string term_text(const Term& term, bool is_first) {
  const bool is_negative = term.coefficient < 0;
  std::vector<std::string> parts;
  if (term.factors.empty() || (term.coefficient != 1 && term.coefficient != -1)) {
    parts.push_back(std::to_string(term.coefficient).substr(is_negative ? 1 : 0));
  }
  // A leading minus binds tighter than "//".
  const bool stands_alone = parts.size() + term.factors.size() == 1 && !(is_first && is_negative);
  for (const Atom* factor : term.factors) {
    parts.push_back(parenthesize_if(factor->kind == AtomKind::FloorDiv && !stands_alone, atom_text(*factor)));
  }
  const std::string_view plus = is_first ? "" : "+";
  return fmt::format("{}{}", is_negative ? "-" : plus, fmt::join(parts, "*"));
}

}  // namespace

std::string to_string(Dim dim) {
  if (dim.is_known()) return std::to_string(*dim.known());
  Terms terms = terms_of(dim);
  const auto positive = std::ranges::find_if(terms, [](const Term& term) { return term.coefficient > 0; });
  if (positive != terms.end()) std::rotate(terms.begin(), positive, positive + 1);
  std::string text;
  for (const Term& term : terms) text += term_text(term, text.empty());
  return text;
}

std::string to_string(std::span<const Dim> dims) {
  return fmt::format("[{}]", fmt::join(to_strings(dims), ", "));
}

}  // namespace sardonyx
