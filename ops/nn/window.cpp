#include "ops/nn/window.h"

#include <algorithm>
#include <limits>

#include "graph/shapes/shape_context.h"
#include "ops/node_parser.h"

namespace sardonyx::ops {
namespace {

/// Small enough that kernels can multiply two attributes without overflow.
constexpr int64_t kLargestAttribute = std::numeric_limits<std::int32_t>::max();

/// Reads a list of `per_axis` numbers for each spatial axis, which must agree with `rank` or else sets it.
Ints parse_list(const NodeParser& node, std::string_view name, int64_t least, std::optional<int>& rank,
                int per_axis = 1) {
  Ints values = node.get<Ints>(name, {});
  if (values.empty()) return values;
  for (const int64_t value : values) {
    if (value < least || value > kLargestAttribute) {
      invalid_model("attribute \"{}\" holds {}, but must be between {} and {}", name, value, least,
                    kLargestAttribute);
    }
  }
  if (!rank) rank = static_cast<int>(ceil_div(std::ssize(values), per_axis));
  if (std::ssize(values) != *rank * per_axis) {
    invalid_model("attribute \"{}\" has {} values, but needs {} for {} spatial axes", name, values.size(),
                  *rank * per_axis, *rank);
  }
  return values;
}

/// The attributes of one spatial axis, with their defaults filled in.
struct Axis {
  Axis(const WindowAttributes& window, std::size_t index, int64_t rank) {
    if (!window.strides.empty()) stride = window.strides[index];
    if (!window.dilations.empty()) dilation = window.dilations[index];
    if (!window.pads.empty()) {
      pad_begin = window.pads[index];
      pad_end = window.pads[window.pads.size() / 2 + index];
    }
    if (!window.output_padding.empty()) output_padding = window.output_padding[index];
    if (!window.output_shape.empty()) output_size = window.output_shape.end()[static_cast<int>(index) - rank];
  }

