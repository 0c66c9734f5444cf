// Of a sequence we track its length and what its tensors' shapes share: inserting [2, 4] into two of [2, 3]
// gives three of [2, ?]. What only the items themselves can show is left for the kernels to check.
#include "ops/control/sequence.h"

#include <algorithm>
#include <functional>

#include "ops/families.h"
#include "ops/value_facts.h"

namespace sardonyx::ops {
namespace {

Fact sequence_input(ShapeContext& node) {
  node.input(0).unify_value_type({.kind = ValueKind::Sequence});
  return node.input(0).fact();
}

/// States that `sequence` holds tensors of the type of `tensor`, whichever is known.
void unify_item_type(Port sequence, Port tensor) {
  sequence.unify_value_type({.kind = ValueKind::Sequence, .element = tensor.type()});
  tensor.unify_type(sequence.value_type().element);
}

Fact with_item(const Fact& sequence, Port tensor, ShapeContext& node) {
  Fact longer = either(sequence, sequence_of(tensor.fact(), 1), node);
  longer.type.optional = false;
  longer.length = sequence.length ? std::optional(*sequence.length + 1) : std::nullopt;
  return longer;
}

SequenceEmpty parse_empty(NodeParser& node) {
  return {node.element_type("dtype").value_or(ElementType::Float32)};
}

void infer_empty(const SequenceEmpty& op, ShapeContext& node) {
  node.output(0).unify_fact(sequence_of(tensor_fact(op.element, std::nullopt), 0));
}

void infer_construct(ShapeContext& node) {
  Fact sequence{.length = 0};
  for (const Port tensor : node.inputs()) {
    unify_item_type(node.output(0), tensor);
    sequence = with_item(sequence, tensor, node);
  }
  node.output(0).unify_fact(sequence);
}

void infer_insert(ShapeContext& node) {
  unify_item_type(node.input(0), node.input(1));
  require_one_element(node.input(2), kIndices, node);
  node.output(0).unify_fact(with_item(node.input(0).fact(), node.input(1), node));
}

void infer_erase(ShapeContext& node) {
  Fact sequence = sequence_input(node);
  require_one_element(node.input(1), kIndices, node);
  if (sequence.length) {
    node.require_at_most(1, *sequence.length, "an empty sequence has nothing to erase");
    sequence.length = *sequence.length - 1;
  }
  node.output(0).unify_fact(sequence);
}

void infer_at(ShapeContext& node) {
  const Fact sequence = sequence_input(node);
  require_one_element(node.input(1), kIndices, node);
  state_of(node.output(0), item_of(sequence, node), node);
}

void infer_length(ShapeContext& node) {
  const std::optional<Dim> length = sequence_input(node).length;
  node.output(0).unify_fact(tensor_fact(ElementType::Int64, Dims{}));
  if (length) node.output(0).unify_elements({*length});
}

SplitToSequence parse_split(NodeParser& node) {
  return {.axis = node.get<int64_t>("axis", 0),
          .drop_axis = !node.has_input(1) && !node.flag("keepdims", true)};
}

struct Parts {
  std::optional<Dim> count;
  /// Set when all have the same.
  std::optional<Dim> size;
};

Parts parts_of_size(Dim total, int64_t size) {
  if (size <= 0) invalid_input("split is {}, but must be positive", size);
  Parts parts{.count = ceil_div(total, Dim(size))};
  if (floor_mod(total, size) == 0) {
    parts.size = size;
  } else if (certainly_at_most(total, size)) {
    parts.size = total;
  }
  return parts;
}

Parts parts_of(Dim total, Port split, ShapeContext& node) {
  if (!split) return {total, 1};
  const std::optional<Dims> shape = split.shape();
  if (!shape) return {};
  if (shape->size() > 1) invalid_input("split must be a scalar or a vector, but is {}", to_string(*shape));
  const std::optional<Ints> sizes = split.integers();
  if (shape->empty()) return sizes ? parts_of_size(total, sizes->front()) : Parts{};
  if (!sizes) return {.count = shape->front()};

  Dim sum = 0;
  for (const int64_t size : *sizes) sum = sum + size;
  node.unify(total, sum, "the parts of a split add up to the axis");
  const bool is_even =
      !sizes->empty() && std::ranges::adjacent_find(*sizes, std::not_equal_to()) == sizes->end();
  if (is_even && sizes->front() >= 0) return {shape->front(), sizes->front()};
  return {.count = shape->front()};
}

void infer_split(const SplitToSequence& op, ShapeContext& node) {
  unify_item_type(node.output(0), node.input(0));
  node.input(1).require_type(kIndices);
  const std::optional<Dims> shape = node.input(0).shape();
  if (!shape) return;
  const int axis = normalize_axis(op.axis, std::ssize(*shape));
  const Parts parts = parts_of((*shape)[axis], node.input(1), node);
  Fact sequence = sequence_of(node.input(0).fact(), parts.count);
  PartialDims& item = *sequence.item_shape;
  item[axis] = parts.size;
  if (op.drop_axis) item.erase(item.begin() + axis);
  node.output(0).unify_fact(sequence);
}

ConcatFromSequence parse_concat(NodeParser& node) {
  return {.axis = node.require<int64_t>("axis"), .new_axis = node.flag("new_axis")};
}

void infer_concat(const ConcatFromSequence& op, ShapeContext& node) {
  unify_item_type(node.input(0), node.output(0));
  const Fact sequence = node.input(0).fact();
  Fact result = item_of(sequence, node);
  if (!result.shape) return;
  Dims& shape = *result.shape;
  const int axis = normalize_axis(op.axis, std::ssize(shape) + (op.new_axis ? 1 : 0));
  if (op.new_axis) shape.insert(shape.begin() + axis, 1);
  shape[axis] = sequence.length ? shape[axis] * *sequence.length : node.local_unknown();
  state_of(node.output(0), result, node);
}

}  // namespace

Family sequence_operators() {
  return {
      {"ConcatFromSequence", {11}, inputs(1), outputs(1), parse_concat, infer_concat},
      {"SequenceAt", {11}, inputs(2), outputs(1), infer_at},
      {"SequenceConstruct", {11}, inputs(1, kVariadic), outputs(1), infer_construct},
      {"SequenceEmpty", {11}, inputs(0), outputs(1), parse_empty, infer_empty},
      {"SequenceErase", {11}, inputs(1, 2), outputs(1), infer_erase},
      {"SequenceInsert", {11}, inputs(2, 3), outputs(1), infer_insert},
      {"SequenceLength", {11}, inputs(1), outputs(1), infer_length},
      {"SplitToSequence", {11, 24}, inputs(1, 2), outputs(1), parse_split, infer_split},
  };
}

}  // namespace sardonyx::ops
