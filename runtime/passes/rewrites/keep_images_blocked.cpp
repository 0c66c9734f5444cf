// ONNX Runtime's poolings of blocked images stand for the standard's between two reorderings, which cancel
// against those of their neighbours. Where neither does, there is a cheaper way to the same result: channels
// do not mix, so each block is an image of its own that has its channels last.
#include <algorithm>

#include "ops/extensions/nchwc.h"
#include "ops/nn/resize.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

bool blocks(const Node* node) {
  return node != nullptr && node->is(ops::kReorderInput) && !node->op->as<ops::ReorderInput>().channels_last;
}

bool unblocks(const Node* node) { return node != nullptr && node->is(ops::kReorderOutput); }

bool keeps_all_channels(const ops::ReorderOutput& op) {
  return op.operand == ops::ReorderOutput::Operand::Image && op.channels == 0 && !op.channels_last;
}

bool treats_planes_alike(const Rewriter& graph, const Node& node) {
  if (node.is("MaxPool")) return node.output(1) == kAbsent;
  if (!node.is("Resize"))
    return node.is("AveragePool") || node.is("GlobalAveragePool") || node.is("GlobalMaxPool");
  const auto& op = node.op->as<ops::Resize>();
  const ConstantPtr scales = graph.constant(node.input(ops::Resize::kScales), ElementType::Float32);
  if (op.axes || op.transform == ops::Resize::Transform::TfCropAndResize || !scales) return false;
  const std::span<const float> factors = scales->tensor().data<float>();
  return factors.size() == 4 && factors[0] == 1 && factors[1] == 1;
}

Replacement apply_to_blocks(Rewriter& graph, const Node& node, ValueId image) {
  const int64_t block = ops::nchwc_block();
  const std::optional<Shape> shape = graph.shape(image);
  if (!shape || shape->size() != 4 || (*shape)[1] <= 0 || (*shape)[1] % block != 0)
    return keep("its channels are not known to be whole blocks");
  const Term x = graph[image];
  const Term images = sizes(x, 0, 1) * Ints{(*shape)[1] / block};
  const Term pixels = ops::reshape(x, ops::concat({images, sizes(x, 2, 2), Ints{block}}));
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = call("Transpose", {pixels}, {{"perm", Ints{0, 3, 1, 2}}}).value();
  const Term y = copy_of(graph, node, std::move(inputs));
  const Term stored = call("Transpose", {y}, {{"perm", Ints{0, 2, 3, 1}}});
  return {{ops::reshape(stored, ops::concat({sizes(x, 0, 2), sizes(y, 2, 2)}))}, y};
}

}  // namespace

void keep_images_blocked(Rewriter& graph) {
  graph.for_each_node([&](const Node& node) {
    const Node* before = graph.producer(node.input(0));
    if (!unblocks(before) || !keeps_all_channels(before->op->as<ops::ReorderOutput>())) return;
    const Node* after = graph.only_reader(node.output(0));
    if (!blocks(after) || !treats_planes_alike(graph, node)) return;
    if (blocks(graph.producer(before->input(0))) ||
        std::ranges::any_of(graph.readers(after->output(0)), unblocks))
      return;
    graph.replace({before, &node, after}, after->outputs,
                  [&] { return apply_to_blocks(graph, node, before->input(0)); });
  });
}

}  // namespace sardonyx::passes
