// Making one batch of several runs' inputs, and their results of the batch's.
#pragma once

#include <cstdint>
#include <span>

#include "sardonyx/session.h"

namespace sardonyx::tools {

/// Joins tensors along their first axis. Their types and their other axes must agree.
Tensor stack(std::span<const Tensor> tensors);
/// Of each tensor's first axis, and of each sequence.
Outputs slice_rows(const Outputs& outputs, std::int64_t first, std::int64_t count);

}  // namespace sardonyx::tools
