#include "runtime/passes/match.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ops/math/arithmetic.h"
#include "ops/math/cast.h"
#include "runtime/passes/rewriter.h"

namespace sardonyx::passes {
namespace {

using Kind = Pattern::Kind;

// These bound the search at each node, so that a pass takes linear time.
constexpr int kMostNodesInProduct = 5;
constexpr std::size_t kMostNodes = 64;

template <class Item>
bool with(std::vector<Item>& stack, const Item& item, FunctionRef<bool()> next) {
  stack.push_back(item);
  if (next()) return true;
  stack.pop_back();
  return false;
}

// Before opset 7 their operands may line up in another way than NumPy's.
bool has_legacy_axis(const Node& node) {
  const bool is_binary =
      node.is("Add") || node.is("Sub") || node.is("Mul") || node.is("Div") || node.is("Pow");
  return is_binary && node.op->as<ops::Binary>().legacy_axis;
}

}  // namespace

bool Match::search(const Pattern& pattern, const Node& root, FunctionRef<bool()> accept) {
  bindings_.clear();
  nodes_.clear();
  numbers_.clear();
  scalar_ranks_.clear();
  return !root.is("Identity") && !root.is("Cast") && root.output(0) != kAbsent &&
         match(pattern, root.output(0), accept);
}

ops::Term Match::operator[](const Pattern& part) const { return graph_[value(part)]; }

std::string Match::flaw() const {
  for (const auto [found, wanted] : numbers_) {
    // Exporters round their constants to float32, which is all the slack there is.
    if (!(std::abs(found - wanted) <= 4e-7 * std::abs(wanted)))
      return fmt::format("it has {:.7g} where the formula has {:.7g}", found, wanted);
  }
  const std::size_t scalar_rank = scalar_ranks_.empty() ? 0 : std::ranges::max(scalar_ranks_);
  const auto has_as_many = [&](const Binding& input) {
    return input.part->kind == Kind::Any && graph_.rank(input.value) >= static_cast<int>(scalar_rank);
  };
  return scalar_rank == 0 || std::ranges::any_of(bindings_, has_as_many)
             ? ""
             : "a constant may add axes to the result";
}

const Match::Binding* Match::find(const Pattern::Part& part) const {
  const auto found = std::ranges::find(bindings_, &part, &Binding::part);
  return found == bindings_.end() ? nullptr : &*found;
}

const Match::Binding& Match::binding_of(const Pattern& part) const {
  const Binding* binding = find(part.part());
  if (binding == nullptr) throw std::logic_error("a pass asks for a part that its pattern has not matched");
  return *binding;
}

bool Match::match(const Pattern& pattern, ValueId value, Next next) {
  const Pattern::Part& part = pattern.part();
  if (value == kAbsent) return false;
  if (const Binding* earlier = find(part)) return earlier->value == value && next();
  const auto bind = [&] { return with(bindings_, {&part, value}, next); };
  switch (part.kind) {
    case Kind::Any: return bind();
    case Kind::Constant: return graph_.constant(value) != nullptr && bind();
    case Kind::Scalar:
      return with_scalar(
          value, [&](double number) { return with(bindings_, {&part, value, nullptr, number}, next); });
    case Kind::Number:
      return with_scalar(value, [&](double number) { return with(numbers_, {number, part.number}, next); });
    case Kind::Either:
      return std::ranges::any_of(part.operands,
                                 [&](const Pattern& choice) { return match(choice, value, bind); });
    case Kind::Operator:
      return with_producer(value, [&](const Node& node) {
        return with(bindings_, {&part, value, &node}, [&] { return match_operator(part, node, next); });
      });
    case Kind::Product: {
      Factors factors{&part, {value}, {}, 1, kMostNodesInProduct};
      for (const Pattern& factor : part.operands) factors.patterns.push_back(&factor);
      return match_factors(std::move(factors), bind);
    }
    case Kind::Coefficient: break;
  }
  return false;
}

bool Match::match_operator(const Pattern::Part& part, const Node& node, Next next) {
  if (!node.is(part.op) || node.own_input_count() < std::ssize(part.operands)) return false;
  if (match_inputs(part.operands, node.inputs, next)) return true;
  return node.is("Add") && match_inputs(part.operands, std::array{node.inputs[1], node.inputs[0]}, next);
}

bool Match::match_inputs(std::span<const Pattern> patterns, std::span<const ValueId> inputs, Next next) {
  if (patterns.empty()) return next();
  return match(patterns.front(), inputs.front(),
               [&] { return match_inputs(patterns.subspan(1), inputs.subspan(1), next); });
}

// A value is a number, or one of the pattern's factors, or a product itself.
bool Match::match_factors(Factors factors, Next next) {
  if (factors.values.empty()) return match_coefficient(factors, next);
  const ValueId value = factors.values.back();
  factors.values.pop_back();
  if (graph_.scalar(value)) {
    return with_scalar(value, [&](double number) {
      factors.coefficient *= number;
      return match_factors(factors, next);
    });
  }
  for (std::size_t i = 0; i < factors.patterns.size(); ++i) {
    const auto match_rest = [&] {
      Factors rest = factors;
      rest.patterns.erase(rest.patterns.begin() + static_cast<std::ptrdiff_t>(i));
      return match_factors(std::move(rest), next);
    };
    if (match(*factors.patterns[i], value, match_rest)) return true;
  }
  if (factors.patterns.empty() || factors.nodes_left == 0) return false;
  return with_producer(value, [&](const Node& node) { return match_expanded(factors, node, next); });
}

bool Match::match_expanded(Factors factors, const Node& node, Next next) {
  --factors.nodes_left;
  if (node.is("Mul")) {
    factors.values.insert(factors.values.end(), node.inputs.begin(), node.inputs.end());
    return match_factors(std::move(factors), next);
  }
  if (!node.is("Div") && !node.is("Pow")) return false;
  return with_scalar(node.inputs[1], [&](double number) {
    if (node.is("Pow") && number != 2 && number != 3) return false;
    factors.values.insert(factors.values.end(), node.is("Pow") ? static_cast<std::size_t>(number) : 1,
                          node.inputs[0]);
    if (node.is("Div")) factors.coefficient /= number;
    return match_factors(factors, next);
  });
}

bool Match::match_coefficient(const Factors& factors, Next next) {
  if (factors.patterns.empty()) return with(numbers_, {factors.coefficient, factors.product->number}, next);
  const Pattern::Part& left = factors.patterns.front()->part();
  return factors.patterns.size() == 1 && left.kind == Kind::Coefficient &&
         with(bindings_, {&left, kAbsent, nullptr, factors.coefficient / factors.product->number}, next);
}

bool Match::with_producer(ValueId value, FunctionRef<bool(const Node&)> next) {
  const Node* node = graph_.producer(value);
  if (node == nullptr || node->output(0) != value || has_legacy_axis(*node) || nodes_.size() == kMostNodes)
    return false;
  const bool changes_nothing =
      node->is("Identity") || (node->is("Cast") && node->op->as<ops::Cast>().to == ElementType::Float32 &&
                               graph_.type(node->inputs[0]) == ElementType::Float32);
  return with(nodes_, node,
              [&] { return changes_nothing ? with_producer(node->inputs[0], next) : next(*node); });
}

bool Match::with_scalar(ValueId value, FunctionRef<bool(double)> next) {
  const std::optional<double> number = graph_.scalar(value);
  return number && with(scalar_ranks_, graph_.constant(value)->shape().size(), [&] { return next(*number); });
}

}  // namespace sardonyx::passes
