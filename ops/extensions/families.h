// The operators outside the standard that published models use: ONNX Runtime's, mostly of `com.microsoft`.
#pragma once

#include "ops/definition.h"

namespace sardonyx::ops {

Family attention_extensions();
Family dynamic_quantization_extensions();
Family experimental_extensions();
Family experts_extensions();
Family fused_extensions();
Family gating_extensions();
Family generation_extensions();
Family linear_attention_extensions();
Family nchwc_extensions();
Family ngram_hashing_extensions();
Family packing_extensions();
Family pipeline_extensions();
Family projecting_attention_extensions();
Family qlinear_extensions();
Family quantized_extensions();
Family utility_extensions();

}  // namespace sardonyx::ops
