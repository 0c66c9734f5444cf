// ONNX Runtime's blocked images. The operators between these two reorderings work on plain images, so the
// reorderings that lie between two of those cancel.
#include "ops/extensions/nchwc.h"

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/movement/copies.h"

namespace sardonyx::onednn {
namespace {

using ops::kReorderInput;

/// `image` is the plain one, whose channels must be whole blocks.
void claim_reordering(Planner& planner, const Node& node, PlacedValue image) {
  const Shape& shape = planner.shape(image.value);
  const Shape plain = stored_strides(shape, image.layout);
  const int64_t block = ops::nchwc_block(), pixels = shape[2] * shape[3];
  const bool blocks = node.is(kReorderInput);
  Claim claim = claim_as_it_is(node, "reorder");
  (blocks ? claim.inputs : claim.outputs)[0] = image;
  if (image.layout == Layout::RowMajor) {
    claim.run = [=, count = shape[0] * shape[1] / block](const KernelCall& call) {
      transpose_matrices(input_floats(call, 0), output_floats(call), count, blocks ? block : pixels,
                         blocks ? pixels : block);
    };
    return planner.add(std::move(claim));
  }
  Strided from{0, {shape[1] * pixels, block * pixels, block, 1}},
      to{0, {plain[0], block * plain[1], plain[3], plain[1]}};
  if (blocks) std::swap(from, to);
  Copies copies;
  copies.add({shape[0], shape[1] / block, pixels, block}, {0, from}, {0, to});
  claim.run = std::move(copies);
  planner.add(std::move(claim));
}

}  // namespace

bool blocks_an_image(const Planner& planner, const Node& node) {
  return node.is(kReorderInput) && !node.op->as<ops::ReorderInput>().channels_last &&
         planner.is_float(node.inputs[0]) && planner.shape(node.inputs[0]) == planner.shape(node.outputs[0]);
}

void claim_reorder_input(Planner& planner, const Node& node) {
  if (!blocks_an_image(planner, node))
    return planner.refuse(node, "it pads the channels, or takes them last");
  claim_reordering(planner, node, {node.inputs[0], planner.layout_of(node.inputs[0])});
}

void claim_reorder_output(Planner& planner, const Node& node) {
  const auto& op = node.op->as<ops::ReorderOutput>();
  const Shape& shape = planner.shape(node.inputs[0]);
  if (op.operand == ops::ReorderOutput::Operand::ConvWeights || op.channels_last ||
      shape[1] % ops::nchwc_block() != 0 || planner.shape(node.outputs[0]) != shape)
    return planner.refuse(node, "it is not of an image in whole blocks");
  const Node* before = planner.free_producer(node.inputs[0], kReorderInput);
  if (before == nullptr || !blocks_an_image(planner, *before))
    return claim_reordering(
        planner, node,
        planner.place(node.outputs[0], planner.graph()[node.outputs[0]].escapes ? Layout::RowMajor : kNhwc));
  const Layout layout = planner.layout_of(before->inputs[0]);
  planner.add({.nodes = {&node},
               .inputs = {{before->inputs[0], layout}},
               .outputs = {{node.outputs[0], layout}},
               .is_view = true,
               .kernel = "view"});
}

}  // namespace sardonyx::onednn
