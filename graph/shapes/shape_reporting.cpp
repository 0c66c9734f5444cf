#include "graph/shapes/shape_reporting.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "graph/shapes/explanation.h"
#include "graph/symbolic/dim_bounds.h"

namespace sardonyx {
namespace {

/// Models with stale declarations have thousands of them.
constexpr std::size_t kMaxWarnings = 10;

/// Of a tensor, or of a sequence's tensors.
std::optional<PartialDims> shape_of(const FactStore& facts, ValueId value) {
  const Fact fact = facts.fact(value);
  return fact.shape ? PartialDims(fact.shape->begin(), fact.shape->end()) : fact.item_shape;
}

/// Empty if the symbol has no bounds beyond `given`.
std::string bounds_text(const Symbol& symbol, Interval given) {
  const auto [low, high] = symbol.bounds;
  if (low <= given.low) return high == kNoHigh ? "" : fmt::format("{} <= {}", symbol.name, high);
  if (high == kNoHigh) return fmt::format("{} >= {}", symbol.name, low);
  return fmt::format("{} <= {} <= {}", low, symbol.name, high);
}

/// Empty if the condition certainly holds.
std::string condition_text(Condition::Kind kind, Dim a, Dim b) {
  if (a == b) return "";
  switch (kind) {
    case Condition::Kind::Equal:
      if (a.is_known()) std::swap(a, b);
      return fmt::format("{} == {}", to_string(a), to_string(b));
    case Condition::Kind::AtMost:
      return at_most_within_bounds(a, b) ? "" : fmt::format("{} <= {}", to_string(a), to_string(b));
    case Condition::Kind::OneOrEqual:
      return a == 1 ? "" : fmt::format("{} in (1, {})", to_string(a), to_string(b));
    default: return fmt::format("{0} == {1} or 1 in ({0}, {1})", to_string(a), to_string(b));
  }
}

class Reporter {
 public:
  explicit Reporter(DeclaredSolve& solve) : solve_(solve), graph_(solve.solver.graph()) {}

  ShapeReport report() {
    name_symbols();
    add_values();
    add_conditions();
    add_warnings();
    return std::move(report_);
  }

 private:
  void name_symbols() {
    for (const ValueId input : graph_.inputs) {
      const Dims shape = solve_.solver.facts().fact(input).shape.value_or(Dims{});
      for (int axis = 0; axis < std::ssize(shape); ++axis) {
        Symbol* symbol = as_symbol(shape[axis]);
        if (symbol && symbol->name.empty()) solve_.symbols.adopt(*symbol, graph_.name_of(input), axis);
      }
    }
    for (ValueId value = 0; value < std::ssize(graph_.values); ++value) {
      for (const std::optional<Dim>& size :
           shapes_.emplace_back(shape_of(solve_.solver.facts(), value)).value_or(PartialDims{})) {
        if (size && !has_unknown(*size)) note_symbols(*size);
      }
    }
  }

  void note_symbols(Dim size) {
    for (Symbol* symbol : symbols_of(size)) {
      if (!as_symbol(size)) in_expressions_.insert(symbol);
      if (!symbol->name.empty()) continue;
      data_symbols_.push_back(symbol);
      symbol->name = fmt::format("?{}", data_symbols_.size());
    }
  }

  /// A size that the model leaves anonymous stays so, unless an expression needs its symbol.
  Dimension to_dimension(std::optional<Dim> size) const {
    if (!size || has_unknown(*size)) return {};
    if (size->is_known()) return {.size = size->known()};
    const Symbol* symbol = as_symbol(*size);
    if (symbol && symbol->kind == SymbolKind::AnonymousInput && !in_expressions_.contains(symbol)) return {};
    return {.expression = to_string(*size)};
  }

  void add_values() {
    std::vector<std::string> causes = explain_unknowns(solve_.solver);
    for (ValueId value = 0; value < std::ssize(graph_.values); ++value) {
      const std::string& name = graph_.name_of(value);
      if (name.empty()) continue;
      ValueInfo& info = report_.values.emplace_back(name, solve_.solver.facts().stated(value).type);
      if (!causes[value].empty()) report_.unknown_because[name] = std::move(causes[value]);
      if (!shapes_[value]) continue;
      info.shape.emplace();
      for (const std::optional<Dim>& size : *shapes_[value]) info.shape->push_back(to_dimension(size));
    }
  }

  void add_conditions() {
    for (const Symbol* symbol : solve_.symbols.all()) {
      if (symbol->is_solved()) {
        add_condition(Condition::Kind::Equal, symbol->dim(), resolved(symbol->dim()));
      } else {
        add_once(report_.conditions, bounds_text(*symbol, kInputSize));
      }
    }
    for (const Symbol* symbol : data_symbols_) add_once(report_.data_bounds, bounds_text(*symbol, kAnySize));
    for (const auto& [kind, a, b] : solve_.solver.conditions()) add_condition(kind, resolved(a), resolved(b));
  }

  void add_condition(Condition::Kind kind, Dim a, Dim b) {
    bool is_about_data = false;
    for (const Dim side : {a, b}) {
      if (std::ranges::any_of(symbols_of(side), &std::string::empty, &Symbol::name)) return;
      is_about_data |= has_symbol(side, SymbolKind::DataDependent);
    }
    add_once(is_about_data ? report_.data_bounds : report_.conditions, condition_text(kind, a, b));
  }

  void add_once(std::vector<std::string>& list, const std::string& text) {
    if (!text.empty() && said_.insert(text).second) list.push_back(text);
  }

  void add_warnings() {
    report_.warnings = solve_.warnings;
    if (solve_.warnings.size() <= kMaxWarnings + 1) return;
    report_.warnings.resize(kMaxWarnings);
    report_.warnings.push_back(
        fmt::format("{} more declarations are in doubt", solve_.warnings.size() - kMaxWarnings));
  }

  DeclaredSolve& solve_;
  const Graph& graph_;
  std::vector<std::optional<PartialDims>> shapes_;
  std::set<const Symbol*> in_expressions_;
  std::vector<const Symbol*> data_symbols_;
  std::set<std::string> said_;
  ShapeReport report_;
};

}  // namespace

ShapeReport make_report(DeclaredSolve& solve) { return Reporter(solve).report(); }

}  // namespace sardonyx
