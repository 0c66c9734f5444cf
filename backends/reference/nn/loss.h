#pragma once

#include "backends/kernel_call.h"
#include "ops/nn/loss.h"

namespace sardonyx::reference {

/// Writes the first output. The targets and the weights are the call's.
void compute_loss(const ops::Loss& op, const Tensor& log_probabilities, const KernelCall& call);

}  // namespace sardonyx::reference
