// The sliding window that convolutions and poolings share.
//
// Along each spatial axis, tap `t` of the window at position `p` covers the cell
// `p * stride + t * dilation - pad_begin`. A kernel of 3 with stride 2 and pads of 1 has 4 positions on 7
// cells, and as many on 8: so an output of 4 tells only that the input is 7 or 8.
//
// A transposed window runs the other way: its positions are the input, and the cells are the output.
#pragma once

#include <initializer_list>
#include <optional>

#include "core/shape.h"
#include "graph/attribute.h"

namespace sardonyx {
class Dim;
class Port;
class ShapeContext;
}  // namespace sardonyx

namespace sardonyx::ops {

class NodeParser;

enum class AutoPad { NotSet, Valid, SameUpper, SameLower };

/// As the node has them. A list that it leaves out is empty.
struct WindowAttributes {
  /// How many spatial axes the lists are for. Absent when all are empty.
  std::optional<int> rank;
  Ints kernel;
  Ints strides;
  Ints dilations;
  /// All the beginnings, then all the ends. Empty unless `auto_pad` is `NotSet`.
  Ints pads;
  AutoPad auto_pad = AutoPad::NotSet;
  bool ceil_mode = false;

  bool transposed = false;
  Ints output_padding;
  Ints output_shape;
};

/// A window on an input of known size, with nothing left implicit. Every list has one entry per spatial axis.
struct Window {
  Shape input;
  Shape kernel;
  Shape strides;
  /// 1 for neighbouring cells, as in ONNX.
  Shape dilations;
  Shape pads_begin;
  /// For a transposed window this has `output_padding` taken off, so it may be negative.
  Shape pads_end;
  /// How far `ceil_mode` lets the last position reach beyond `pads_end`. An average never counts those cells.
  Shape overhang;
  Shape output;

  int rank() const { return static_cast<int>(input.size()); }
};

WindowAttributes parse_window(NodeParser& node);
WindowAttributes parse_transposed_window(NodeParser& node);

/// Gives `ports` the rank of [batch, channels, spatial axes...], and returns it once it is known.
std::optional<int> unify_window_rank(const WindowAttributes& window, ShapeContext& node,
                                     std::initializer_list<Port> ports);

/// The spatial sizes of the output. States that the window suits the input.
std::vector<Dim> window_output(const WindowAttributes& window, ShapeContext& node, std::span<const Dim> input,
                               std::span<const Dim> kernel);

/// States how the spatial sizes of the input, the kernel and the output depend on each other.
void unify_window(const WindowAttributes& window, ShapeContext& node, std::span<const Dim> input,
                  std::span<const Dim> kernel, std::span<const Dim> output);

/// For spatial sizes that `unify_window` accepts.
Window resolve_window(const WindowAttributes& window, ShapeView input, ShapeView kernel);

/// What follows the first two sizes of an image or of a convolution's weights.
template <class Size>
std::span<const Size> spatial(const std::vector<Size>& shape) {
  return std::span(shape).subspan(2);
}

}  // namespace sardonyx::ops
