// Operators that cut tensors along their axes and join them.
#include "ops/tensor/slicing.h"

#include <algorithm>
#include <limits>

#include "ops/families.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

/// States that `parts`, side by side along `axis`, make `whole`. Returns the axis once the rank is known.
std::optional<int> unify_parts(ShapeContext& node, Port whole, std::vector<Port> parts, int64_t given_axis) {
  for (const Port part : parts) whole.unify_type(part);

  parts.push_back(whole);
  const auto rank = node.unify_ranks(parts);
  if (!rank) return std::nullopt;
  parts.pop_back();
  const int axis = normalize_axis(given_axis, *rank);
  const Dims sizes = whole.with_rank(*rank);
  for (const Port part : parts) {
    if (part) unify_other_axes(node, sizes, *part.shape(), axis, "the parts may differ along one axis only");
  }
  return axis;
}

constexpr std::string_view kPartsAddUp = "the sizes of the parts must add up to the whole";

Concat parse_concat(NodeParser& node) {
  return {.axis = node.version() == 1 ? node.get<int64_t>("axis", 1) : node.require<int64_t>("axis")};
}

// One known part is worth tracking beside unknown ones: {?, 12, 64} still gives Reshape two sizes.
void concat_elements(const std::vector<Port>& parts, Port whole, int axis) {
  const auto is_tracked = [](Port part) { return tracked_elements(part).has_value(); };
  if (!is_small(whole) || std::ranges::none_of(parts, is_tracked)) return;
  const Shape shape = *concrete_shape(whole);
  Dims joined(element_count(shape));
  int64_t first = 0;
  for (const Port part : parts) {
    const auto elements = part.elements();
    const auto part_shape = concrete_shape(part);
    if (!elements || !part_shape) return;
    const Ints offsets = StridedView(shape).narrow(axis, first, (*part_shape)[axis]).offsets();
    for (std::size_t i = 0; i < offsets.size(); ++i) joined[offsets[i]] = (*elements)[i];
    first += (*part_shape)[axis];
  }
  whole.unify_elements(joined);
}

/// Exporters start a list, or stand in for an absent cache, with an empty tensor of any shape.
bool adds_nothing(Port part, int64_t axis) {
  const std::optional<Dims> shape = part.shape();
  if (!shape) return false;
  const int64_t rank = std::ssize(*shape);
  return shape == Dims{0} || (-rank <= axis && axis < rank && (*shape)[normalize_axis(axis, rank)] == 0);
}

void infer_concat(const Concat& op, ShapeContext& node) {
  std::vector<Port> parts = node.inputs();
  const Port whole = node.output(0);
  for (const Port part : parts) whole.unify_type(part);
  const auto is_idle = [&](Port part) { return adds_nothing(part, op.axis); };
  if (!std::ranges::all_of(parts, is_idle)) std::erase_if(parts, is_idle);
  const auto axis = unify_parts(node, whole, parts, op.axis);
  if (!axis) return;
  Dim total = 0;
  for (const Port part : parts) total = total + (*part.shape())[*axis];
  node.unify((*whole.shape())[*axis], total, kPartsAddUp);
  concat_elements(parts, whole, *axis);
}

Split parse_split(NodeParser& node) {
  if (node.version() < 13) node.attribute_as_input("split", 1);
  if (const auto count = node.find<int64_t>("num_outputs")) {
    if (node.has_input(1)) invalid_model("takes either a list of sizes or num_outputs, not both");
    if (*count != node.output_count()) {
      invalid_model("num_outputs is {}, but the node has {} outputs", *count, node.output_count());
    }
  }
  return {.axis = node.get<int64_t>("axis", 0), .uneven = node.version() >= 18};
}

/// Some exporters write an empty list for none.
bool has_split_sizes(ShapeContext& node) { return node.input(1) && node.input(1).shape() != Dims{0}; }

/// What the inputs say about the size of each part.
std::optional<Dims> split_sizes(const Split& op, ShapeContext& node, Dim total, int axis) {
  const int count = node.output_count();
  if (has_split_sizes(node)) return whole_numbers(node.input(1));
  if (op.uneven) return equal_parts(total, count);
  const auto first = node.output(0).shape();
  const Dim part = first ? (*first)[axis] : floor_div(total, count);
  unify_multiple(node, total, part, count, "the axis must divide into equal parts");
  return Dims(count, node.resolve(part));
}

void infer_split(const Split& op, ShapeContext& node) {
  const Port whole = node.input(0);
  const std::vector<Port> parts = node.outputs();
  if (const Port sizes = node.input(1); has_split_sizes(node)) {
    node.unify(sizes.with_rank(1)[0], std::ssize(parts), "Split needs one size for each output");
  }
  const auto axis = unify_parts(node, whole, parts, op.axis);
  if (!axis) return;
  const Dim total = (*whole.shape())[*axis];
  const auto sizes = split_sizes(op, node, total, *axis);
  if (!sizes) return;
  require_sizes(node, *sizes);
  Dim sum = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i]) node.unify((*parts[i].shape())[*axis], (*sizes)[i], "each part has the size given");
    sum = sum + (*sizes)[i];
  }
  node.unify(total, sum, kPartsAddUp);

  const auto known_sizes = known_shape(*sizes);
  for (int64_t i = 0, start = 0; known_sizes && i < std::ssize(parts); start += (*known_sizes)[i++]) {
    carry_elements(whole, parts[i], [&](StridedView& view) { view.narrow(*axis, start, (*known_sizes)[i]); });
  }
}

