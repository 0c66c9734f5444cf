// What a pass makes of any function from one byte to another. A negative index counts from the table's end,
// so it finds the same entry as the unsigned byte with its bits does.
#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/quantized/bytes.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {

bool try_byte_table(Planner& planner, const Node& cast) {
  if (!cast.is("Cast") || !planner.is_bytes(cast.inputs[0])) return false;
  const Node* gather = planner.free_only_reader(cast.outputs[0], "Gather");
  if (gather == nullptr || !planner.is_bytes(gather->inputs[0]) || gather->inputs[1] != cast.outputs[0] ||
      planner.shape(gather->inputs[0]) != Shape{256})
    return false;
  const Layout layout = planner.layout_of(cast.inputs[0]);
  const auto run = [](const KernelCall& call) {
    parallel_for(call.input(0).size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
      simd::look_up(input_as<std::uint8_t>(call, 0) + begin, end - begin, input_as<std::uint8_t>(call, 1),
                    output_as<std::uint8_t>(call) + begin);
    });
  };
  planner.add({.nodes = {&cast, gather},
               .inputs = {{cast.inputs[0], layout}, {gather->inputs[0]}},
               .outputs = {{gather->outputs[0], layout}},
               .run = run,
               .may_overwrite = 0,
               .kernel = simd::kernel_name("byte_table")});
  return true;
}

}  // namespace sardonyx::onednn
