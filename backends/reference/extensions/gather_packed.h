#pragma once

#include "backends/kernel_call.h"
#include "ops/extensions/quantized.h"

namespace sardonyx::reference {

void gather_packed(const ops::GatherPacked& op, const KernelCall& call);

}  // namespace sardonyx::reference
