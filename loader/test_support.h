// Models for tests, written in ONNX's text syntax:
//
//   run_text("g (float[2] x) => (y) { y = Neg(x) }", {f32({2}, {1, 2})})
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sardonyx/sardonyx.h"

namespace sardonyx::test {

/// The bytes of a model. Unless `text` starts with a header, it imports opset 21 and the domain "local".
std::string encode_text(std::string_view text);
Model load_text(std::string_view text);
/// Runs it once on the reference backend, with `inputs` in the order of its inputs.
std::vector<Value> run_text(std::string_view text, const std::vector<Value>& inputs);
/// The shape inferred for a value, as "[batch, 10]", with "?" for each size that is not a function of the
/// inputs'.
std::string inferred_in_text(std::string_view text, std::string_view value);

}  // namespace sardonyx::test