/// A start or end counted from the front of an axis. Empty while its sign is unknown.
std::optional<Dim> from_front(Dim position, Dim size) {
  if (const auto given = position.known()) {
    // Exporters write "to the end" as the limit of int32 as well as of int64.
    const int64_t reach = size.known().value_or(std::numeric_limits<int32_t>::max() - 1);
    if (*given > reach) return size;
    if (*given < -reach) return -1;
  }
  if (certainly_at_most(0, position)) return position;
  if (certainly_at_most(position, -1)) return position + size;
  return std::nullopt;
}

struct SliceRange {
  Dim first;
  Dim count;
};

// Clamps that could only affect an empty range are left out, which keeps the expressions short.
std::optional<SliceRange> slice_range(Dim size, Dim given_start, Dim given_end, int64_t step) {
  const auto start = from_front(given_start, size), end = from_front(given_end, size);
  if (!start || !end) return std::nullopt;
  const Dim first = step > 0 ? max(*start, 0) : min(max(*start, 0), size - 1);
  const Dim distance = max(step > 0 ? min(*end, size) - first : first - max(*end, -1), 0);
  const int64_t stride = std::abs(std::max(step, -std::numeric_limits<int64_t>::max()));
  return SliceRange{.first = first, .count = ceil_div(distance, stride)};
}

void upgrade_slice(NodeParser& node) {
  if (node.version() > 1) return;
  node.attribute_as_input("starts", 1);
  node.attribute_as_input("ends", 2);
  node.attribute_as_input("axes", 3);
}

/// Slice's inputs, as far as they are known, with their defaults filled in.
struct SliceLists {
  std::optional<Dims> starts;
  std::optional<Dims> ends;
  std::optional<Ints> axes;
  std::optional<Ints> steps;

  std::optional<SliceRange> range(std::size_t i, Dim size) const {
    return starts && ends && steps ? slice_range(size, (*starts)[i], (*ends)[i], (*steps)[i]) : std::nullopt;
  }
};

SliceLists read_slice_lists(ShapeContext& node) {
  std::optional<int64_t> count;
  for (int i = 1; i <= 4 && !count; ++i) count = list_length(node.input(i));
  if (!count) return {};
  for (int i = 1; i <= 4; ++i) {
    unify_list_length(node, node.input(i), *count, "starts, ends, axes and steps must have one length");
  }
  const Ints default_axes = first_axes(*count);
  SliceLists lists{.starts = node.input(1).elements(),
                   .ends = node.input(2).elements(),
                   .axes = node.input(3) ? node.input(3).integers() : default_axes,
                   .steps = node.input(4) ? node.input(4).integers() : Ints(*count, 1)};
  if (lists.steps && std::ranges::count(*lists.steps, 0) > 0) invalid_input("a step must not be 0");
  return lists;
}

void infer_slice(ShapeContext& node) {
  const Port x = node.input(0), y = node.output(0);
  y.unify_type(x);
  const SliceLists lists = read_slice_lists(node);
  const auto rank = node.unify_ranks({x, y});
  if (!rank || !lists.axes) return;
  const std::vector<int> axes = normalize_axes(*lists.axes, *rank);
  const Dims from = *x.shape(), to = *y.shape();
  for (int axis = 0; axis < *rank; ++axis) {
    const auto named = std::ranges::find(axes, axis);
    if (named == axes.end()) {
      node.unify(to[axis], from[axis], "Slice keeps the axes that it does not name");
    } else if (const auto range = lists.range(named - axes.begin(), from[axis])) {
      node.unify(to[axis], range->count, "a slice has the size of its range");
    } else if (from[axis] != 0) {  // A bound of 0 would size the output with the steps never checked.
      node.require_at_most(to[axis], from[axis], "a slice is no larger than its input");
    }
  }

  const auto starts = node.input(1).integers(), ends = node.input(2).integers();
  if (!starts || !ends || !lists.steps) return;
  carry_elements(x, y,
                 [&](StridedView& view) { slice_view(view, *starts, *ends, *lists.axes, *lists.steps); });
}

}  // namespace

Dims equal_parts(Dim total, int count) {
  Dims sizes(count, ceil_div(total, count));
  sizes.back() = total - sizes.front() * (count - 1);
  return sizes;
}

void slice_view(StridedView& view, const Ints& starts, const Ints& ends, const Ints& axes,
                const Ints& steps) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], std::ssize(view.shape()));
    const SliceRange range = *slice_range(view.shape()[axis], starts[i], ends[i], steps[i]);
    view.narrow(axis, *range.first.known(), *range.count.known(), steps[i]);
  }
}

Family slicing_operators() {
  return {
      {"Concat", {1, 4, 11, 13}, inputs(1, kVariadic), outputs(1), parse_concat, infer_concat},
      {"Slice", {1, 10, 11, 13}, inputs(3, 5), outputs(1), upgrade_slice, infer_slice},
      {"Split", {1, 2, 11, 13, 18}, inputs(1, 2), outputs(1, kVariadic), parse_split, infer_split},
  };
}

}  // namespace sardonyx::ops
