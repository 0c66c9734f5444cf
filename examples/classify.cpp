// Classifies a grey image of the size that the model takes:
//
//   classify digits/digits.onnx digits/sample.png
#include <sardonyx/sardonyx.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>

namespace {

// ONNX has an operator that decodes images, so a model of a few lines spares us an image library.
constexpr std::string_view kDecoder = R"(
  <ir_version: 10, opset_import: ["" : 21]>
  decode (uint8[size] file) => (float[1, 1, height, width] image) <float white = {255}, int64[1] first = {0}> {
    grey = ImageDecoder<pixel_format = "Grayscale">(file)
    planes = Transpose<perm = [2, 0, 1]>(grey)
    batch = Unsqueeze(planes, first)
    levels = Cast<to = 1>(batch)
    image = Div(levels, white)
  })";

sardonyx::Value read_image(const std::string& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw std::runtime_error("cannot open " + path);
  const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(stream), {});
  auto decoder = sardonyx::Model::load(std::as_bytes(std::span(kDecoder))).compile().session();
  return decoder.run({{"file", sardonyx::TensorView(std::span(bytes), {std::ssize(bytes)})}})["image"];
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify MODEL IMAGE");
  const auto model = sardonyx::Model::load(argv[1]);
  auto session = model.compile().session();
  const auto outputs = session.run({{model.inputs().at(0).name, read_image(argv[2])}});
  const std::span<const float> scores = outputs[0].data<float>();
  if (scores.empty()) throw std::runtime_error("the model gave no scores");

  const auto best = std::ranges::max_element(scores);
  std::cout << "class " << best - scores.begin() << ", score " << *best << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
