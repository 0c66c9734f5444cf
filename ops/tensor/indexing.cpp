// Operators that read or write elements at positions listed in a tensor.
#include "ops/tensor/indexing.h"

#include "ops/families.h"
#include "ops/tensor/movement.h"

namespace sardonyx::ops {
namespace {

void append(Dims& sizes, std::span<const Dim> more) { sizes.insert(sizes.end(), more.begin(), more.end()); }

/// The kernel checks the indices that are not known here.
void require_in_range(ShapeContext& node, Port indices, Dim size) {
  for (const Dim index : tracked_elements(indices).value_or(Dims{})) {
    if (index.is_known() && size.is_known()) {
      normalize_index(*index.known(), *size.known());
    } else {
      node.require_at_most(index, size - 1, "an index must be within its axis");
      node.require_at_most(-size, index, "an index must be within its axis");
    }
  }
}

Gather parse_gather(NodeParser& node) { return {.axis = node.get<int64_t>("axis", 0)}; }

void gather_tracked_elements(Port data, Port indices, Port y, int axis) {
  const auto elements = tracked_elements(data);
  if (!elements || !is_small(y) || !tracked_elements(indices)) return;
  const auto positions = indices.integers();
  if (!positions || elements->empty()) return;
  const auto [outer, length, inner] = split_at_axis(*concrete_shape(data), axis);
  Dims gathered;
  for (int64_t row = 0; row < outer; ++row) {
    for (const int64_t index : *positions) {
      append(gathered,
             std::span(*elements).subspan((row * length + normalize_index(index, length)) * inner, inner));
    }
  }
  y.unify_elements(gathered);
}

// Gather([a, b, c], [i, j], axis = 1) is [a, i, j, c].
void infer_gather(const Gather& op, ShapeContext& node) {
  const Port data = node.input(0), indices = node.input(1), y = node.output(0);
  y.unify_type(data);
  indices.require_type(kIndices);
  if (const auto rank = data.rank()) {
    normalize_axis(op.axis, *rank);
    unify_rank_difference(y, indices, *rank - 1);
  } else if (const auto index_rank = indices.rank()) {
    unify_rank_difference(y, data, *index_rank - 1);
  }
  const auto from = data.shape(), index_shape = indices.shape();
  if (!from || !index_shape) return;
  const int axis = normalize_axis(op.axis, std::ssize(*from));
  Dims sizes(from->begin(), from->begin() + axis);
  append(sizes, *index_shape);
  append(sizes, std::span(*from).subspan(axis + 1));
  y.unify_shape(sizes);
  require_in_range(node, indices, (*from)[axis]);
  gather_tracked_elements(data, indices, y, axis);
}

/// For indices that each name one element of the data: along `axis` by their value, else by their position.
void unify_element_indices(ShapeContext& node, Port data, Port indices, int64_t given_axis) {
  indices.require_type(kIndices);
  const auto rank = node.unify_ranks({data, indices});
  if (!rank) return;
  const int axis = normalize_axis(given_axis, *rank);
  const Dims sizes = *data.shape(), index_sizes = *indices.shape();
  for (int i = 0; i < *rank; ++i) {
    if (i != axis) node.require_at_most(index_sizes[i], sizes[i], "the indices must fit in the data");
  }
  require_in_range(node, indices, sizes[axis]);
}

void infer_gather_elements(const Gather& op, ShapeContext& node) {
  const Port data = node.input(0), indices = node.input(1), y = node.output(0);
  y.unify_type(data);
  node.unify_ranks({data, indices, y});
  y.unify_shape(indices);
  unify_element_indices(node, data, indices, op.axis);
}

/// For indices whose last axis holds coordinates: the shape of all the slices of the data that they name.
std::optional<Dims> shape_of_slices(ShapeContext& node, Port data, Port indices, int64_t batch_rank) {
  indices.require_type(kIndices);
  const auto from = data.shape();
  auto sizes = indices.shape();
  if (!from || !sizes) return std::nullopt;
  if (std::ssize(*sizes) <= batch_rank || std::ssize(*from) <= batch_rank) {
    invalid_input("data {} and indices {} must both have more than {} axes", to_string(*from),
                  to_string(*sizes), batch_rank);
  }
  for (int64_t i = 0; i < batch_rank; ++i) node.unify((*from)[i], (*sizes)[i], "the batch sizes must agree");
  node.require_at_most(sizes->back(), std::ssize(*from) - batch_rank,
                       "an index has at most one coordinate for each axis");
  const auto coordinates = sizes->back().known();
  if (!coordinates) return std::nullopt;
  sizes->pop_back();
  append(*sizes, std::span(*from).subspan(batch_rank + *coordinates));
  return sizes;
}

GatherND parse_gather_nd(NodeParser& node) {
  const auto batch_rank = node.get<int64_t>("batch_dims", 0);
  if (batch_rank < 0) invalid_model("batch_dims cannot be negative, but is {}", batch_rank);
  return {batch_rank};
}

void infer_gather_nd(const GatherND& op, ShapeContext& node) {
  const Port data = node.input(0), y = node.output(0);
  y.unify_type(data);
  if (const auto sizes = shape_of_slices(node, data, node.input(1), op.batch_rank)) y.unify_shape(*sizes);
}

Scatter parse_scatter(NodeParser& node) {
  using enum ScatterReduction;
  return {.axis = node.get<int64_t>("axis", 0),
          .reduction = node.choose<ScatterReduction>(
              "reduction",
              {{"none", None}, {"add", Add}, {"mul", Multiply}, {"max", Max}, {"min", Min}, {"mean", Mean}})};
}

void unify_updated(Port data, Port updates, Port y, ScatterReduction reduction = ScatterReduction::None) {
  using enum ScatterReduction;
  updates.unify_type(data);
  y.unify_type(data);
  y.unify_shape(data);
  if (reduction == Add || reduction == Multiply) data.require_type(kNumbers | kBool | kComplex);
  if (reduction == Max || reduction == Min) data.require_type(kNumbers | kBool);
  if (reduction == Mean) data.require_type(kNumbers);
}

void infer_scatter_elements(const Scatter& op, ShapeContext& node) {
  const Port data = node.input(0), indices = node.input(1), updates = node.input(2);
  node.unify_ranks({data, indices, updates, node.output(0)});
  unify_updated(data, updates, node.output(0), op.reduction);
  updates.unify_shape(indices);
  unify_element_indices(node, data, indices, op.axis);
}

void infer_scatter_nd(const Scatter& op, ShapeContext& node) {
  const Port data = node.input(0), updates = node.input(2);
  unify_updated(data, updates, node.output(0), op.reduction);
  if (const auto sizes = shape_of_slices(node, data, node.input(1), 0)) updates.unify_shape(*sizes);
}

TensorScatter parse_tensor_scatter(NodeParser& node) {
  return {.axis = node.get<int64_t>("axis", -2),
          .circular = node.choose<bool>("mode", {{"linear", false}, {"circular", true}})};
}

void infer_tensor_scatter(const TensorScatter& op, ShapeContext& node) {
  const Port cache = node.input(0), update = node.input(1);
  const auto rank = node.unify_ranks({cache, update, node.output(0)});
  unify_updated(cache, update, node.output(0));
  if (!rank) return;
  const int axis = normalize_axis(op.axis, *rank);
  if (axis == 0) invalid_model("the sequence axis cannot be the batch axis");
  const Dims sizes = *cache.shape(), update_sizes = *update.shape();
  unify_other_axes(node, sizes, update_sizes, axis, "the update differs from the cache only in its length");
  node.require_at_most(update_sizes[axis], sizes[axis], "the update must fit in the cache");
  unify_list_length(node, node.input(2), sizes[0], "each sample of the batch needs a write index");
}

}  // namespace

void refuse_index(int64_t index, int64_t size) {
  invalid_input("index {} is out of range for size {}", index, size);
}

Family indexing_operators() {
  return {
      {"Gather", {1, 11, 13}, inputs(2), outputs(1), parse_gather, infer_gather},
      {"GatherElements", {11, 13}, inputs(2), outputs(1), parse_gather, infer_gather_elements},
      {"GatherND", {11, 12, 13, 29}, inputs(2), outputs(1), parse_gather_nd, infer_gather_nd},
      {"Scatter", {9, 11}, inputs(3), outputs(1), parse_scatter, infer_scatter_elements},
      {"ScatterElements", {11, 13, 16, 18, 29}, inputs(3), outputs(1), parse_scatter, infer_scatter_elements},
      {"ScatterND", {11, 13, 16, 18, 29}, inputs(3), outputs(1), parse_scatter, infer_scatter_nd},
      {"TensorScatter", {24}, inputs(2, 3), outputs(1), parse_tensor_scatter, infer_tensor_scatter},
  };
}

}  // namespace sardonyx::ops
