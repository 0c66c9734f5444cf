#pragma once

#include "backends/reference/kernel.h"

namespace sardonyx::reference {

Family attention_extension_kernels();
Family experimental_extension_kernels();
Family experts_extension_kernels();
Family gating_extension_kernels();
Family generation_extension_kernels();
Family linear_attention_extension_kernels();
Family nchwc_extension_kernels();
Family ngram_hashing_extension_kernels();
Family pipeline_extension_kernels();
Family quantized_extension_kernels();
Family utility_extension_kernels();

}  // namespace sardonyx::reference
