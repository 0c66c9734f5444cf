#include "ops/math/elementwise.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/indexing/broadcast.h"

namespace sardonyx::ops {
namespace {

// A Dim cannot hold every uint64.
constexpr TypeSet kFollowedTypes =
    kSignedIntegers | kBool | TypeSet{ElementType::UInt8, ElementType::UInt16, ElementType::UInt32};

/// The elements of `operand`, repeated to fill `shape`.
std::optional<Dims> broadcast_elements(Port operand, const Shape& shape) {
  if (!followed_size(operand)) return std::nullopt;
  const std::optional<Dims> elements = operand.elements();
  if (!elements) return std::nullopt;
  const Shape strides = broadcast_strides(*known_shape(*operand.shape()), shape);
  Dims repeated;
  Shape index(shape.size());
  do {
    repeated.push_back(
        (*elements)[std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0})]);
  } while (next_index(index, shape));
  return repeated;
}

}  // namespace

Binary parse_binary(NodeParser& node) {
  if (node.version() >= 7 || !node.flag("broadcast")) return {};
  // Caffe2, where the attribute comes from, writes -1 for lining up the last axes.
  const auto axis = node.get<int64_t>("axis", -1);
  if (axis < -1 || axis > kMaxRank) invalid_model("cannot broadcast at axis {}", axis);
  return axis == -1 ? Binary{} : Binary{axis};
}

void unify_operand_types(std::span<const Port> ports, TypeSet allowed) {
  const auto typed =
      std::ranges::find_if(ports, [](Port port) { return port.type() != ElementType::Undefined; });
  const Port first = typed == ports.end() ? ports.front() : *typed;
  first.require_type(allowed);
  for (const Port port : ports) port.unify_type(first);
}

void unify_binary_shapes(const Binary& op, ShapeContext& node) {
  const Port a = node.input(0), b = node.input(1), result = node.output(0);
  if (!op.legacy_axis) return node.unify_broadcast(result, {a, b});

  result.unify_shape(a);
  const std::optional<Dims> whole = a.shape(), part = b.shape();
  if (!whole || !part) return;
  if (*op.legacy_axis + part->size() > whole->size()) {
    invalid_input("cannot broadcast {} to {} at axis {}", to_string(*part), to_string(*whole),
                  *op.legacy_axis);
  }
  Dims aligned(whole->size(), 1);
  std::ranges::copy(*part, aligned.begin() + *op.legacy_axis);
  node.require_broadcasts_to(aligned, *whole);
}

std::optional<int64_t> followed_size(Port port) {
  if (!kFollowedTypes.contains(port.type())) return std::nullopt;
  const std::optional<Dims> dims = port.shape();
  const std::optional<Shape> shape = dims ? known_shape(*dims) : std::nullopt;
  if (!shape) return std::nullopt;
  const int64_t size = element_count(*shape);
  return size <= kMaxTrackedElements ? std::optional(size) : std::nullopt;
}

std::optional<Dim> apply_or_give_up(ElementRule rule, const Dims& operands) {
  try {
    return rule(operands);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void follow_elements(Port result, std::span<const Port> operands, ElementRule rule) {
  if (followed_size(result).value_or(0) == 0) return;
  const Shape shape = *known_shape(*result.shape());
  std::vector<Dims> columns;
  for (const Port operand : operands) {
    std::optional<Dims> column = broadcast_elements(operand, shape);
    if (!column) return;
    columns.push_back(std::move(*column));
  }

  Dims elements, row(columns.size());
  std::optional<Dims> so_far;  // stating an element as what it already is leaves it open
  for (std::size_t i = 0; i < columns[0].size(); ++i) {
    for (std::size_t operand = 0; operand < row.size(); ++operand) row[operand] = columns[operand][i];
    const std::optional<Dim> element = apply_or_give_up(rule, row);
    if (!element && !so_far) so_far = result.elements();
    if (!element && !so_far) return;
    elements.push_back(element ? *element : (*so_far)[i]);
  }
  result.unify_elements(elements);
}

void follow_elements(ShapeContext& node, UnaryRule rule) {
  if (rule == nullptr) return;
  follow_elements(node.output(0), std::array{node.input(0)},
                  [=](std::span<const Dim> x) { return rule(x[0]); });
}

void follow_elements(ShapeContext& node, BinaryRule rule) {
  if (rule == nullptr) return;
  follow_elements(node.output(0), node.inputs(), [=](std::span<const Dim> operands) {
    std::optional<Dim> result = operands[0];
    for (std::size_t i = 1; i < operands.size() && result; ++i) result = rule(*result, operands[i]);
    return result;
  });
}

std::optional<Dim> decide_equal(Dim a, Dim b) {
  if (a == b) return 1;
  if (!may_equal(a, b)) return 0;
  return std::nullopt;
}

void unify_unary(ShapeContext& node, TypeSet allowed) {
  unify_operand_types(std::array{node.input(0), node.output(0)}, allowed);
  node.output(0).unify_shape(node.input(0));
}

void unify_binary(const Binary& op, ShapeContext& node, TypeSet allowed, BinaryRule rule) {
  unify_operand_types(std::array{node.input(0), node.input(1), node.output(0)}, allowed);
  unify_binary_shapes(op, node);
  if (!op.legacy_axis) follow_elements(node, rule);
}

}  // namespace sardonyx::ops
