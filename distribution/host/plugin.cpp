// What a Python process loads, beside whatever libraries its modules bring.
#include <sardonyx/sardonyx.h>

#include <algorithm>
#include <iostream>

/// Runs the model on a [1, 3, side, side] image. Returns the size of its output, or -1 after an error.
extern "C" std::int64_t run_model(const char* path, const float* image, std::int64_t side,
                                  float* output) try {
  const sardonyx::TensorView x(std::span(image, 3 * side * side), {1, 3, side, side});
  const sardonyx::Outputs outputs = sardonyx::Model::load(path).compile().session().run({{"x", x}});
  return std::ranges::copy(outputs[0].data<float>(), output).out - output;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return -1;
}
