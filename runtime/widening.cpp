#include "runtime/widening.h"

#include <algorithm>
#include <set>

#include "core/type_set.h"
#include "graph/shape_hints.h"
#include "ops/cast.h"
#include "ops/term.h"

namespace sardonyx {
namespace {

// Their results are nearly the same for inputs that are nearly the same, unlike those of Floor or Equal.
bool is_arithmetic(const Node& node) {
  static const std::set<std::string_view> names{"Abs",
                                                "Add",
                                                "Attention",
                                                "AveragePool",
                                                "BatchNormalization",
                                                "Clip",
                                                "Conv",
                                                "ConvTranspose",
                                                "Cos",
                                                "Div",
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
                                                "ReduceSum",
                                                "Relu",
                                                "Resize",
                                                "RotaryEmbedding",
                                                "Sigmoid",
                                                "Sin",
                                                "Softmax",
                                                "Softplus",
                                                "Sqrt",
                                                "Sub",
                                                "Sum",
                                                "Swish",
                                                "Tanh",
                                                "com.microsoft.GroupQueryAttention",
                                                "com.microsoft.MatMulNBits",
                                                "com.microsoft.MultiHeadAttention",
                                                "com.microsoft.RotaryEmbedding"};
  // The type of its statistics is an attribute.
  const bool has_statistics = node.is("LayerNormalization") && node.outputs.size() > 1;
  return names.contains(node.op->name()) && !has_statistics;
}

// Worth widening only between nodes that are. An embedding table stays as it is.
bool passes_values_on(const Node& node) {
  static const std::set<std::string_view> names{
      "Concat", "DepthToSpace", "Expand", "Flatten", "Gather", "Identity",  "MaxPool",   "Pad",  "Reshape",
      "Shape",  "Slice",        "Split",  "Squeeze", "Tile",   "Transpose", "Unsqueeze", "Where"};
  return names.contains(node.op->name()) ||
         (node.is("Cast") && node.op->as<ops::Cast>().to == ElementType::Float32);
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

class Widener {
 public:
  explicit Widener(Graph& graph)
      : graph_(graph),
        hints_(shape_hints(graph)),
        twins_(hints_.size(), kAbsent),
        is_born_wide_(hints_.size()),
        tape_{graph, "precision"} {}

  void run() {
    for (Node& node : graph_.nodes) {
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

  bool is_to_widen(const Node& node) const {
    const auto is_typed = [&](ValueId value) {
      return value == kAbsent || hints_[value].type.element != ElementType::Undefined;
    };
    if (!node.op || !std::ranges::all_of(node.inputs, is_typed) ||
        !std::ranges::all_of(node.outputs, is_typed))
      return false;
    return std::ranges::any_of(node.inputs, [&](ValueId input) {
      return is_half(input) && (is_arithmetic(node) || (is_born_wide_[input] && passes_values_on(node)));
    });
  }

  ValueId cast(ValueId value, ElementType type) {
    return ops::call("Cast", {{tape_, value}}, {{"to", static_cast<std::int64_t>(type)}}).value();
  }

  void widen(Node& node) {
    if (node.name.empty()) node.name = label(graph_, node);
    for (ValueId& input : node.inputs) {
      if (!is_half(input)) continue;
      if (twins_[input] == kAbsent) twins_[input] = cast(input, ElementType::Float32);
      input = twins_[input];
    }
    for (ValueId& output : node.outputs) {
      if (!is_half(output)) continue;
      is_born_wide_[output] = true;
      twins_[output] = graph_.add_value({});
      output = twins_[output];
    }
  }

  void provide_narrow(ValueId value) {
    if (value == kAbsent || !is_born_wide_[value] || !narrowed_.insert(value).second) return;
    cast(twins_[value], hints_[value].type.element);
    tape_.nodes.back().outputs = {value};
  }

  Graph& graph_;
  std::vector<ShapeHint> hints_;
  /// The float32 form of each value that has one.
  std::vector<ValueId> twins_;
  /// Whether that is the form which its node now computes.
  std::vector<bool> is_born_wide_;
  std::set<ValueId> narrowed_;
  ops::Tape tape_;
};

}  // namespace

bool widen_half_floats(Graph& graph) {
  if (!mentions_halves(graph)) return false;
  Widener(graph).run();
  return true;
}

}  // namespace sardonyx
