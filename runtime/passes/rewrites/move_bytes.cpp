// An operator that only picks elements works on the bytes between a DequantizeLinear and a QuantizeLinear, as
// Q(Reshape(DQ(x))) is Reshape(x). Where the scales differ, x is requantised first.
#include <algorithm>

#include "ops/nn/pooling.h"
#include "ops/nn/resize.h"
#include "runtime/passes/rewrites/quantization.h"

namespace sardonyx::passes {
namespace {

constexpr int kMostNodesInRow = 4;

bool picks_elements(const Node& node) {
  constexpr std::string_view kNames[] = {"Concat",   "DepthToSpace", "Flatten",   "Gather",
                                         "Identity", "Reshape",      "Slice",     "SpaceToDepth",
                                         "Split",    "Squeeze",      "Transpose", "Unsqueeze"};
  if (node.is("MaxPool")) return node.opset >= 12 && node.outputs.size() == 1;
  if (!node.is("Resize")) return std::ranges::count(kNames, node.op->name()) != 0;
  const auto& resize = node.op->as<ops::Resize>();
  return resize.mode == ops::Interpolation::Nearest &&
         resize.transform != ops::Resize::Transform::TfCropAndResize;
}

int data_inputs(const Node& node) { return node.is("Concat") ? node.own_input_count() : 1; }

class Mover {
 public:
  Mover(Rewriter& graph, const Node& quantize, const ByteScale& scale)
      : graph_(graph), quantize_(quantize), scale_(scale) {}

  /// Whether `value` is picked from dequantised bytes alone, by nodes that nothing else needs.
  bool collect(ValueId value, int nodes_left = kMostNodesInRow) {
    const Node* node = graph_.producer(value);
    if (byte_scale_of(graph_, node, "DequantizeLinear")) return true;
    if (node == nullptr || nodes_left == 0 || !picks_elements(*node) || graph_.only_reader(value) == nullptr)
      return false;
    // Each part of a Split gets a copy of it. A later pass merges those that are alike.
    if (node->is("Split")) {
      has_split = true;
    } else {
      nodes.push_back(node);
    }
    return std::ranges::all_of(std::span(node->inputs).first(data_inputs(*node)),
                               [&](ValueId input) { return collect(input, nodes_left - 1); });
  }

  Term as_bytes(ValueId value) {
    const Node& node = *graph_.producer(value);
    if (const std::optional<ByteScale> given = byte_scale_of(graph_, &node, "DequantizeLinear")) {
      graph_.absorb(node);
      if (given == scale_) return graph_[node.input(0)];
      const Term floats = copy_of(graph_, node, node.inputs);
      std::vector<ValueId> inputs = quantize_.inputs;
      inputs[0] = floats.value();
      return copy_of(graph_, quantize_, inputs);
    }
    std::vector<ValueId> inputs = node.inputs;
    for (int i = 0; i < data_inputs(node); ++i) inputs[i] = as_bytes(inputs[i]).value();
    if (node.is("Split")) graph_.absorb(node);
    return copy_of(graph_, node, inputs, std::ranges::find(node.outputs, value) - node.outputs.begin());
  }

  std::vector<const Node*> nodes;
  bool has_split = false;

 private:
  Rewriter& graph_;
  const Node& quantize_;
  ByteScale scale_;
};

}  // namespace

void move_bytes(Rewriter& graph) {
  graph.for_each_node([&](const Node& node) {
    const std::optional<ByteScale> scale = byte_scale_of(graph, &node, "QuantizeLinear");
    if (!scale) return;
    Mover mover(graph, node, *scale);
    if (!mover.collect(node.input(0))) return;
    if (mover.nodes.empty() && !mover.has_split &&
        byte_scale_of(graph, graph.producer(node.input(0)), "DequantizeLinear") != scale)
      return;
    mover.nodes.push_back(&node);
    graph.replace(mover.nodes, node.outputs, [&] { return mover.as_bytes(node.input(0)); });
  });
}

}  // namespace sardonyx::passes
