// Models that are saved as text, in any of the three forms that `onnx.save` writes:
//
//   <ir_version: 10, opset_import: ["" : 21]> g (float[2] x) => (float[2] y) { y = Neg(x) }
//   ir_version: 10  graph { node { input: "x" ...
//   {"ir_version": "10", "graph": {"node": [{"input": ["x"], ...
#pragma once

#include <optional>
#include <string>

#include "loader/files/model_file.h"

namespace sardonyx::loader {

/// The same model in the binary format. Empty when `bytes` look like none of the forms. Throws, with the
/// position, when they look like one and do not parse.
std::optional<std::string> binary_from_text(const Region& file);

}  // namespace sardonyx::loader
