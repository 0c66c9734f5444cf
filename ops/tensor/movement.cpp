#include "ops/tensor/movement.h"

#include <numeric>

#include "core/convert.h"
#include "core/error.h"

namespace sardonyx::ops {
namespace {

std::optional<Dim> symbolic_length(Port list) {
  list.require_type(kIndices);
  const auto shape = list.shape();
  if (!shape) return std::nullopt;
  if (shape->size() > 1) invalid_model("needs a list of integers, but has a {} tensor", to_string(*shape));
  return product(*shape);
}

}  // namespace

std::optional<int64_t> list_length(Port list) {
  const auto length = symbolic_length(list);
  return length ? length->known() : std::nullopt;
}

void unify_list_length(ShapeContext& node, Port list, Dim length, std::string_view why) {
  if (const auto actual = symbolic_length(list)) node.unify(*actual, length, why);
}

void require_single_element(ShapeContext& node, Port port, std::string_view why) {
  for (const Dim size : port.shape().value_or(Dims{})) node.unify(size, 1, why);
}

std::optional<Dims> whole_numbers(Port list) {
  list.require_type(kNumbers);
  if (const Tensor* constant = list.constant()) return to_dims(widen<int64_t>(*constant));
  return list.elements();
}

void require_sizes(ShapeContext& node, const Dims& sizes) {
  for (const Dim size : sizes) node.require_at_most(0, size, "a size or count cannot be negative");
}

std::optional<Shape> concrete_shape(Port port) {
  const auto shape = port.shape();
  return shape ? known_shape(*shape) : std::nullopt;
}

bool is_small(Port port) {
  const auto shape = concrete_shape(port);
  return shape && element_count(*shape) <= kMaxTrackedElements;
}

std::optional<Dims> tracked_elements(Port port) {
  if (!(kIntegers | kBool).contains(port.type()) || !is_small(port)) return std::nullopt;
  return port.fact().elements;
}

void carry_elements(Port from, Port to) {
  if (const auto elements = tracked_elements(from); elements && is_small(to)) to.unify_elements(*elements);
}

void carry_elements(Port from, Port to, FunctionRef<void(StridedView&)> select) {
  const auto elements = tracked_elements(from);
  if (!elements || !is_small(to)) return;
  StridedView view(*concrete_shape(from));
  select(view);
  Dims selected;
  for (const int64_t offset : view.offsets()) selected.push_back((*elements)[offset]);
  to.unify_elements(selected);
}

void unify_multiple(ShapeContext& node, Dim whole, Dim part, Dim count, std::string_view why) {
  // Where the division is exact it settles `part` in its simplest form, and the product has nothing to add.
  if (!whole.is_known() && floor_div(whole, count) * count != whole) node.unify(whole, part * count, why);
  node.unify(part, floor_div(node.resolve(whole), node.resolve(count)), why);
  node.unify(whole, node.resolve(part) * count, why);
}

void unify_other_axes(ShapeContext& node, const Dims& a, const Dims& b, int axis, std::string_view why) {
  for (int i = 0; i < std::ssize(a); ++i) {
    if (i != axis) node.unify(a[i], b[i], why);
  }
}

bool unify_rank_difference(Port higher, Port lower, int64_t difference) {
  const auto state = [](Port port, int64_t rank) {
    if (rank < 0) invalid_model("needs a tensor of {} more axes than it has", -rank);
    port.with_rank(rank);
    return true;
  };
  if (const auto rank = lower.rank()) return state(higher, checked_add(*rank, difference));
  if (const auto rank = higher.rank()) return state(lower, *rank - difference);
  return false;
}

Ints first_axes(int64_t count) {
  require_rank_within_limit(count);
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace sardonyx::ops
