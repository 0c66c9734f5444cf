#include "graph/shapes/input_symbols.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/error.h"

namespace sardonyx {
namespace {

constexpr std::string_view kReserved[] = {
    "False", "None",  "True",     "and",  "as",     "assert", "async",    "await",    "break", "class",
    "def",   "del",   "continue", "elif", "else",   "except", "finally",  "for",      "from",  "global",
    "if",    "in",    "import",   "is",   "lambda", "not",    "nonlocal", "or",       "pass",  "raise",
    "try",   "while", "return",   "with", "yield",  "min",    "max",      "broadcast"};

/// A report repeats a symbol for every value that has it.
constexpr std::size_t kMaxIdentifierLength = 256;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string to_identifier(const std::string& name) {
  std::string identifier;
  for (const char c : name.substr(0, kMaxIdentifierLength)) {
    if (c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      identifier += c;
    } else if (!identifier.ends_with('_')) {
      identifier += '_';
    }
  }
  if (identifier.empty() || is_digit(identifier[0])) return "_" + identifier;
  return std::ranges::count(kReserved, identifier) != 0 ? identifier + "_" : identifier;
}

std::string name_of_axis(const std::string& input, int axis) { return fmt::format("{}_{}", input, axis); }

}  // namespace

bool is_anonymous(const Dimension& size) {
  if (size.size) return *size.size < 0;
  const std::string& name = size.expression;
  return name.empty() || name == "?" || name == "None" || name == "-1";
}

std::optional<Dim> InputSymbols::find(const Dimension& size) {
  if (is_anonymous(size)) return std::nullopt;
  if (size.size) return *size.size;
  // A pinned size takes its identifier too, so that the others keep theirs.
  if (pinned_.contains(size.expression) && !by_declared_name_.contains(size.expression))
    return add(size, {}, 0);
  const auto found = by_declared_name_.find(size.expression);
  return found == by_declared_name_.end() ? std::nullopt : std::optional(found->second);
}

Dim InputSymbols::add(const Dimension& size, const std::string& input, int axis) {
  const bool is_named = !is_anonymous(size);
  const std::string name = unused_identifier(is_named ? size.expression : name_of_axis(input, axis));
  std::optional<Dim> dim = pinned(name);
  if (!dim && is_named) dim = pinned(size.expression);
  if (!dim) {
    const SymbolKind kind = is_named ? SymbolKind::NamedInput : SymbolKind::AnonymousInput;
    dim = symbols_.emplace_back(&pool_.add_symbol(kind, kInputSize, name))->dim();
  }
  alias(size, *dim);
  return *dim;
}

void InputSymbols::alias(const Dimension& size, Dim dim) {
  if (!size.size && !is_anonymous(size)) by_declared_name_.emplace(size.expression, dim);
}

void InputSymbols::adopt(Symbol& unknown, const std::string& input, int axis) {
  unknown.kind = SymbolKind::AnonymousInput;
  unknown.name = unused_identifier(name_of_axis(input, axis));
  symbols_.push_back(&unknown);
}

void InputSymbols::require_pins_used() const {
  for (const auto& [name, number] : pinned_) {
    if (used_pins_.contains(name)) continue;
    if (identifiers_.empty()) invalid_input("no size is called \"{}\": the inputs have no symbols", name);
    invalid_input("no size is called \"{}\": the symbols are {}", name,
                  fmt::join(std::views::keys(identifiers_), ", "));
  }
}

std::string InputSymbols::unused_identifier(const std::string& name) {
  const std::string plain = to_identifier(name);
  std::string identifier = plain;
  while (identifiers_.contains(identifier)) identifier = fmt::format("{}_{}", plain, ++identifiers_[plain]);
  identifiers_[identifier] = 1;
  return identifier;
}

std::optional<Dim> InputSymbols::pinned(const std::string& name) {
  const auto found = pinned_.find(name);
  if (found == pinned_.end()) return std::nullopt;
  if (found->second < 0) invalid_input("the size \"{}\" cannot be {}", name, found->second);
  used_pins_.insert(name);
  return found->second;
}

}  // namespace sardonyx
