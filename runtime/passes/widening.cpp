#include "runtime/passes/widening.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "core/convert.h"
#include "core/type_set.h"
#include "graph/shapes/shape_hints.h"
#include "ops/math/cast.h"
#include "ops/math/quantization.h"
#include "ops/term.h"

namespace sardonyx {
namespace {

bool is_any(const Node& node, std::span<const std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return node.is(name); });
}

// Their results are nearly the same for inputs that are nearly the same, unlike those of Floor or Equal.
bool is_arithmetic(const Node& node) {
  constexpr std::string_view kNames[] = {"Abs",
                                         "Add",
                                         "Attention",
                                         "AveragePool",
                                         "BatchNormalization",
                                         "Celu",
                                         "Clip",
                                         "Conv",
                                         "ConvTranspose",
                                         "Cos",
                                         "CumSum",
                                         "Div",
                                         "Einsum",
                                         "Elu",
                                         "Erf",
                                         "Exp",
                                         "GRU",
                                         "Gelu",
                                         "Gemm",
                                         "GlobalAveragePool",
                                         "GlobalMaxPool",
                                         "GroupNormalization",
                                         "HardSigmoid",
                                         "HardSwish",
                                         "InstanceNormalization",
                                         "LSTM",
                                         "LayerNormalization",
                                         "LeakyRelu",
                                         "Log",
                                         "LogSoftmax",
                                         "MatMul",
                                         "Max",
                                         "MaxPool",
                                         "Mean",
                                         "Min",
                                         "Mish",
                                         "Mul",
                                         "Neg",
                                         "PRelu",
                                         "Pow",
                                         "RMSNormalization",
                                         "RNN",
                                         "Reciprocal",
                                         "ReduceMax",
                                         "ReduceMean",
                                         "ReduceMin",
                                         "ReduceSum",
                                         "Relu",
                                         "Resize",
                                         "Selu",
                                         "Sigmoid",
                                         "Sin",
                                         "Softmax",
                                         "Softplus",
                                         "Softsign",
                                         "Sqrt",
                                         "Sub",
                                         "Sum",
                                         "Swish",
                                         "Tanh",
                                         "com.microsoft.GatedAdd",
                                         "com.microsoft.GatedRMSNorm",
                                         "com.microsoft.GroupQueryAttention",
                                         "com.microsoft.MatMulNBits",
                                         "com.microsoft.MultiHeadAttention",
                                         "com.microsoft.ScaledSiLU"};
  // The type of its statistics is an attribute.
  const bool has_statistics = node.is("LayerNormalization") && node.outputs.size() > 1;
  const bool follows_its_scale =
      node.is("DequantizeLinear") && !node.op->as<ops::LinearQuantization>().output_type;
  // A KV cache stays in its own type.
  const bool has_cache =
      node.op->name().ends_with("Attention") && node.output(1) != kAbsent && node.formula == 0;
  return (is_any(node, kNames) && !has_statistics && !has_cache) || follows_its_scale;
}

// They choose by their inputs, which therefore stay rounded. They are widened for the kernels of float32.
bool makes_choices(const Node& node) {
  constexpr std::string_view kNames[] = {
      "ArgMax", "ArgMin", "Hardmax", "TopK", "com.microsoft.MoE", "com.microsoft.QMoE"};
  return is_any(node, kNames) || (node.is("MaxPool") && node.output(1) != kAbsent);
}

// Worth widening only between nodes that are. An embedding table stays as it is.
bool passes_values_on(const Node& node) {
  constexpr std::string_view kNames[] = {
      "Concat",  "DepthToSpace", "Expand",          "Flatten",   "Gather", "Identity",
      "Pad",     "Reshape",      "RotaryEmbedding", "Shape",     "Slice",  "Split",
      "Squeeze", "Tile",         "Transpose",       "Unsqueeze", "Where",  "com.microsoft.RotaryEmbedding"};
  return is_any(node, kNames) || (node.is("Cast") && node.op->as<ops::Cast>().to == ElementType::Float32);
}

bool mentions_halves(const Graph& graph) {
  const auto is_half = [](const GraphValue& value) {
    return kHalfFloats.contains(value.constant ? value.constant->type() : value.declared.type.element);
  };
  const auto casts = [](const Node& node) {
    return node.is("Cast") && kHalfFloats.contains(*node.op->as<ops::Cast>().to);
  };
  return std::ranges::any_of(graph.values, is_half) || std::ranges::any_of(graph.nodes, casts);
}

bool is_beyond_float16(const GraphValue& value) {
  constexpr double kLargestFloat16 = 65504;
  return value.constant && value.constant->size() == 1 && kFloats.contains(value.constant->type()) &&
         std::abs(scalar_of<double>(value.constant->tensor())) >= kLargestFloat16;
}

/// IsInf, IsNaN, a comparison with a number that only an overflow reaches, or a subgraph with any of those.
bool looks_for_overflow(const Graph& graph, const Node& node) {
  constexpr std::string_view kComparisons[] = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"};
  if (node.is("IsInf") || node.is("IsNaN")) return true;
  if (is_any(node, kComparisons)) {
    // NaN alone differs from itself.
    return node.inputs[0] == node.inputs[1] || is_beyond_float16(graph.values[node.inputs[0]]) ||
           is_beyond_float16(graph.values[node.inputs[1]]);
  }
  return std::ranges::any_of(node.subgraphs(), [](const GraphPtr& subgraph) {
    return std::ranges::any_of(subgraph->nodes,
                               [&](const Node& inner) { return looks_for_overflow(*subgraph, inner); });
  });
}

