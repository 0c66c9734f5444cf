#pragma once

#include <cstdint>

#include "ops/tensor/padding.h"

namespace sardonyx::reference {

/// Which of `size` elements is repeated at `position`, which is counted from the first of them.
std::int64_t repeated_position(ops::PadMode mode, std::int64_t position, std::int64_t size);

}  // namespace sardonyx::reference
