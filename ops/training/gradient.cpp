// Reverse-mode differentiation, as a transformation of the graph. Given
//
//   h = Mul(w, x);  y = Relu(h);  dw = Gradient<xs = ["w"], zs = ["x"], y = "y">(w1, x1)
//
// the Gradient node becomes a copy of the nodes from w and x to y on its own inputs, and then the way back:
//
//   h1 = Mul(w1, x1);  y1 = Relu(h1);  dy = ones like y1;  dh = Where(h1 > 0, dy, 0);  dw = dh * x1
//
// A target with several elements therefore counts as their sum.
#include "ops/training/gradient.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "core/lasting.h"
#include "ops/math/cast.h"
#include "ops/training/derivatives.h"
#include "ops/training/training.h"

namespace sardonyx::ops {
namespace {

/// Each gradient of a gradient multiplies the size of the graph, and that of Max or Concat grows with the
/// square of its inputs.
constexpr std::size_t kMaxNodes = 250'000;

/// Their outputs do not change when their inputs change a little.
constexpr std::string_view kFlatOperators[] = {
    "ArgMax", "ArgMin", "Ceil",        "Equal",   "Floor", "Greater", "GreaterOrEqual", "Hardmax", "IsInf",
    "IsNaN",  "Less",   "LessOrEqual", "NonZero", "Round", "Shape",   "Sign",           "Size"};

bool is_flat(const Node& node) {
  if (node.is("Cast")) return !kFloats.contains(*node.op->as<Cast>().to);
  return std::ranges::any_of(kFlatOperators, [&](std::string_view name) { return node.is(name); });
}

const Derivative* find_derivative(const Node& node) {
  static const auto& families = lasting(std::array{elementwise_derivatives(), tensor_derivatives()});
  for (const std::vector<Derivative>& family : families) {
    for (const Derivative& derivative : family) {
      if (node.is(derivative.name)) return &derivative;
    }
  }
  return nullptr;
}

ValueId find_value(const Graph& graph, const std::string& name) {
  for (ValueId value = 0; value < std::ssize(graph.values) && !name.empty(); ++value) {
    if (graph.name_of(value) == name) return value;
  }
  invalid_model("the graph has no value \"{}\"", name);
}

/// The part of the graph that a Gradient node differentiates.
struct Function {
  std::vector<ValueId> variables;
  ValueId target;
  /// Those that lead from the variables and the constants to the target, in the graph's order.
  std::vector<const Node*> nodes;
};

Function find_function(const Graph& graph, const Gradient& op) {
  Function function{.target = find_value(graph, op.target)};
  std::set<ValueId> given;
  for (const std::string& name : op.variables) {
    function.variables.push_back(find_value(graph, name));
    if (!given.insert(function.variables.back()).second)
      invalid_model("names the variable \"{}\" twice", name);
  }
  std::set<ValueId> needed{function.target};
  const auto is_computed = [&](ValueId value) {
    return value != kAbsent && needed.contains(value) && !given.contains(value);
  };
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node.outputs, is_computed)) continue;
    function.nodes.push_back(&node);
    needed.insert(node.inputs.begin(), node.inputs.end());
  }
  std::ranges::reverse(function.nodes);
  return function;
}

class Expansion {
 public:
  Expansion(Graph& graph, const Node& gradient) : gradient_(gradient), tape_{graph, label(graph, gradient)} {}

  std::vector<Node> record(const Function& function) && {
    // A variable gets a value of its own, since the same input may stand in for two of them.
    for (int i = 0; i < gradient_.own_input_count(); ++i) {
      const ValueId copy = call("Identity", {term(gradient_.input(i))}).value();
      copies_[function.variables[i]] = copy;
      if (gradient_.output(i) != kAbsent) varying_.insert(copy);
    }
    std::vector<Node> forward;
    forward.reserve(function.nodes.size());
    for (const Node* node : function.nodes) forward.push_back(record_copy(*node));
    check_size();

    const ValueId target = copy_of(function.target);
    if (varying_.contains(target)) accumulate(target, filled_like(term(target), 1));
    for (std::size_t i = forward.size(); i-- > 0;) record_backward(forward[i], *function.nodes[i]);

    for (int i = 0; i < std::ssize(gradient_.outputs); ++i) {
      if (gradient_.output(i) != kAbsent) record_output(copy_of(function.variables[i]), gradient_.output(i));
    }
    return std::move(tape_.nodes);
  }

 private:
  void check_size() const {
    if (tape_.graph.nodes.size() + tape_.nodes.size() > kMaxNodes)
      fail(ErrorKind::LimitExceeded, "the graph has grown past {} nodes", kMaxNodes);
  }