  /// How many cells `positions` windows stretch over.
  Dim reach(Dim positions, Dim kernel) const {
    return (positions - 1) * stride + (kernel - 1) * dilation + 1;
  }

  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  int64_t output_padding = 0;
  std::optional<int64_t> output_size;
};

bool pads_to_same(const WindowAttributes& window) {
  return window.auto_pad == AutoPad::SameUpper || window.auto_pad == AutoPad::SameLower;
}

/// Every way of padding and rounding comes down to `output = (input + slack) // stride`.
Dim slack(const WindowAttributes& window, const Axis& axis, Dim kernel) {
  if (pads_to_same(window)) return axis.stride - 1;
  const Dim rounding_down = axis.pad_begin + axis.pad_end + axis.stride - axis.reach(1, kernel);
  if (!window.ceil_mode || window.auto_pad == AutoPad::Valid) return rounding_down;
  // Rounding up adds no position that starts beyond the input.
  return min(rounding_down, axis.pad_begin) + axis.stride - 1;
}

Dim output_size(const WindowAttributes& window, const Axis& axis, Dim input, Dim kernel) {
  if (!window.transposed) return floor_div(input + slack(window, axis, kernel), axis.stride);
  if (axis.output_size) return *axis.output_size;
  if (pads_to_same(window)) return input * axis.stride;
  return axis.reach(input, kernel) + axis.output_padding - axis.pad_begin - axis.pad_end;
}

/// Replaces the pads of `axis` where the attributes ask for an output size instead.
void derive_pads(const WindowAttributes& window, Axis& axis, int64_t excess) {
  if (!pads_to_same(window) && !axis.output_size) return;
  const int64_t total = std::max<int64_t>(excess, 0);
  axis.pad_begin = window.auto_pad == AutoPad::SameUpper ? total / 2 : total - total / 2;
  // A transposed window that cannot fill its output leaves the end of it blank.
  axis.pad_end = (window.transposed ? excess : total) - axis.pad_begin;
}

}  // namespace

WindowAttributes parse_window(NodeParser& node) {
  WindowAttributes window;
  window.kernel = parse_list(node, "kernel_shape", 1, window.rank);
  window.strides = parse_list(node, "strides", 1, window.rank);
  window.dilations = parse_list(node, "dilations", 1, window.rank);
  window.auto_pad = node.choose<AutoPad>("auto_pad", {{"NOTSET", AutoPad::NotSet},
                                                      {"VALID", AutoPad::Valid},
                                                      {"SAME_UPPER", AutoPad::SameUpper},
                                                      {"SAME_LOWER", AutoPad::SameLower}});
  if (window.auto_pad == AutoPad::NotSet) window.pads = parse_list(node, "pads", 0, window.rank, 2);
  return window;
}

WindowAttributes parse_transposed_window(NodeParser& node) {
  WindowAttributes window = parse_window(node);
  window.transposed = true;
  window.output_padding = parse_list(node, "output_padding", 0, window.rank);
  // Some exporters list the batch and the channels too, so this one cannot tell the rank.
  std::optional<int> listed;
  window.output_shape = parse_list(node, "output_shape", 0, listed);
  return window;
}

std::optional<int> unify_window_rank(const WindowAttributes& window, ShapeContext& node,
                                     std::initializer_list<Port> ports) {
  if (window.rank) ports.begin()->with_rank(*window.rank + 2);
  const std::optional<int> rank = node.unify_ranks(ports);
  if (rank && *rank < 3) {
    invalid_input("needs a batch, channels and at least one spatial axis, but the rank is {}", *rank);
  }
  return rank;
}

Dims window_output(const WindowAttributes& window, ShapeContext& node, std::span<const Dim> input,
                   std::span<const Dim> kernel) {
  const std::size_t listed = window.output_shape.size();
  if (listed != 0 && listed != input.size() && listed != input.size() + 2) {
    invalid_model("attribute \"output_shape\" has {} values, but needs {} for {} spatial axes", listed,
                  input.size(), input.size());
  }
  Dims output;
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (!window.kernel.empty())
      node.unify(kernel[i], window.kernel[i], "the weights must match kernel_shape");
    node.require_at_most(1, kernel[i], "the kernel must not be empty");
    const Dim size = node.resolve(input[i]);
    output.push_back(output_size(window, Axis(window, i, std::ssize(input)), size, node.resolve(kernel[i])));
    // Only an empty input gives an empty output.
    node.require_at_most(size.bounds().low > 0 ? 1 : 0, output.back(),
                         window.transposed ? "the padding must leave some of the output"
                                           : "the window must fit in the padded input");
  }
  return output;
}

void unify_window(const WindowAttributes& window, ShapeContext& node, std::span<const Dim> input,
                  std::span<const Dim> kernel, std::span<const Dim> output) {
  const Dims sizes = window_output(window, node, input, kernel);
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (!window.transposed && output[i].is_known() && !input[i].is_known()) {
      const Axis axis(window, i, std::ssize(input));
      const Dim least = output[i] * axis.stride - slack(window, axis, kernel[i]);
      node.require_at_most(least, input[i], "the input must be large enough for the output");
      node.require_at_most(input[i], least + axis.stride - 1,
                           "the input must be small enough for the output");
    }
    node.unify(output[i], sizes[i], "the window decides the output's size");
  }
}

Window resolve_window(const WindowAttributes& window, ShapeView input, ShapeView kernel) {
  Window resolved{.input = {input.begin(), input.end()}, .kernel = {kernel.begin(), kernel.end()}};
  for (std::size_t i = 0; i < input.size(); ++i) {
    Axis axis(window, i, std::ssize(input));
    const Dim output = output_size(window, axis, input[i], kernel[i]);
    const Dim excess = window.transposed ? axis.reach(input[i], kernel[i]) + axis.output_padding - output
                                         : axis.reach(output, kernel[i]) - input[i];
    derive_pads(window, axis, *excess.known());
    resolved.strides.push_back(axis.stride);
    resolved.dilations.push_back(axis.dilation);
    resolved.pads_begin.push_back(axis.pad_begin);
    resolved.pads_end.push_back(axis.pad_end - axis.output_padding);
    resolved.overhang.push_back(*max(excess - axis.pad_begin - axis.pad_end, 0).known());
    resolved.output.push_back(*output.known());
  }
  return resolved;
}

}  // namespace sardonyx::ops
