// What a pass makes of any function from one byte to another. A negative index counts from the table's end,
// so it finds the same entry as the unsigned byte with its bits does.
#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/quantized/bytes.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {

bool casts_bytes_to_indices(const Planner& planner, const Node& node) {
  return node.is("Cast") && planner.is_bytes(node.inputs[0]) &&
         planner.graph()[node.outputs[0]].type.element == ElementType::Int32;
}

bool try_byte_table(Planner& planner, const Node& gather) {
  if (!gather.is("Gather") || !planner.is_bytes(gather.inputs[0]) ||
      planner.shape(gather.inputs[0]) != Shape{256})
    return false;
  const Node* cast = planner.graph()[gather.inputs[1]].producer;
  if (cast == nullptr || !casts_bytes_to_indices(planner, *cast)) return false;
  const Layout layout = planner.layout_of(cast->inputs[0]);
  const auto run = [](const KernelCall& call) {
    parallel_for(call.input(0).size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
      simd::look_up(input_as<std::uint8_t>(call, 0) + begin, end - begin, input_as<std::uint8_t>(call, 1),
                    output_as<std::uint8_t>(call) + begin);
    });
  };
  planner.add({.nodes = {&gather},
               .inputs = {{cast->inputs[0], layout}, {gather.inputs[0]}},
               .outputs = {{gather.outputs[0], layout}},
               .run = run,
               .may_overwrite = 0,
               .kernel = simd::kernel_name("byte_table")});
  return true;
}

}  // namespace sardonyx::onednn
