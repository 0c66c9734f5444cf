// Any convolution, by oneDNN.
#include "backends/onednn/convolution.h"
#include "backends/onednn/post_ops.h"

namespace sardonyx::onednn {
namespace {

using dnnl::memory;

// oneDNN gives the groups an axis of their own.
Shape grouped_weights_shape(const Planner& planner, const Convolution& conv) {
  Shape shape = planner.shape(conv.weights);
  if (conv.groups == 1) return shape;
  shape[0] /= conv.groups;
  shape.insert(shape.begin(), conv.groups);
  return shape;
}

Describer describer_of(const Planner& planner, const Convolution& conv, const memory::desc& weights) {
  return [&planner, &conv, weights](const dnnl::primitive_attr& attributes) {
    const ops::Window& window = conv.window;
    Shape gaps = window.dilations;
    for (int64_t& gap : gaps) --gap;
    const memory::desc bias =
        conv.bias == kAbsent ? memory::desc() : describe({conv.output_channels}, Layout::RowMajor);
    return dnnl::convolution_forward::primitive_desc(
        engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
        describe(planner.shape(conv.input), kChannelsLast), weights, bias,
        describe(planner.shape(conv.result), kChannelsLast), window.strides, gaps, window.pads_begin,
        window.pads_end, attributes, /*allow_empty=*/true);
  };
}

// oneDNN's choice of layout depends on the image's size. Weights that are packed already stay as they are
// if the same kernel takes them.
void prefer_packed_layout(const Planner& planner, const Convolution& conv, Composition& composition) {
  const auto packed = reordered_layout(planner.weights(), planner.graph()[conv.weights].constant);
  const memory::desc chosen = composition.descriptor.weights_desc(0);
  if (!packed || *packed == chosen || packed->get_dims() != chosen.get_dims()) return;
  const auto descriptor = fast_descriptor(describer_of(planner, conv, *packed), composition.post_ops);
  if (descriptor && std::string_view(descriptor->impl_info_str()) == composition.descriptor.impl_info_str()) {
    composition.descriptor = *descriptor;
  }
}

}  // namespace

bool try_primitive(Planner& planner, const Convolution& conv) {
  const Shape& input = planner.shape(conv.input);
  if (conv.window.rank() > 3 || !fits_descriptor(input) || !fits_descriptor(planner.shape(conv.result)))
    return false;
  const Shape weights_shape = grouped_weights_shape(planner, conv);
  const memory::desc any_layout(weights_shape, memory::data_type::f32, memory::format_tag::any);
  auto composition =
      compose(planner, {{}, conv.nodes, conv.result}, kChannelsLast, describer_of(planner, conv, any_layout));
  if (!composition) return false;
  const bool has_fixed_weights = planner.graph().is_weight(conv.weights);
  if (has_fixed_weights) prefer_packed_layout(planner, conv, *composition);

  Claim claim;
  Primitive primitive = instantiate(planner, *composition, kChannelsLast, claim);
  primitive.read_input(DNNL_ARG_SRC, describe(input, kChannelsLast),
                       add_input(claim, planner.place(conv.input, kChannelsLast)));
  if (conv.bias != kAbsent) {
    primitive.read_input(DNNL_ARG_BIAS, composition->descriptor.weights_desc(1),
                         add_input(claim, {conv.bias}));
  }
  const memory::desc given = describe(weights_shape, Layout::RowMajor);
  if (has_fixed_weights) {
    const memory::desc wanted = composition->descriptor.weights_desc(0);
    primitive.read_fixed(
        DNNL_ARG_WEIGHTS, wanted,
        reordered_weights(planner.weights(), planner.graph()[conv.weights].constant, given, wanted));
  } else {
    primitive.read_reordered(DNNL_ARG_WEIGHTS, given, add_input(claim, {conv.weights}), claim);
  }
  claim.run = std::move(primitive);
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
