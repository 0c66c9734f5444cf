// Where on float32, with any broadcast.
#include "backends/onednn/bind/claimers.h"
#include "backends/onednn/kernels/tensor/sampling.h"
#include "core/indexing/broadcast.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {

void claim_where(Planner& planner, const Node& node) {
  Claim claim{.nodes = {&node}, .outputs = {{node.outputs[0]}}, .kernel = simd::kernel_name("select")};
  std::vector<Shape> shapes;
  for (const ValueId input : node.inputs) {
    add_input(claim, {input});
    shapes.push_back(planner.shape(input));
  }
  claim.run = [plan = BroadcastPlan(planner.shape(node.outputs[0]), shapes)](const KernelCall& call) {
    const auto* condition = reinterpret_cast<const std::uint8_t*>(call.input(0).bytes().data());
    const float* if_true = input_floats(call, 1);
    const float* if_false = input_floats(call, 2);
    float* result = output_floats(call);
    parallel_for(plan.size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
      plan.for_each_run(begin, end, [&](const StridedWalk::Run& run) {
        simd::select({condition + run.offsets[0], if_true + run.offsets[1], if_false + run.offsets[2],
                      plan.step(0), plan.step(1), plan.step(2)},
                     run.length, result + run.position);
      });
    });
  };
  planner.add(std::move(claim));
}

}  // namespace sardonyx::onednn
