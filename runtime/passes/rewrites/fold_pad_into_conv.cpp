// Zeros around the spatial axes become the Conv's own padding.
#include <algorithm>

#include "ops/nn/convolution.h"
#include "ops/tensor/padding.h"
#include "runtime/passes/rewrites/rewrites.h"

namespace sardonyx::passes {
namespace {

std::optional<Ints> own_pads(const Rewriter& graph, const Node& conv, std::size_t axes) {
  const ops::WindowAttributes& window = conv.op->as<ops::Conv>().window;
  if (window.auto_pad != ops::AutoPad::SameUpper && window.auto_pad != ops::AutoPad::SameLower)
    return window.pads.empty() ? Ints(2 * axes) : window.pads;
  // Without strides it is the same for any size.
  const ConstantPtr weights = graph.constant(conv.input(1));
  if (!weights || weights->shape().size() != axes + 2 || weights->size() == 0 ||
      window.rank.value_or(static_cast<int>(axes)) != static_cast<int>(axes) ||
      element_count(window.strides) != 1) {
    return std::nullopt;
  }
  ops::Window resolved = ops::resolve_window(window, Shape(axes, 1), ShapeView(weights->shape()).subspan(2));
  resolved.pads_begin.insert(resolved.pads_begin.end(), resolved.pads_end.begin(), resolved.pads_end.end());
  return resolved.pads_begin;
}

}  // namespace

void fold_pad_into_conv(Rewriter& graph) {
  const Pattern x = any(), amounts = constant(), weights = any();
  const Pattern pad = op("Pad", {x, amounts}), conv = op("Conv", {pad, weights});
  graph.replace(conv, [&](const Match& m) -> Replacement {
    const Node &pad_node = m.node(pad), &conv_node = m.node(conv);
    const auto& [mode, attribute] = pad_node.op->as<ops::Pad>();
    const std::optional<double> filler =
        pad_node.input(2) == kAbsent ? attribute.value_or(0) : graph.scalar(pad_node.input(2));
    if (mode != ops::PadMode::Constant || filler != 0) return keep("it does not pad with zeros");

    const Ints added = graph.integers(m.value(amounts)).value_or(Ints());
    const std::size_t rank = added.size() / 2;
    if (pad_node.input(3) != kAbsent || rank < 3 || added.size() % 2 != 0 || std::ranges::min(added) < 0 ||
        std::max({added[0], added[1], added[rank], added[rank + 1]}) > 0) {
      return keep("it crops, or pads more than the spatial axes");
    }
    std::optional<Ints> own = own_pads(graph, conv_node, rank - 2);
    if (!own) return keep("the Conv's own padding depends on the size");
    Ints& pads = *own;
    if (pads.size() != 2 * (rank - 2)) return keep("they are for different ranks");
    for (std::size_t i = 0; i < pads.size(); ++i)
      pads[i] = checked_add(pads[i], added[i < rank - 2 ? i + 2 : i + 4]);

    Attributes attributes = conv_node.attributes;
    attributes.erase("auto_pad");
    attributes["pads"] = pads;
    return call("Conv", {m[x], m[weights], graph[conv_node.input(2)]}, attributes);
  });
}

}  // namespace sardonyx::passes
