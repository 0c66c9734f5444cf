#include "runtime/flops.h"

#include <algorithm>

namespace sardonyx {
namespace {

/// A node's shapes. Whatever is not known, or not there, is an unknown.
class Shapes {
 public:
  Shapes(const FactStore& facts, const Node& node) : facts_(facts), node_(node) {}

  /// The product of the sizes from `first` on.
  Dim count(ValueId value, std::size_t first = 0) const {
    const std::optional<Dims> shape = shape_of(value);
    return shape && first <= shape->size() ? product(std::span(*shape).subspan(first))
                                           : facts_.pool().unknown();
  }
  Dim from_end(ValueId value, std::size_t place) const {
    const std::optional<Dims> shape = shape_of(value);
    return shape && place <= shape->size() ? (*shape)[shape->size() - place] : facts_.pool().unknown();
  }

  Dim flops() const { return 2 * multiply_adds(); }

 private:
  Dim multiply_adds() const {
    const ValueId x = node_.input(0);
    const ValueId y = node_.output(0);
    if (is_any({"Conv", "ConvInteger", "DeformConv"})) return count(y) * count(node_.input(1), 1);
    if (node_.is("QLinearConv")) return count(y) * count(node_.input(3), 1);
    if (node_.is("ConvTranspose")) return count(x) * count(node_.input(1), 1);
    if (is_any({"MatMul", "MatMulInteger", "QLinearMatMul", "com.microsoft.MatMulNBits"}))
      return count(y) * from_end(x, 1);
    if (node_.is("Gemm")) return count(x) * from_end(y, 1);
    if (is_any({"RNN", "GRU", "LSTM"})) {
      return from_end(x, 3) * from_end(x, 2) * (count(node_.input(1)) + count(node_.input(2)));
    }
    if (node_.is("Attention")) return (count(x) + count(y)) * keys(4);
    if (node_.is("com.microsoft.GroupQueryAttention")) return 2 * count(y) * (from_end(x, 2) + past_keys(3));
    return node_.is("com.microsoft.MultiHeadAttention") ? 2 * count(y) * keys(6) : 0;
  }

  Dim past_keys(int input) const {
    return node_.input(input) == kAbsent ? 0 : from_end(node_.input(input), 2);
  }
  /// Keys that are packed with the values, or with the queries too, are [batch, length, heads, parts, size].
  Dim keys(int past_input) const {
    const ValueId source = node_.input(node_.input(1) == kAbsent ? 0 : 1);
    return from_end(source, node_.input(2) == kAbsent ? 4 : 2) + past_keys(past_input);
  }

  std::optional<Dims> shape_of(ValueId value) const {
    return value == kAbsent ? std::nullopt : facts_.fact(value).shape;
  }
  bool is_any(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(names, [&](std::string_view name) { return node_.is(name); });
  }

  const FactStore& facts_;
  const Node& node_;
};

std::optional<int64_t> known_flops(const Solver& solver, const Node& node) {
  try {
    const Dim flops = Shapes(solver.facts(), node).flops();
    return flops.is_known() ? std::optional(flops.known()) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // The count overflows.
  }
}

void count_labels(const Graph& graph, std::map<std::string, int>& uses) {
  for (const Node& node : graph.nodes) {
    ++uses[label(graph, node)];
    for (const GraphPtr& subgraph : node.subgraphs()) count_labels(*subgraph, uses);
  }
}

}  // namespace

Dimension count_flops(const Solver& solver) {
  try {
    Dim flops = 0;
    for (const Node& node : solver.graph().nodes) flops = flops + Shapes(solver.facts(), node).flops();
    if (flops.is_known()) return {.size = flops.known()};
    return {.expression = has_unknown(flops) ? "" : to_string(flops)};
  } catch (const Error&) {
    return {};  // The count overflows.
  }
}

std::map<std::string, int64_t> count_node_flops(const Solver& solver) {
  std::map<std::string, int> uses;
  count_labels(solver.graph(), uses);
  std::map<std::string, int64_t> counts;
  for (const Node& node : solver.graph().nodes) {
    const std::string name = label(solver.graph(), node);
    if (const auto flops = known_flops(solver, node); flops && uses[name] == 1) counts[name] = *flops;
  }
  return counts;
}

}  // namespace sardonyx
