#pragma once

#include "core/constant.h"
#include "core/memory.h"

namespace sardonyx {

/// The elements, for a reader that needs them only once. Unlike `tensor()`, this does not keep them in
/// memory.
inline Tensor transient(const Constant& constant) {
  if (Tensor held = constant.in_memory(); held.type() != ElementType::Undefined) return held;
  const std::shared_ptr<std::byte> memory = allocate_returnable(constant.byte_size());
  constant.read({memory.get(), constant.byte_size()});
  return {constant.type(), constant.shape(), memory.get(), memory};
}

}  // namespace sardonyx