  Term term(ValueId value) { return {tape_, value}; }

  ValueId copy_of(ValueId value) const { return copies_.contains(value) ? copies_.at(value) : value; }

  /// The inputs through which a change of the variables reaches the node's outputs.
  std::vector<int> varying_inputs(const Node& node) const {
    if (is_flat(node)) return {};
    const Derivative* derivative = find_derivative(node);
    const int first = derivative != nullptr ? derivative->first_input : 0;
    const int count = derivative != nullptr ? derivative->input_count : kVariadic;
    std::vector<int> indices;
    for (int i = first; i < std::ssize(node.inputs) && i - first < count; ++i) {
      if (varying_.contains(node.inputs[i])) indices.push_back(i);
    }
    return indices;
  }

  Node record_copy(const Node& original) {
    Node node = original;
    node.name = fmt::format("{}/{}", tape_.name, label(tape_.graph, original));
    for (ValueId& input : node.inputs) input = copy_of(input);
    const bool varies = !varying_inputs(node).empty();
    for (ValueId& output : node.outputs) {
      if (output == kAbsent) continue;
      const ValueId copy = tape_.graph.add_value({});
      copies_.try_emplace(std::exchange(output, copy), copy);
      if (varies) varying_.insert(copy);
    }
    return tape_.nodes.emplace_back(std::move(node));
  }

  void record_backward(const Node& node, const Node& original) {
    if (std::ranges::none_of(node.outputs, [&](ValueId output) { return gradients_.contains(output); }))
      return;
    const Derivative* derivative = find_derivative(node);
    if (derivative == nullptr) unsupported("cannot differentiate {}", describe(tape_.graph, original));
    const ValueId y = node.output(0);
    for (const int i : varying_inputs(node)) {
      const ValueId x = node.inputs[i];
      accumulate(x, derivative->backward({tape_, node, i, term(x), term(y), gradients_.at(y)}));
      check_size();
    }
  }

  void accumulate(ValueId value, const Term& gradient) {
    const auto [entry, is_first] = gradients_.try_emplace(value, gradient);
    if (!is_first) entry->second = entry->second + gradient;
  }

  void record_output(ValueId variable, ValueId output) {
    call("Identity",
         {gradients_.contains(variable) ? gradients_.at(variable) : filled_like(term(variable), 0)});
    tape_.nodes.back().outputs = {output};
  }

  const Node& gradient_;
  Tape tape_;
  /// From the values of the function to those of its copy. The other two are about the copy.
  std::map<ValueId, ValueId> copies_;
  std::set<ValueId> varying_;
  std::map<ValueId, Term> gradients_;
};

bool is_gradient(const Node& node) { return node.is(Gradient::kName); }

void require_float_variables(const Graph& graph, const Node& node) {
  for (int i = 0; i < std::ssize(node.outputs); ++i) {
    const GraphValue& variable = graph.values[node.input(i)];
    const ElementType type = variable.constant ? variable.constant->type() : variable.declared.type.element;
    if (node.output(i) != kAbsent && type != ElementType::Undefined && !kFloats.contains(type)) {
      invalid_model("input {} is {}, which has no gradient", i, to_string(type));
    }
  }
}

/// Nothing while the node's function has another Gradient in it, which must be expanded first.
std::optional<std::vector<Node>> expansion_of(Graph& graph, const Node& node) {
  try {
    require_float_variables(graph, node);
    const Function function = find_function(graph, node.op->as<Gradient>());
    if (std::ranges::any_of(function.nodes, [](const Node* inner) { return is_gradient(*inner); }))
      return std::nullopt;
    return Expansion(graph, node).record(function);
  } catch (const Error& error) {
    rethrow_in(describe(graph, node), error);
  }
}

/// Returns whether there were any.
bool expand_those_ready(Graph& graph) {
  bool has_expanded = false;
  for (std::ptrdiff_t i = 0; i < std::ssize(graph.nodes); ++i) {
    if (!is_gradient(graph.nodes[i])) continue;
    const std::optional<std::vector<Node>> nodes = expansion_of(graph, graph.nodes[i]);
    if (!nodes) continue;
    graph.nodes.insert(graph.nodes.erase(graph.nodes.begin() + i), nodes->begin(), nodes->end());
    has_expanded = true;
  }
  return has_expanded;
}

}  // namespace

void expand_gradients(Graph& graph) {
  while (expand_those_ready(graph)) {
  }
  const auto stuck = std::ranges::find_if(graph.nodes, is_gradient);
  if (stuck != graph.nodes.end()) {
    invalid_model("{}: its target depends on a gradient of itself", describe(graph, *stuck));
  }
}

}  // namespace sardonyx::ops
