// Softmax and LogSoftmax.
#include "ops/softmax.h"

#include "backends/onednn/claimers.h"
#include "backends/onednn/primitive.h"

namespace sardonyx::onednn {

void claim_softmax(Planner& planner, const Node& node) {
  const Shape& shape = planner.shape(node.inputs[0]);
  AxisSplit split = node.op->as<ops::Softmax>().split(shape);
  const bool is_over_channels = planner.layout_of(node.inputs[0]) == kChannelsLast &&
                                split.outer == shape[0] && split.length == shape[1];
  if (is_over_channels) split = {split.outer * split.inner, split.length, 1};
  const Layout layout = is_over_channels ? kChannelsLast : Layout::RowMajor;

  const Shape folded{split.outer, split.length, split.inner};
  if (!fits_descriptor(folded)) return planner.refuse(node, "it is too large for oneDNN");
  const dnnl::memory::desc data = describe(folded, Layout::RowMajor);
  const auto descriptor = fast_descriptor([&](const dnnl::primitive_attr& attributes) {
    return dnnl::softmax_forward::primitive_desc(
        engine(), dnnl::prop_kind::forward_inference,
        node.is("Softmax") ? dnnl::algorithm::softmax_accurate : dnnl::algorithm::softmax_log, data, data, 1,
        attributes,
        /*allow_empty=*/true);
  });
  if (!descriptor) return planner.refuse(node, "oneDNN has no fast kernel for this axis");

  Claim claim{.nodes = {&node}, .outputs = {{node.outputs[0], layout}}};
  Primitive primitive(*descriptor, claim);
  primitive.read_input(DNNL_ARG_SRC, data, add_input(claim, {node.inputs[0], layout}));
  claim.run = std::move(primitive);
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
