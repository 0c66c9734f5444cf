// Gather. A table of weights is read as it is, and never packed.
#include <cstring>

#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/bind/movement/lookup.h"
#include "backends/onednn/kernels/gemm/narrow_microkernel.h"
#include "core/convert.h"
#include "core/threads/parallel.h"
#include "core/type_set.h"
#include "ops/tensor/indexing.h"

namespace sardonyx::onednn {
namespace {

/// Calls `take(row of the table, row of the result)`.
void for_each_chosen_row(const AxisSplit& split, const Tensor& indices,
                         FunctionRef<void(int64_t, int64_t)> take) {
  const int64_t count = indices.size();
  parallel_for(split.outer * count, grain_for(split.inner), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      int64_t index = 0;
      widen<int64_t>(indices, i % count, {&index, 1});
      take(i / count * split.length + ops::normalize_index(index, split.length), i);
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
    const Tensor& from = call.has_input(1) ? call.input(1) : rows;
    const int64_t bytes = split.inner * element_size(from.type());
    for_each_chosen_row(split, call.input(0), [&](int64_t row, int64_t place) {
      std::memcpy(output_as<std::byte>(call) + place * bytes, from.bytes().data() + row * bytes, bytes);
    });
  };
  planner.add(std::move(claim));
}

bool try_half_table(Planner& planner, const Node& gather) {
  if (!gather.is("Gather") || !planner.graph().is_weight(gather.inputs[0])) return false;
  const Constant& table = *planner.graph()[gather.inputs[0]].constant;
  const Node* cast = planner.free_only_reader(gather.outputs[0], "Cast");
  if (!kHalfFloats.contains(table.type()) || cast == nullptr || !planner.is_float(cast->outputs[0]))
    return false;
  const AxisSplit split = split_at_axis(
      table.shape(), normalize_axis(gather.op->as<ops::Gather>().axis, std::ssize(table.shape())));
  if (split.inner % simd::lanes() != 0) return false;
  const auto run = [split, rows = table.tensor()](const KernelCall& call) {
    for_each_chosen_row(split, call.input(0), [&](int64_t row, int64_t place) {
      const simd::NarrowPanel panel{rows.bytes().data(), rows.type(), split.inner};
      simd::expand_panel(panel, row, 1, output_floats(call) + place * split.inner);
    });
  };
  planner.add({.nodes = {&gather, cast},
               .inputs = {{gather.inputs[1]}},
               .outputs = {{cast->outputs[0]}},
               .run = run,
               .kernel = "table_lookup"});
  return true;
}

}  // namespace sardonyx::onednn
