#pragma once

#include "backends/reference/kernel.h"

namespace sardonyx::reference {

Family attention_extension_kernels();
Family quantized_extension_kernels();

}  // namespace sardonyx::reference
