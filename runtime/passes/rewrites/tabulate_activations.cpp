// Element-wise nodes that lead from one tensor of bytes to another, with no operands but single numbers,
// become a look-up in a table. The table is those same nodes on all 256 bytes, which constant folding then
// computes.
#include <algorithm>
#include <map>

#include "runtime/passes/rewrites/quantization.h"

namespace sardonyx::passes {
namespace {

// It keeps the search linear.
constexpr std::size_t kMostNodes = 32;

bool is_elementwise(const Node& node) {
  constexpr std::string_view kNames[] = {"Abs",
                                         "Add",
                                         "Celu",
                                         "Clip",
                                         "DequantizeLinear",
                                         "Div",
                                         "Elu",
                                         "Erf",
                                         "Exp",
                                         "Gelu",
                                         "HardSigmoid",
                                         "HardSwish",
                                         "Identity",
                                         "LeakyRelu",
                                         "Log",
                                         "Max",
                                         "Min",
                                         "Mish",
                                         "Mul",
                                         "Neg",
                                         "Pow",
                                         "QuantizeLinear",
                                         "Reciprocal",
                                         "Relu",
                                         "Selu",
                                         "Sigmoid",
                                         "Softplus",
                                         "Softsign",
                                         "Sqrt",
                                         "Sub",
                                         "Swish",
                                         "Tanh"};
  return node.opset >= 10 && std::ranges::count(kNames, node.op->name()) != 0;
}

/// How a value follows from one tensor of bytes.
struct Function {
  ValueId argument;
  /// In the graph's order.
  std::vector<const Node*> nodes;
};

using Functions = std::map<ValueId, Function>;

std::optional<Function> function_of(Rewriter& graph, const Node& node, const Functions& known) {
  if (!is_elementwise(node)) return std::nullopt;
  const auto found = known.find(node.input(0));
  if (node.is("DequantizeLinear") && (found == known.end() || found->second.nodes.size() > kMostNodes / 2)) {
    if (!byte_scale_of(graph, &node, "DequantizeLinear")) return std::nullopt;
    return Function{node.input(0), {&node}};
  }
  Function function{kAbsent, {&node}};
  std::size_t rank = 0;
  for (const ValueId input : node.inputs) {
    if (const auto part = known.find(input); part != known.end()) {
      if (function.argument != kAbsent && function.argument != part->second.argument) return std::nullopt;
      function.argument = part->second.argument;
      function.nodes.insert(function.nodes.end(), part->second.nodes.begin(), part->second.nodes.end());
    } else if (input != kAbsent) {
      const ConstantPtr number = graph.constant(input);
      if (!number || number->size() != 1) return std::nullopt;
      rank = std::max(rank, number->shape().size());
    }
  }
  std::ranges::sort(function.nodes);
  function.nodes.erase(std::ranges::unique(function.nodes).begin(), function.nodes.end());
  if (function.argument == kAbsent || function.nodes.size() > kMostNodes) return std::nullopt;
  // A number of a higher rank would add axes.
  if (rank > 0 && graph.rank(function.argument) < static_cast<int>(rank)) return std::nullopt;
  return function;
}

Term look_up(Rewriter& graph, const Function& function, ElementType type) {
  Tensor bytes(type, {256});
  for (int i = 0; i < 256; ++i) bytes.mutable_bytes()[i] = static_cast<std::byte>(i);
  std::map<ValueId, ValueId> copies{{function.argument, graph.add_constant(make_constant(bytes)).value()}};
  for (const Node* node : function.nodes) {
    std::vector<ValueId> inputs = node->inputs;
    for (ValueId& input : inputs) input = copies.contains(input) ? copies[input] : input;
    copies[node->output(0)] = copy_of(graph, *node, inputs).value();
    graph.absorb(*node);
  }
  const Term table = reshape(graph[copies[function.nodes.back()->output(0)]], Ints{256});
  return call("Gather", {table, cast_to(ElementType::Int32, graph[function.argument])});
}

}  // namespace

void tabulate_activations(Rewriter& graph) {
  Functions functions;
  graph.for_each_node([&](const Node& node) {
    if (std::optional<Function> function = function_of(graph, node, functions))
      functions[node.output(0)] = std::move(*function);
  });
  // Whether every use of the value ends in a longer function's table.
  std::map<ValueId, bool> is_inside;
  std::vector<const Node*> backwards;
  for (const auto& [value, function] : functions) backwards.push_back(function.nodes.back());
  std::ranges::sort(backwards, std::greater());
  const auto is_table = [&](const Node* node) {
    return byte_scale_of(graph, node, "QuantizeLinear").has_value();
  };
  for (const Node* node : backwards) {
    const ValueId value = node->output(0);
    is_inside[value] =
        !graph.is_output(value) && std::ranges::all_of(graph.readers(value), [&](const Node* reader) {
          const auto longer = functions.find(reader->output(0));
          return longer != functions.end() && longer->second.argument == functions[value].argument &&
                 (is_table(reader) || is_inside[reader->output(0)]);
        });
  }
  graph.for_each_node([&](const Node& node) {
    const auto found = functions.find(node.output(0));
    if (found == functions.end() || !is_table(&node) || is_inside[node.output(0)]) return;
    graph.replace({&node}, node.outputs,
                  [&] { return look_up(graph, found->second, graph.type(found->second.argument)); });
  });
}

}  // namespace sardonyx::passes
