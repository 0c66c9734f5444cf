// Concat, Split, Slice and the operators that trade channels for pixels, in whichever layout their input has.
#include "ops/tensor/slicing.h"

#include <algorithm>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/movement/copies.h"
#include "ops/tensor/movement.h"
#include "ops/tensor/rearrange.h"

namespace sardonyx::onednn {
namespace {

// The tensor from position `first` of `axis` on.
Strided part_of(const Shape& shape, Layout layout, int axis = 0, int64_t first = 0) {
  Shape strides = stored_strides(shape, layout);
  return {first * strides[axis], std::move(strides)};
}

// A claim on nodes that copy the first one's input to the last one's output.
void claim_copy(Planner& planner, std::vector<const Node*> nodes, std::string kernel, const Shape& shape,
                const Strided& from, const Strided& to) {
  const ValueId input = nodes.front()->inputs[0];
  const Layout layout = planner.layout_of(input);
  Copies copies;
  copies.add(shape, {0, from}, {0, to});
  const PlacedValue output = planner.place(nodes.back()->outputs[0], layout);
  planner.add({.nodes = std::move(nodes),
               .inputs = {{input, layout}},
               .outputs = {output},
               .run = std::move(copies),
               .kernel = std::move(kernel)});
}

// The first two positions that a slice takes from an axis, which tell its start and its step.
Ints first_positions(int64_t size, int64_t start, int64_t end, int64_t step) {
  StridedView view(Shape{size});
  ops::slice_view(view, {start}, {end}, {0}, {step});
  return view.narrow(0, 0, std::min<int64_t>(view.shape()[0], 2)).offsets();
}

}  // namespace

void claim_concat(Planner& planner, const Node& node) {
  const Shape& whole = planner.shape(node.outputs[0]);
  const int axis = normalize_axis(node.op->as<ops::Concat>().axis, std::ssize(whole));
  const auto is_nhwc = [&](ValueId part) { return planner.layout_of(part) == kNhwc; };
  const Layout layout = std::ranges::any_of(node.inputs, is_nhwc) ? kNhwc : Layout::RowMajor;

  Claim claim{.nodes = {&node}, .outputs = {planner.place(node.outputs[0], layout)}, .kernel = "concat"};
  Copies copies;
  int64_t first = 0;
  for (const ValueId part : node.inputs) {
    if (!planner.has_usable_size(part)) continue;
    const Shape& shape = planner.shape(part);
    copies.add(shape, {add_input(claim, planner.place(part, layout)), part_of(shape, layout)},
               {0, part_of(whole, layout, axis, first)});
    first += shape[axis];
  }
  claim.run = std::move(copies);
  planner.add(std::move(claim));
}

void claim_split(Planner& planner, const Node& node) {
  if (!std::ranges::all_of(node.outputs, [&](ValueId part) { return planner.has_usable_size(part); }))
    return planner.refuse(node, "a part is empty or unused");
  const Shape& whole = planner.shape(node.inputs[0]);
  const int axis = normalize_axis(node.op->as<ops::Split>().axis, std::ssize(whole));
  const Layout layout = planner.layout_of(node.inputs[0]);

  Claim claim{.nodes = {&node}, .inputs = {{node.inputs[0], layout}}, .kernel = "split"};
  Copies copies;
  int64_t first = 0;
  for (const ValueId part : node.outputs) {
    const Shape& shape = planner.shape(part);
    copies.add(shape, {0, part_of(whole, layout, axis, first)},
               {static_cast<int>(claim.outputs.size()), part_of(shape, layout)});
    claim.outputs.push_back(planner.place(part, layout));
    first += shape[axis];
  }
  claim.run = std::move(copies);
  planner.add(std::move(claim));
}

void claim_slice(Planner& planner, const Node& node) {
  const auto starts = planner.integers(node.input(1));
  const auto ends = planner.integers(node.input(2));
  const auto axes = planner.integers(node.input(3));
  const auto steps = planner.integers(node.input(4));
  if (!starts || !ends || !axes || !steps) return planner.refuse(node, "its bounds are not constant");
  const Shape& input = planner.shape(node.inputs[0]);
  if (input.empty()) return planner.refuse(node, "its input is a scalar");
  const Layout layout = planner.layout_of(node.inputs[0]);

  Strided from = part_of(input, layout);
  for (int i = 0; i < std::ssize(*starts); ++i) {
    const int axis = axes->empty() ? i : normalize_axis((*axes)[i], std::ssize(input));
    const Ints taken =
        first_positions(input[axis], (*starts)[i], (*ends)[i], steps->empty() ? 1 : (*steps)[i]);
    from.offset += taken.front() * from.strides[axis];
    from.strides[axis] *= taken.back() - taken.front();
  }
  const Shape& output = planner.shape(node.outputs[0]);
  claim_copy(planner, {&node}, "slice", output, from, part_of(output, layout));
}

// Both sides are seen as [image, channel, row, row in the block, column, column in the block].
void claim_depth_and_space(Planner& planner, const Node& node) {
  const bool to_space = node.is("DepthToSpace");
  const Shape& deep = planner.shape(to_space ? node.inputs[0] : node.outputs[0]);
  const Shape& wide = planner.shape(to_space ? node.outputs[0] : node.inputs[0]);
  const int64_t block = wide[2] / deep[2];
  const bool channel_first = node.op->as<ops::DepthToSpace>().channel_first;
  const Layout layout = planner.layout_of(node.inputs[0]);
  const Shape d = stored_strides(deep, layout);
  const Shape w = stored_strides(wide, layout);
  const int64_t channel = channel_first ? block * block * d[1] : d[1];
  const int64_t cell = channel_first ? d[1] : wide[1] * d[1];
  Strided from{0, {d[0], channel, d[2], block * cell, d[3], cell}};
  Strided to{0, {w[0], w[1], block * w[2], w[2], block * w[3], w[3]}};
  if (!to_space) std::swap(from, to);
  claim_copy(planner, {&node}, to_space ? "depth_to_space" : "space_to_depth",
             {wide[0], wide[1], deep[2], block, deep[3], block}, from, to);
}

// [N, C, ...] is reshaped to [N, groups, C / groups, ...], those two axes swap, and the first shape returns.
void claim_channel_shuffle(Planner& planner, const Node& reshape) {
  const Node* swap = planner.free_only_reader(reshape.outputs[0], "Transpose");
  const Node* back = swap != nullptr ? planner.free_only_reader(swap->outputs[0], "Reshape") : nullptr;
  if (back == nullptr || planner.layout_of(reshape.inputs[0]) != kNhwc) return;
  const Shape& image = planner.shape(reshape.inputs[0]);
  const Shape& grouped = planner.shape(reshape.outputs[0]);
  if (planner.shape(back->outputs[0]) != image || grouped.size() < 4 || grouped[0] != image[0] ||
      grouped[1] * grouped[2] != image[1]) {
    return;
  }
  Ints order = ops::first_axes(std::ssize(grouped));
  std::swap(order[1], order[2]);
  if (swap->op->as<ops::Transpose>().order(static_cast<int>(grouped.size())) != order) return;
  claim_copy(planner, {&reshape, swap, back}, "channel_shuffle",
             {element_count(image) / image[1], grouped[1], grouped[2]}, {0, {image[1], grouped[2], 1}},
             {0, {image[1], 1, grouped[1]}});
}

}  // namespace sardonyx::onednn
