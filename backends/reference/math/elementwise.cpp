#include "backends/reference/math/elementwise.h"

#include <algorithm>

#include "core/threads/parallel.h"

namespace sardonyx::reference {
namespace {

Shape aligned_shape(const Tensor& tensor, ShapeView result, std::optional<int64_t> first_axis) {
  if (!first_axis) return tensor.shape();
  return align_at_axis(tensor.shape(), static_cast<int>(result.size()), static_cast<int>(*first_axis));
}

}  // namespace

BroadcastOperand::BroadcastOperand(const Tensor& tensor, ShapeView result, std::optional<int64_t> first_axis)
    : tensor_(tensor), plan_(result, {aligned_shape(tensor, result, first_axis)}) {}

template <ComputeType T>
void BroadcastOperand::read(int64_t position, std::span<T> block) const {
  const bool repeats = plan_.step(0) == 0;
  plan_.for_each_run(position, position + std::ssize(block), [&](const StridedWalk::Run& run) {
    const std::span<T> part = block.subspan(run.position - position, run.length);
    widen(tensor_, run.offsets[0], repeats ? part.first(1) : part);
    if (repeats) std::fill_n(part.data() + 1, run.length - 1, T{part[0]});
  });
}

template <ComputeType T>
void compute_blocks(Tensor& result, FunctionRef<void(int64_t, std::span<T>)> compute,
                    FloatRounding rounding) {
  parallel_for(result.size(), kElementsPerTask, [&](int64_t begin, int64_t end) {
    BlockBuffer<T> buffer;
    for (int64_t position = begin; position < end; position += kBlockElements) {
      const std::span<T> block = buffer.first(std::min(kBlockElements, end - position));
      compute(position, block);
      narrow<T>(block, result, position, rounding);
    }
  });
}

template void BroadcastOperand::read(int64_t, std::span<double>) const;
template void BroadcastOperand::read(int64_t, std::span<int64_t>) const;
template void BroadcastOperand::read(int64_t, std::span<uint64_t>) const;
template void compute_blocks(Tensor&, FunctionRef<void(int64_t, std::span<double>)>, FloatRounding);
template void compute_blocks(Tensor&, FunctionRef<void(int64_t, std::span<int64_t>)>, FloatRounding);
template void compute_blocks(Tensor&, FunctionRef<void(int64_t, std::span<uint64_t>)>, FloatRounding);

}  // namespace sardonyx::reference
