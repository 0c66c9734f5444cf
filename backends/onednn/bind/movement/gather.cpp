// Gather. A table of weights is read as it is, and never packed.
#include <cstring>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/movement/lookup.h"
#include "core/convert.h"
#include "core/threads/parallel.h"
#include "ops/tensor/indexing.h"

namespace sardonyx::onednn {
namespace {

void copy_chosen_rows(const std::byte* table, const AxisSplit& split, const Tensor& indices, float* to) {
  const std::size_t row_bytes = split.inner * sizeof(float);
  const int64_t count = indices.size();
  parallel_for(split.outer * count, grain_for(split.inner), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      int64_t index = 0;
      widen<int64_t>(indices, i % count, {&index, 1});
      const int64_t row = i / count * split.length + ops::normalize_index(index, split.length);
      std::memcpy(to + i * split.inner, table + row * row_bytes, row_bytes);
    }
  });
}

}  // namespace

void claim_gather(Planner& planner, const Node& node) {
  const ValueId data = node.inputs[0];
  const Shape& shape = planner.shape(data);
  const int axis = normalize_axis(node.op->as<ops::Gather>().axis, std::ssize(shape));
  const ConstantPtr table = planner.graph().is_weight(data) ? planner.graph()[data].constant : nullptr;
  if (!table && planner.shape(node.inputs[1]).size() == 1 && planner.graph()[node.inputs[1]].constant &&
      fits_tables(planner, node)) {
    Lookup lookup{std::vector<Ints>(shape.size())};
    lookup.tables[axis] = planner.integers(node.inputs[1]).value();
    for (int64_t& index : lookup.tables[axis]) index = ops::normalize_index(index, shape[axis]);
    return claim_lookup(planner, node, planner.layout_of(data), lookup, "gather");
  }
  const AxisSplit split = split_at_axis(shape, axis);
  if (split.inner == 1 && (!table || axis != 0))
    return planner.refuse(node, "it picks single elements, which the reference kernel does as quickly");

  Claim claim{.nodes = {&node},
              .inputs = {{node.inputs[1]}},
              .outputs = {{node.outputs[0]}},
              .kernel = "table_lookup"};
  if (!table) add_input(claim, {data});
  claim.run = [split, rows = table ? table->tensor() : Tensor()](const KernelCall& call) {
    copy_chosen_rows((call.has_input(1) ? call.input(1) : rows).bytes().data(), split, call.input(0),
                     output_floats(call));
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
