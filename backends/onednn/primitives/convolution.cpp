// Any convolution, transposed or not, by oneDNN.
#include <algorithm>
#include <numeric>

#include "backends/onednn/primitives/post_ops.h"
#include "backends/onednn/primitives/primitives.h"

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

bool is_transposed(const Convolution& conv) { return conv.node->is("ConvTranspose"); }

// Between the model's order of the weights' axes and oneDNN's, which always has the output channels first.
memory::desc swap_if_transposed(const Convolution& conv, const memory::desc& weights) {
  if (!is_transposed(conv)) return weights;
  std::vector<int> order(weights.get_ndims());
  std::iota(order.begin(), order.end(), 0);
  const int first = conv.groups == 1 ? 0 : 1;
  std::swap(order[first], order[first + 1]);
  return weights.permute_axes(order);
}

// A deconvolution is named after a wrapper and the convolution inside it, as in "conv:any+jit:avx2". That
// wrapper applies post-ops one element at a time.
bool hides_scalar_loop(const dnnl::primitive_desc& deconvolution, const dnnl::primitive_attr& attributes) {
  const std::string_view name = deconvolution.impl_info_str();
  return name.find("+ref") != std::string_view::npos ||
         (name.starts_with("conv:") && attributes.get_post_ops().len() != 0);
}

Describer describer_of(const Planner& planner, const Convolution& conv, const memory::desc& weights) {
  const auto describe_with = [&planner, &conv,
                              weights](const dnnl::primitive_attr& attributes) -> dnnl::primitive_desc {
    const ops::Window& window = conv.window;
    Shape gaps = window.dilations;
    for (int64_t& gap : gaps) --gap;
    const memory::desc bias =
        conv.bias == kAbsent ? memory::desc() : describe({conv.output_channels}, Layout::RowMajor);
    const memory::desc input = describe(planner.shape(conv.input), kNhwc);
    const memory::desc result = describe(planner.shape(conv.result), kNhwc);
    if (is_transposed(conv)) {
      dnnl::deconvolution_forward::primitive_desc descriptor(
          engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::deconvolution_direct, input, weights,
          bias, result, window.strides, gaps, window.pads_begin, window.pads_end, attributes,
          /*allow_empty=*/true);
      if (!descriptor || hides_scalar_loop(descriptor, attributes)) return {};
      return descriptor;
    }
    return dnnl::convolution_forward::primitive_desc(engine(), dnnl::prop_kind::forward_inference,
                                                     dnnl::algorithm::convolution_direct, input, weights,
                                                     bias, result, window.strides, gaps, window.pads_begin,
                                                     window.pads_end, attributes, /*allow_empty=*/true);
  };
  const int64_t terms = conv.taps() * conv.input_channels / conv.groups;
  return {multiplications(planner.shape(conv.result), terms), describe_with, primitives_may_round(planner)};
}

// oneDNN's choice of layout depends on the image's size. Weights that are packed already stay as they are
// if the same kernel takes them.
void prefer_packed_layout(const Planner& planner, const Convolution& conv, Composition& composition) {
  const auto packed = reordered_layout(planner.weights(), planner.graph()[conv.weights].constant);
  const memory::desc chosen = composition.descriptor.weights_desc(0);
  if (!packed || *packed == chosen || packed->get_dims() != chosen.get_dims()) return;
  const auto descriptor = fast_descriptor(describer_of(planner, conv, *packed), composition.attached);
  if (descriptor && std::string_view(descriptor->impl_info_str()) == composition.descriptor.impl_info_str()) {
    composition.descriptor = *descriptor;
  }
}

}  // namespace

bool try_primitive(Planner& planner, const Convolution& conv) {
  const Shape& input = planner.shape(conv.input);
  if (!fits_primitive(conv.window) || !fits_descriptor(input) ||
      !fits_descriptor(planner.shape(conv.weights)) || !fits_descriptor(planner.shape(conv.result)))
    return false;
  const bool has_fixed_weights = planner.graph().is_weight(conv.weights);
  if (has_fixed_weights && !has_finite_weights(planner, conv)) return false;
  const memory::desc given = describe(grouped_weights_shape(planner, conv), Layout::RowMajor);
  const memory::desc any_layout(swap_if_transposed(conv, given).get_dims(), memory::data_type::f32,
                                memory::format_tag::any);
  auto composition =
      compose(planner, {{}, {conv.node}, conv.result}, kNhwc, describer_of(planner, conv, any_layout));
  if (!composition) return false;
  if (has_fixed_weights && !is_transposed(conv)) prefer_packed_layout(planner, conv, *composition);

  Claim claim;
  Primitive primitive = instantiate(planner, *composition, kNhwc, claim);
  primitive.read_input(DNNL_ARG_SRC, describe(input, kNhwc),
                       add_input(claim, planner.place(conv.input, kNhwc)));
  if (conv.bias != kAbsent) {
    primitive.read_input(DNNL_ARG_BIAS, composition->descriptor.weights_desc(1),
                         add_input(claim, {conv.bias}));
  }
  std::optional<int> given_weights;
  if (has_fixed_weights) {
    const memory::desc wanted = composition->descriptor.weights_desc(0);
    primitive.read_fixed(DNNL_ARG_WEIGHTS, wanted,
                         reordered_weights(planner.weights(), planner.graph()[conv.weights].constant, given,
                                           swap_if_transposed(conv, wanted)));
  } else {
    given_weights = add_input(claim, {conv.weights});
    primitive.read_reordered(DNNL_ARG_WEIGHTS, swap_if_transposed(conv, given), *given_weights, claim);
  }
  add_claim(planner, *composition, std::move(primitive), std::move(claim), given_weights);
  return true;
}

}  // namespace sardonyx::onednn
