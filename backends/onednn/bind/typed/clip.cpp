// Clip of integers and float64, as Max and then Min on one small block after another.
#include <array>

#include "backends/onednn/bind/typed/claimers.h"
#include "backends/onednn/kernels/typed/elementwise.h"
#include "core/memory.h"
#include "core/threads/parallel.h"

namespace sardonyx::onednn {

bool try_typed_clip(Planner& planner, const Node& node) {
  if (!node.is("Clip") || !is_worth_binding(planner, node.outputs[0])) return false;
  const ElementType type = planner.graph()[node.outputs[0]].type.element;
  const auto has_bound = [&](int input) { return node.input(input) != kAbsent; };
  const auto is_of_other_type = [&](int input) {
    return has_bound(input) && planner.graph()[node.input(input)].type.element != type;
  };
  const simd::ElementLoop raise = simd::find_loop("Max", type, 2), lower = simd::find_loop("Min", type, 2);
  if (raise == nullptr || is_of_other_type(1) || is_of_other_type(2)) return false;

  Claim claim = claim_as_it_is(node, "typed_elementwise");
  claim.run = [=, size = static_cast<int64_t>(element_size(type))](const KernelCall& call) {
    constexpr int64_t kBlockBytes = 4096;
    parallel_for(call.output(0).size(), 2 * kElementsPerTask, [&](int64_t begin, int64_t end) {
      alignas(kAlignment) std::array<std::byte, kBlockBytes> raised;
      for (int64_t first = begin; first < end; first += kBlockBytes / size) {
        const int64_t count = std::min(kBlockBytes / size, end - first);
        const simd::ElementRun x{input_as<std::byte>(call, 0) + first * size, false}, y{raised.data(), false};
        // An absent bound is the number itself.
        raise(x, call.has_input(1) ? simd::ElementRun{input_as<std::byte>(call, 1), true} : x, raised.data(),
              count);
        lower(y, call.has_input(2) ? simd::ElementRun{input_as<std::byte>(call, 2), true} : y,
              output_as<std::byte>(call) + first * size, count);
      }
    });
  };
  planner.add(std::move(claim));
  return true;
}

}  // namespace sardonyx::onednn
