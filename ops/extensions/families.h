// The operators outside the standard that published models use: ONNX Runtime's, mostly of `com.microsoft`.
#pragma once

#include "ops/definition.h"

namespace sardonyx::ops {

Family attention_extensions();
Family formula_extensions();
Family quantized_extensions();

/// Replaces each parsed node of `formula_extensions` by the nodes that it stands for.
void expand_formulas(Graph& graph);

}  // namespace sardonyx::ops