bool passes_on_watching(const Graph& graph, const Node& node, const std::vector<bool>& is_watched) {
  if (node.is("Shape") || node.is("Size")) return false;
  const auto is_set = [&](ValueId value) { return value != kAbsent && is_watched[value]; };
  return looks_for_overflow(graph, node) || std::ranges::any_of(node.outputs, is_set);
}

/// The values whose overflow the model could see.
std::vector<bool> watched_values(const Graph& graph, bool outputs_are_watched) {
  std::vector<bool> is_watched(graph.values.size());
  for (const ValueId output : graph.outputs) is_watched[output] = outputs_are_watched;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (!passes_on_watching(graph, node, is_watched)) continue;
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) is_watched[input] = true;
    }
  }
  return is_watched;
}

class Widener {
 public:
  Widener(Graph& graph, Widening scope, bool outputs_are_watched)
      : graph_(graph),
        scope_(scope),
        hints_(shape_hints(graph)),
        is_watched_(watched_values(graph, outputs_are_watched)),
        twins_(hints_.size(), kAbsent),
        born_wide_in_(hints_.size()),
        tape_{graph, "precision"} {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (casts_half_to_itself(node)) replace_by_identity(node);
      if (is_to_widen(node)) {
        widen(node);
      } else {
        for (const ValueId input : node.inputs) provide_narrow(input);
      }
      tape_.nodes.push_back(std::move(node));
    }
    for (const ValueId output : graph_.outputs) provide_narrow(output);
    graph_.nodes = std::move(tape_.nodes);
  }

 private:
  bool is_half(ValueId value) const {
    return value != kAbsent && hints_[value].type.kind == ValueKind::Tensor && !hints_[value].type.optional &&
           kHalfFloats.contains(hints_[value].type.element);
  }

  /// Exporters write such Casts around every Softmax. They ask for no rounding.
  bool casts_half_to_itself(const Node& node) const {
    return scope_ != Widening::Formulas && node.is("Cast") && is_half(node.inputs[0]) &&
           node.op->as<ops::Cast>().to == hints_[node.inputs[0]].type.element;
  }

  void replace_by_identity(Node& node) {
    ops::Tape tape{graph_, label(graph_, node)};
    ops::call("Identity", {{tape, node.inputs[0]}});
    tape.nodes.back().outputs = node.outputs;
    node = std::move(tape.nodes.back());
  }

  bool is_to_widen(const Node& node) const {
    const auto is_typed = [&](ValueId value) {
      return value == kAbsent || hints_[value].type.element != ElementType::Undefined;
    };
    if (!node.op || !std::ranges::all_of(node.inputs, is_typed) ||
        !std::ranges::all_of(node.outputs, is_typed))
      return false;
    if (scope_ == Widening::Formulas && node.formula == 0) return false;
    return std::ranges::any_of(node.inputs, [&](ValueId input) {
      return is_half(input) && (is_arithmetic(node) || makes_choices(node) ||
                                (stays_wide(input, node) && passes_values_on(node)));
    });
  }

  /// Whether `reader` gets the value as its node computed it in float32, without a rounding between.
  bool stays_wide(ValueId value, const Node& reader) const {
    if (!born_wide_in_[value] || makes_choices(reader)) return false;
    if (reader.formula != 0 && reader.formula == *born_wide_in_[value]) return true;
    return scope_ == Widening::Unwatched || (scope_ == Widening::All && !is_watched_[value]);
  }

  ValueId cast(ValueId value, ElementType type) {
    return ops::call("Cast", {{tape_, value}}, {{"to", static_cast<std::int64_t>(type)}}).value();
  }

  /// The value as its own type holds it, in float32.
  ValueId widened(ValueId value) {
    provide_narrow(value);
    if (!widened_.contains(value)) widened_[value] = cast(value, ElementType::Float32);
    return widened_[value];
  }

  void widen(Node& node) {
    if (node.name.empty()) node.name = label(graph_, node);
    for (ValueId& input : node.inputs) {
      if (!is_half(input)) continue;
      input = stays_wide(input, node) ? twins_[input] : widened(input);
    }
    for (ValueId& output : node.outputs) {
      if (!is_half(output)) continue;
      born_wide_in_[output] = node.formula;
      twins_[output] = graph_.add_value({});
      output = twins_[output];
    }
  }

  void provide_narrow(ValueId value) {
    if (value == kAbsent || !born_wide_in_[value] || !narrowed_.insert(value).second) return;
    cast(twins_[value], hints_[value].type.element);
    tape_.nodes.back().outputs = {value};
  }

  Graph& graph_;
  Widening scope_;
  std::vector<ShapeHint> hints_;
  std::vector<bool> is_watched_;
  /// What the node of a value now computes in its place, and that node's `formula`.
  std::vector<ValueId> twins_;
  std::vector<std::optional<int>> born_wide_in_;
  std::map<ValueId, ValueId> widened_;
  std::set<ValueId> narrowed_;
  ops::Tape tape_;
};

}  // namespace

std::vector<bool> watched_nodes(const Graph& graph, bool outputs_are_watched) {
  const std::vector<bool> values = watched_values(graph, outputs_are_watched);
  std::vector<bool> nodes(graph.nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i] = passes_on_watching(graph, graph.nodes[i], values);
  return nodes;
}

bool widen_half_floats(Graph& graph, Widening scope, bool outputs_are_watched) {
  const auto is_formula = [](const Node& node) { return node.formula != 0; };
  if (scope == Widening::Formulas && std::ranges::none_of(graph.nodes, is_formula)) return false;
  if (!mentions_halves(graph)) return false;
  Widener(graph, scope, outputs_are_watched).run();
  return true;
}

}  // namespace sardonyx
