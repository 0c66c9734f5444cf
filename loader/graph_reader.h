#pragma once

#include "loader/declarations.h"
#include "loader/loader.h"
#include "loader/tensor_reader.h"

namespace sardonyx::loader {

/// Fills `model.graph`, sorted and with local functions inlined, given `model.opsets`. May add warnings.
/// `given` replace the initializers of their names.
void read_main_graph(const onnx::ModelProto& proto, TensorReader& tensors,
                     const std::map<std::string, Tensor>& given, LoadedModel& model);

}  // namespace sardonyx::loader
