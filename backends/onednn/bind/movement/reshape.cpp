// Reshape and its relatives on an image that is channels last, where making it row-major would be wasted.
#include <algorithm>

#include "backends/onednn/bind/claimers.h"

namespace sardonyx::onednn {

void claim_reshape(Planner& planner, const Node& node) {
  if (planner.is_float(node.inputs[0])) claim_reshaped_normalization(planner, node);
  if (planner.is_free(&node)) claim_channel_shuffle(planner, node);
  if (!planner.is_free(&node)) return;
  // Only the spatial axes change, so the pixels stay in their order.
  const Shape& input = planner.shape(node.inputs[0]);
  const Shape& output = planner.shape(node.outputs[0]);
  if (planner.layout_of(node.inputs[0]) != kNhwc || output.size() < 3 ||
      !std::equal(input.begin(), input.begin() + 2, output.begin())) {
    return claim_elementwise(planner, node);
  }
  planner.add({.nodes = {&node},
               .inputs = {{node.inputs[0], kNhwc}},
               .outputs = {{node.outputs[0], kNhwc}},
               .is_view = true,
               .kernel = "view"});
}

}  // namespace sardonyx::onednn
