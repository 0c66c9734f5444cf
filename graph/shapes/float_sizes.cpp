#include "graph/shapes/float_sizes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>

#include "core/convert.h"
#include "graph/shapes/shape_context.h"

namespace sardonyx {
namespace {

constexpr TypeSet kWideFloats{ElementType::Float32, ElementType::Float64};
constexpr int64_t kMaxNumerator = 64;
constexpr int64_t kMaxDenominator = 4096;

/// A float value that is `source * numerator / denominator`, if `source` holds integers.
struct Fraction {
  ValueId source;
  int64_t numerator = 1;
  int64_t denominator = 1;

  /// Otherwise it was rounded: too little to change its floor or ceiling, but nothing else may follow.
  bool is_exact() const { return std::has_single_bit(static_cast<uint64_t>(denominator)); }
};

enum class Rounding { Down, Up, TowardsZero };

struct Rounded {
  Fraction fraction;
  Rounding rounding;
};

/// The inputs are the fraction's source, and the float value, which gives the shape.
void infer_rounded(const Rounded& op, ShapeContext& node) {
  const Port result = node.output(0);
  result.unify_type(ElementType::Int64);
  result.unify_shape(node.input(1));
  std::optional<Dims> elements = node.input(0).elements();
  if (!elements) return;
  for (Dim& element : *elements) {
    if (element.is_known() && !Interval{-(1 << 24), 1 << 24}.contains(*element.known())) return;
    if (op.rounding == Rounding::TowardsZero && !certainly_at_most(0, element)) return;
    const Dim scaled = element * op.fraction.numerator;
    const Dim denominator = op.fraction.denominator;
    element = op.rounding == Rounding::Up ? ceil_div(scaled, denominator) : floor_div(scaled, denominator);
  }
  result.unify_elements(*elements);
}

bool casts_to(const Node& node, TypeSet types) {
  if (!node.is("Cast") || !node.attributes.contains("to")) return false;
  const auto* code = std::get_if<int64_t>(&node.attributes.at("to"));
  return code && types.contains(element_type_from_code(*code));
}

bool only_moves_elements(const Node& node) {
  return node.op->traits().view || node.is("Concat") || node.is("Gather") || node.is("Slice");
}

class Follower {
 public:
  explicit Follower(Graph& graph) : graph_(graph) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (casts_to(node, kIndices) && fractions_.contains(node.input(0))) {
        node.inputs[0] = add_rounded(node, node.input(0), Rounding::TowardsZero);
      }
      graph_.nodes.push_back(node);
      if (!node.op) continue;
      if (const std::optional<Fraction> result = follow(node)) fractions_.emplace(node.output(0), *result);
    }
  }

 private:
  std::optional<Fraction> follow(const Node& node) {
    const ValueId x = node.input(0);
    if (node.is("Mul") && fractions_.contains(node.input(1))) return scale(node.input(1), x, node);
    if (!fractions_.contains(x))
      return casts_to(node, kWideFloats) ? std::optional(Fraction{x}) : std::nullopt;
    if (casts_to(node, kWideFloats)) return fractions_.at(x);
    if (node.is("Mul") || node.is("Div")) return scale(x, node.input(1), node);
    if (node.is("Floor")) return Fraction{add_rounded(node, x, Rounding::Down)};
    if (node.is("Ceil")) return Fraction{add_rounded(node, x, Rounding::Up)};
    return only_moves_elements(node) ? move_integers(node) : std::nullopt;
  }

  /// The one number that a small float constant holds throughout.
  std::optional<double> uniform_value(ValueId value) const {
    const ConstantPtr& constant = graph_.values[value].constant;
    if (!constant || !kWideFloats.contains(constant->type())) return std::nullopt;
    if (constant->size() == 0 || constant->size() > kMaxTrackedElements) return std::nullopt;
    const std::vector<double> numbers = widen<double>(constant->tensor());
    return std::ranges::count(numbers, numbers[0]) == constant->size() ? std::optional(numbers[0])
                                                                       : std::nullopt;
  }

  std::optional<Fraction> scale(ValueId scaled, ValueId factor, const Node& node) const {
    Fraction fraction = fractions_.at(scaled);
    const double number = uniform_value(factor).value_or(0);
    if (!fraction.is_exact() || std::isnan(number) || number <= 0 || number > kMaxDenominator)
      return std::nullopt;
    int64_t power = 1;
    while (power <= kMaxDenominator && std::floor(number * power) != number * power) power *= 2;
    if (power > kMaxDenominator) return std::nullopt;
    const auto whole = static_cast<int64_t>(number * power);
    fraction.numerator *= node.is("Mul") ? whole : power;
    fraction.denominator *= node.is("Mul") ? power : whole;
    if (fraction.numerator > kMaxNumerator || fraction.denominator > kMaxDenominator) return std::nullopt;
    return fraction;
  }

  std::optional<Fraction> move_integers(const Node& node) {
    Node twin = node;
    const std::span data = std::span(twin.inputs).first(node.is("Concat") ? twin.inputs.size() : 1);
    const auto is_whole = [&](ValueId value) {
      return fractions_.contains(value) && fractions_.at(value).denominator == 1;
    };
    if (!std::ranges::all_of(data, is_whole)) return std::nullopt;
    for (ValueId& value : data) value = add_rounded(node, value, Rounding::Down);
    return Fraction{add(std::move(twin))};
  }

  ValueId add_rounded(const Node& reader, ValueId value, Rounding rounding) {
    const Fraction fraction = fractions_.at(value);
    return add({.name = label(graph_, reader),
                .domain = reader.domain,
                .op_type = reader.op_type,
                .opset = reader.opset,
                .inputs = {fraction.source, value},
                .op = std::make_shared<OperationWith<Rounded>>("Rounded", OperatorTraits{},
                                                               Rounded{fraction, rounding}, infer_rounded)});
  }

  /// The node keeps the name of the one that it was copied from, for messages.
  ValueId add(Node node) {
    node.name = label(graph_, node);
    node.outputs = {graph_.add_value({})};
    return graph_.nodes.emplace_back(std::move(node)).outputs[0];
  }

  Graph& graph_;
  std::map<ValueId, Fraction> fractions_;
};

}  // namespace

void follow_float_sizes(Graph& graph) { Follower(graph).run(); }

}  // namespace sardonyx
