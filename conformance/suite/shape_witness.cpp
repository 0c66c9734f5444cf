#include "conformance/suite/shape_witness.h"

#include <fmt/format.h>

#include "core/convert.h"
#include "graph/symbolic/dim_bounds.h"

namespace sardonyx::conformance {
namespace {

class Witness {
 public:
  Witness(const Solver& solver, const RealValues& real) {
    for (ValueId value = 0; value < std::ssize(solver.graph().values); ++value) {
      const auto found = real.find(solver.graph().name_of(value));
      if (found != real.end()) observe(found->first, solver.facts().stated(value), found->second);
    }
    for (const auto& [symbol, size] : values_) {
      if (!symbol->bounds.contains(size))
        refute(fmt::format("{} is {}, which is out of its bounds", to_string(symbol->dim()), size));
    }
    for (const auto& [name, dim, real_size] : sightings_) {
      if (!evaluate(dim).contains(real_size))
        refute(fmt::format("{} has {}, not {}", name, real_size, to_string(dim)));
    }
    for (const Condition& condition : solver.conditions()) {
      if (!may_hold(condition))
        refute(fmt::format("the condition on {} and {} does not hold", to_string(condition.a),
                           to_string(condition.b)));
    }
  }

  const Difference& contradiction() const { return contradiction_; }

 private:
  void refute(std::string how) {
    if (!contradiction_) contradiction_ = std::move(how);
  }

  void observe(const std::string& name, const Fact& fact, const Value& value) {
    if (value.is_sequence()) observe_sequence(name, fact, value.sequence());
    if (!value.is_tensor()) return;
    const Tensor& tensor = value.tensor();
    if (fact.type.element != ElementType::Undefined && fact.type.element != tensor.type()) {
      refute(fmt::format("{} is {}, not {}", name, to_string(tensor.type()), to_string(fact.type.element)));
    }
    if (fact.shape) observe_all(name, {fact.shape->begin(), fact.shape->end()}, tensor.shape());
    if (fact.elements && tensor.type() != ElementType::UInt64) {
      observe_all(name + "'s content", {fact.elements->begin(), fact.elements->end()},
                  widen<int64_t>(tensor));
    }
  }

  void observe_sequence(const std::string& name, const Fact& fact, const Sequence& sequence) {
    observe_all(name + "'s length", {fact.length}, {std::ssize(sequence.items)});
    for (const Value& item : sequence.items) {
      if (fact.item_shape && item.is_tensor()) observe_all(name + "'s item", *fact.item_shape, item.shape());
    }
  }

  void observe_all(const std::string& name, const PartialDims& dims, const Ints& real) {
    if (dims.size() != real.size())
      return refute(fmt::format("{} has {} sizes, not {}", name, real.size(), dims.size()));
    for (std::size_t i = 0; i < real.size(); ++i) {
      if (!dims[i]) continue;
      for (const Dim dim : {*dims[i], resolved(*dims[i])}) {
        sightings_.emplace_back(name, dim, real[i]);
        if (Symbol* symbol = as_symbol(dim)) values_.try_emplace(symbol, real[i]);
      }
    }
  }

  Interval evaluate(Dim dim) const {
    std::vector<SymbolBounds> assumed;
    for (Symbol* symbol : symbols_of(dim)) {
      if (values_.contains(symbol)) assumed.push_back({symbol, exactly(values_.at(symbol))});
    }
    return bounds_assuming(dim, assumed);
  }

  bool may_hold(const Condition& condition) const {
    const Interval a = evaluate(resolved(condition.a));
    const Interval b = evaluate(resolved(condition.b));
    if (!is_empty(intersect(a, b))) return true;
    if (condition.kind == Condition::Kind::AtMost) return a.low <= b.high;
    if (condition.kind == Condition::Kind::Equal) return false;
    return a.contains(1) || (condition.kind == Condition::Kind::Broadcastable && b.contains(1));
  }

  std::vector<std::tuple<std::string, Dim, int64_t>> sightings_;
  std::map<Symbol*, int64_t> values_;
  Difference contradiction_;
};

}  // namespace

Difference first_contradiction(const Solver& solver, const RealValues& real) {
  return Witness(solver, real).contradiction();
}

}  // namespace sardonyx::conformance
