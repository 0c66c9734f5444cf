#include "loader/test_support.h"

#include <onnx/defs/parser.h>

#include <stdexcept>

namespace sardonyx::test {

std::string encode_text(std::string_view text) {
  const std::string header =
      text.starts_with('<') ? "" : R"(<ir_version: 10, opset_import: ["": 21, "local": 1]>)";
  const std::string whole = header + std::string(text);
  onnx::ModelProto proto;
  const auto status = onnx::OnnxParser::Parse(proto, whole.c_str());
  if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());
  return proto.SerializeAsString();
}

Model load_text(std::string_view text) {
  const std::string bytes = encode_text(text);
  return Model::load(std::as_bytes(std::span(bytes)));
}

std::vector<Value> run_text(std::string_view text, const std::vector<Value>& inputs) {
  const Model model = load_text(text);
  std::vector<NamedValue> named;
  for (const ValueInfo& input : model.inputs()) named.push_back({input.name, inputs.at(named.size())});
  const Outputs outputs = model.compile({.backend = Backend::Reference}).session().run(named);
  std::vector<Value> values;
  for (const auto& [name, value] : outputs) values.push_back(value);
  return values;
}

std::string inferred_in_text(std::string_view text, std::string_view value) {
  for (ValueInfo info : load_text(text).infer_shapes().values) {
    if (info.name != value) continue;
    if (!info.shape) return "unknown rank";
    for (Dimension& size : *info.shape) {
      if (size.expression.starts_with('?')) size.expression.clear();
    }
    return to_string(*info.shape);
  }
  return "no such value";
}

}  // namespace sardonyx::test
