// Runs a model that uses an operator which ONNX does not have.
#include <sardonyx/sardonyx.h>

#include <algorithm>
#include <iostream>

namespace {

constexpr std::string_view kModel = R"(
  <ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>
  capped (float[rows, 3] x) => (y) {
    positive = Relu(x)
    y = com.example.Cap<limit = 2.0>(positive)
  })";

std::vector<sardonyx::Value> cap(std::span<const sardonyx::Value> inputs,
                                 const sardonyx::CustomAttributes& attributes) {
  const float limit = std::get<float>(attributes.at("limit"));
  sardonyx::Tensor result = inputs[0].tensor().clone();
  for (float& element : result.mutable_data<float>()) element = std::min(element, limit);
  return {result};
}

std::vector<sardonyx::ValueInfo> like_input(std::span<const sardonyx::ValueInfo> inputs,
                                            const sardonyx::CustomAttributes& /*attributes*/) {
  return {inputs[0]};
}

}  // namespace

int main() try {
  const sardonyx::CustomOperator custom{
      .domain = "com.example", .name = "Cap", .kernel = cap, .shape_rule = like_input};
  const auto model = sardonyx::Model::load(std::as_bytes(std::span(kModel)), {.operators = {custom}});

  for (const sardonyx::ValueInfo& value : model.infer_shapes().values) {
    if (value.name == "y" && value.shape) std::cout << "y: " << to_string(*value.shape) << '\n';
  }
  const sardonyx::Tensor x({2, 3}, std::vector<float>{-1, 1, 2, 3, 4, 5});
  const auto outputs = model.compile().session().run({{"x", x}});
  const char* separator = "";
  for (const float element : outputs["y"].data<float>())
    std::cout << std::exchange(separator, " ") << element;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
