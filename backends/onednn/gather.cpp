// Looks rows up in a table of weights where it lies in the mapped file, so that an embedding table is never
// copied and only the rows in use become resident.
#include <cstring>

#include "backends/onednn/claimers.h"
#include "core/convert.h"
#include "core/parallel.h"
#include "ops/indexing.h"

namespace sardonyx::onednn {

void claim_gather(Planner& planner, const Node& node) {
  const Shape& shape = planner.shape(node.inputs[0]);
  if (!planner.graph().is_weight(node.inputs[0]) ||
      normalize_axis(node.op->as<ops::Gather>().axis, std::ssize(shape)) != 0) {
    return planner.refuse(node, "it only copies, which the reference kernel does as quickly");
  }
  const int64_t rows = shape[0];
  const int64_t columns = element_count(shape) / rows;
  const auto look_up = [=, table = planner.graph()[node.inputs[0]].constant](const KernelCall& call) {
    const Tensor& indices = call.input(0);
    const std::size_t row_bytes = columns * sizeof(float);
    parallel_for(indices.size(), grain_for(columns), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        int64_t index = 0;
        widen<int64_t>(indices, i, {&index, 1});
        std::memcpy(output_floats(call) + i * columns,
                    &table->bytes()[ops::normalize_index(index, rows) * row_bytes], row_bytes);
      }
    });
  };
  planner.add({.nodes = {&node},
               .inputs = {{node.inputs[1]}},
               .outputs = {{node.outputs[0]}},
               .run = look_up,
               .kernel = "table_lookup"});
}

}  // namespace sardonyx::onednn
