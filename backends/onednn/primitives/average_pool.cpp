#include <algorithm>

#include "backends/onednn/primitives/post_ops.h"
#include "backends/onednn/primitives/primitives.h"
#include "ops/nn/pooling.h"

namespace sardonyx::onednn {

void claim_average_pool(Planner& planner, const Node& node, const ops::Window& window) {
  const auto is_nonzero = [](int64_t cells) { return cells != 0; };
  const bool is_padded =
      std::ranges::any_of(window.pads_begin, is_nonzero) || std::ranges::any_of(window.pads_end, is_nonzero);
  const bool counts_padding = node.op->as<ops::Pool>().count_include_pad && is_padded;
  if (counts_padding && std::ranges::any_of(window.overhang, is_nonzero)) {
    return planner.refuse(node, "oneDNN would count the cells that ceil_mode adds");
  }
  const Shape& input = planner.shape(node.inputs[0]);
  if (!fits_primitive(window) || !fits_descriptor(input) || !fits_descriptor(planner.shape(node.outputs[0])))
    return planner.refuse(node, "it is too large for oneDNN");

  Shape gaps = window.dilations;
  Shape pads_end = window.pads_end;
  for (int axis = 0; axis < window.rank(); ++axis) {
    --gaps[axis];
    pads_end[axis] += window.overhang[axis];
  }
  const Shape& result = planner.shape(node.outputs[0]);
  const auto describe_pooling = [&](const dnnl::primitive_attr& attributes) {
    return dnnl::pooling_forward::primitive_desc(
        engine(), dnnl::prop_kind::forward_inference,
        counts_padding ? dnnl::algorithm::pooling_avg_include_padding
                       : dnnl::algorithm::pooling_avg_exclude_padding,
        describe(input, kNhwc), describe(result, kNhwc), window.strides, window.kernel, gaps,
        window.pads_begin, pads_end, attributes, /*allow_empty=*/true);
  };
  const auto composition = compose(planner, {{}, {&node}, node.outputs[0]}, kNhwc,
                                   {multiplications(result, element_count(window.kernel)), describe_pooling});
  if (!composition) return planner.refuse(node, "oneDNN has no fast kernel for this window");

  Claim claim;
  Primitive primitive = instantiate(planner, *composition, kNhwc, claim);
  primitive.read_input(DNNL_ARG_SRC, describe(input, kNhwc),
                       add_input(claim, planner.place(node.inputs[0], kNhwc)));
  add_claim(planner, *composition, std::move(primitive), std::move(claim));
}

}  // namespace sardonyx::onednn
