// `RunContext::allocate` counts the elements of a tensor, but neither the characters of its strings nor what
// it takes to keep the tensor in a sequence. Kernels that can multiply those check the memory budget
// themselves.
#pragma once

#include <span>

#include "backends/reference/kernel.h"

namespace sardonyx::reference {

/// About what an item of a sequence takes beside its elements: the value, its shape and its allocations.
inline constexpr int64_t kBytesPerItem = 512;

/// In `count` elements from `first` on. Only a tensor of strings has any.
int64_t character_count(const Tensor& tensor, int64_t first, int64_t count);
inline int64_t character_count(const Tensor& tensor) { return character_count(tensor, 0, tensor.size()); }

/// What an item of a sequence takes that the context does not count.
int64_t uncounted_bytes(const Value& item);

/// A total that grows, and must stay within the memory budget.
class Tally {
 public:
  explicit Tally(const RunContext& context) : context_(&context) {}

  void add(int64_t bytes);

 private:
  const RunContext* context_;
  int64_t total_ = 0;
};

/// For the strings that `gather_blocks` would copy.
void require_memory_to_gather(const Tensor& from, AxisSplit split, std::span<const int64_t> indices,
                              const RunContext& context);

/// For the strings that `move` would put in its one output, found by having it move their lengths instead.
void require_memory_to_move(Kernel move, const Operation& op, const KernelCall& call);

/// In place of `kernel`, for one that only moves elements and may repeat them.
template <auto Function>
void repeating_kernel(const Operation& op, const KernelCall& call) {
  require_memory_to_move(kernel<Function>, op, call);
  kernel<Function>(op, call);
}

}  // namespace sardonyx::reference
