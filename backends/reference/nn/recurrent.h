#pragma once

#include "graph/attribute.h"
#include "sardonyx/tensor.h"

namespace sardonyx::reference {

/// How many steps each sequence of a recurrent layer's batch takes. `given` may be null. Throws for a length
/// that the input does not have.
Ints sequence_lengths(const Tensor* given, std::int64_t batch, std::int64_t steps);

}  // namespace sardonyx::reference
